# Traces, and the agent that `record` loads into a JVM. Without a JDK or ASM, only the agent is left
# out, and `record` says so.
barrierbench_find_library(zstd zstd.h libzstd-dev)
target_link_libraries(barrierbench_harness PUBLIC barrierbench::zstd)

# The agent calls the JVM only through tables, so the host's JDK serves a cross build too.
find_package(Java 17 QUIET COMPONENTS Development)
set(missing "")
if(Java_FOUND)
  file(REAL_PATH ${Java_JAVAC_EXECUTABLE} javac)
  cmake_path(GET javac PARENT_PATH jdk_programs)
  find_path(BARRIERBENCH_JVMTI_INCLUDE_DIR jvmti.h HINTS ${jdk_programs}/../include
    NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH)
endif()
if(NOT Java_FOUND OR NOT BARRIERBENCH_JVMTI_INCLUDE_DIR)
  list(APPEND missing "JDK of version 17 or later")
endif()
set(asm_jars "")
foreach(name asm asm-tree asm-analysis)
  string(MAKE_C_IDENTIFIER BARRIERBENCH_${name}_JAR variable)
  string(TOUPPER ${variable} variable)
  find_file(${variable} ${name}.jar PATHS /usr/share/java PATH_SUFFIXES objectweb-asm
    NO_CMAKE_FIND_ROOT_PATH)
  if(${variable})
    list(APPEND asm_jars ${${variable}})
  else()
    list(APPEND missing ${name}.jar)
  endif()
endforeach()
list(JOIN missing ", " missing)
list(JOIN asm_jars ":" asm_class_path)

set(installed_recorder ${CMAKE_INSTALL_LIBDIR}/barrierbench)
file(RELATIVE_PATH relative_recorder
  ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/barrierbench)
set_property(SOURCE harness/record/agent_files.c PROPERTY COMPILE_DEFINITIONS
  "BB_INSTALLED_RECORDER=\"${relative_recorder}\"" "BB_RECORDER_MISSING=\"${missing}\""
  "BB_ASM_JARS=\"${asm_class_path}\"")
if(missing)
  message(STATUS "`record` is left out, for want of: ${missing}. On Debian, install "
    "default-jdk-headless and libasm-java.")
  return()
endif()

# It does not take barrierbench_flags: a sanitizer's runtime cannot be loaded into a running JVM.
set(recorder ${PROJECT_BINARY_DIR}/recorder)
file(GLOB agent_sources CONFIGURE_DEPENDS recorder/native/*.c)
add_library(barrierbench_agent MODULE ${agent_sources}
  harness/trace/summary.c harness/trace/writer.c support/text.c)
set_target_properties(barrierbench_agent PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY $<1:${recorder}> C_VISIBILITY_PRESET hidden
  INSTALL_RPATH_USE_LINK_PATH ON)
target_include_directories(barrierbench_agent PRIVATE
  ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR})
target_include_directories(barrierbench_agent SYSTEM PRIVATE
  ${BARRIERBENCH_JVMTI_INCLUDE_DIR} ${BARRIERBENCH_JVMTI_INCLUDE_DIR}/linux)
target_compile_definitions(barrierbench_agent PRIVATE _GNU_SOURCE)
target_compile_options(barrierbench_agent PRIVATE -O2 -Wall -Wextra -Wshadow
  $<$<BOOL:${BARRIERBENCH_WERROR}>:-Werror>)
target_link_libraries(barrierbench_agent PRIVATE
  barrierbench::zstd Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(barrierbench_agent PRIVATE LINKER:--no-undefined)

# The hooks belong to java.base. They go in the jar as data, which the agent defines as a class.
file(GLOB instrumenter_sources CONFIGURE_DEPENDS recorder/instrumenter/*.java)
set(hooks ${PROJECT_SOURCE_DIR}/recorder/hooks)
set(javac ${Java_JAVAC_EXECUTABLE} -J-XX:TieredStopAtLevel=1 -J-XX:+UseSerialGC -proc:none
  -source 17 -target 17 -Xlint:all,-options,-path $<$<BOOL:${BARRIERBENCH_WERROR}>:-Werror>)
add_custom_command(OUTPUT ${recorder}/instrumenter.jar
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${recorder}/classes
  COMMAND ${javac} -cp ${asm_class_path} -d ${recorder}/classes ${instrumenter_sources}
  COMMAND ${javac} --patch-module java.base=${hooks} -d ${recorder}/hooks
    ${hooks}/java/lang/BarrierbenchHooks.java
  COMMAND ${CMAKE_COMMAND} -E copy ${recorder}/hooks/java/lang/BarrierbenchHooks.class
    ${recorder}/classes/BarrierbenchHooks.bin
  COMMAND ${Java_JAR_EXECUTABLE} --create --file ${recorder}/instrumenter.jar
    -C ${recorder}/classes .
  DEPENDS ${instrumenter_sources} ${hooks}/java/lang/BarrierbenchHooks.java
  COMMAND_EXPAND_LISTS VERBATIM)
add_custom_target(barrierbench_instrumenter DEPENDS ${recorder}/instrumenter.jar)
add_custom_target(barrierbench_recorder ALL DEPENDS barrierbench_agent barrierbench_instrumenter)

install(TARGETS barrierbench_agent LIBRARY DESTINATION ${installed_recorder})
install(FILES ${recorder}/instrumenter.jar DESTINATION ${installed_recorder})
