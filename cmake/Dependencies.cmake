# Finds a C library that ships no CMake package, as the target barrierbench::<name>.
function(barrierbench_find_library name header debian_package)
  find_path(${name}_INCLUDE_DIR ${header})
  find_library(${name}_LIBRARY ${name})
  if(NOT ${name}_INCLUDE_DIR OR NOT ${name}_LIBRARY)
    message(FATAL_ERROR "lib${name} was not found. On Debian, install ${debian_package}.")
  endif()
  add_library(barrierbench::${name} UNKNOWN IMPORTED)
  set_target_properties(barrierbench::${name} PROPERTIES
    IMPORTED_LOCATION ${${name}_LIBRARY}
    INTERFACE_INCLUDE_DIRECTORIES ${${name}_INCLUDE_DIR})
endfunction()

barrierbench_find_library(papi papi.h libpapi-dev)
barrierbench_find_library(numa numa.h libnuma-dev)
