# A plain build compiles only the common kernels (kernels/define.h). complete/barrierbench has them
# all. It is built when a command first needs it (harness/cli/complete_build.c), and it is the one
# that is installed. This file sets `complete` to its target.

# Tests need every kernel. A cross build cannot run here, and another project may run barrierbench
# from its own build, which must not then start a second build in the same folder.
if(BARRIERBENCH_ALL_KERNELS OR BARRIERBENCH_TESTS OR BARRIERBENCH_SANITIZE OR CMAKE_CROSSCOMPILING
   OR CMAKE_CONFIGURATION_TYPES OR NOT PROJECT_IS_TOP_LEVEL)
  set(complete barrierbench)
  return()
endif()
set(complete barrierbench_complete)

# Its own objects take the place of the library's, which the linker then has no need of.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS barriers/*.c)
add_executable(barrierbench_complete EXCLUDE_FROM_ALL harness/cli/main.c ${sources})
set_target_properties(barrierbench_complete PROPERTIES
  OUTPUT_NAME barrierbench EXPORT_NAME barrierbench
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/complete)
target_link_libraries(barrierbench_complete PRIVATE barrierbench_harness)
target_link_options(barrierbench_complete PRIVATE $<TARGET_PROPERTY:barrierbench,LINK_OPTIONS>)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/complete)
foreach(folder share recorder)
  file(CREATE_LINK ../${folder} ${PROJECT_BINARY_DIR}/complete/${folder} SYMBOLIC)
endforeach()

target_compile_definitions(barrierbench_barriers PRIVATE BB_ONLY_COMMON_KERNELS)
set_source_files_properties(harness/cli/complete_build.c PROPERTIES COMPILE_DEFINITIONS
  "BB_CMAKE=\"${CMAKE_COMMAND}\";BB_BUILD_FOLDER=\"${PROJECT_BINARY_DIR}\"")

# So that the two executables always come from the same sources.
add_dependencies(barrierbench_complete barrierbench)
add_custom_command(TARGET barrierbench PRE_LINK VERBATIM
  COMMAND ${CMAKE_COMMAND} -E rm -f ${PROJECT_BINARY_DIR}/complete/barrierbench)

install(CODE "execute_process(COMMAND [[${PROJECT_BINARY_DIR}/barrierbench]] complete
  OUTPUT_QUIET COMMAND_ERROR_IS_FATAL ANY)")
