cmake_minimum_required(VERSION 3.25)
project(barrierbench VERSION 0.2.0 LANGUAGES C CXX
  DESCRIPTION "microbenchmarks and a verifier for garbage collectors' write barriers")

option(BARRIERBENCH_WERROR "Make warnings errors" OFF)
option(BARRIERBENCH_TESTS "Build the tests, which need cmocka and pytest" OFF)
option(BARRIERBENCH_ALL_KERNELS "Compile the rarely used kernels now, not when first asked for" OFF)
option(BARRIERBENCH_PAD_BRANCHES "Pad branches for the JCC erratum of Intel's Skylake family" OFF)
set(BARRIERBENCH_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined or thread")

set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# A library's files compile without waiting for the libraries below it.
set(CMAKE_OPTIMIZE_DEPENDENCIES ON)
# `make` starts a process to announce each file, which is a twentieth of the build.
if(PROJECT_IS_TOP_LEVEL)
  set_property(GLOBAL PROPERTY RULE_MESSAGES OFF)
endif()

find_package(Threads REQUIRED)
find_package(benchmark 1.7 REQUIRED)
include(cmake/Dependencies.cmake)
include(cmake/Flags.cmake)
include(cmake/Python.cmake)

# One library for each layer, which may use only the layers before it.
set(below barrierbench_flags Threads::Threads m)
foreach(layer support queues runtime kernels barriers harness)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${layer}/*.c ${layer}/*.cc)
  list(REMOVE_ITEM sources ${PROJECT_SOURCE_DIR}/harness/cli/main.c)
  add_library(barrierbench_${layer} STATIC ${sources})
  target_link_libraries(barrierbench_${layer} PUBLIC ${below})
  set(below barrierbench_${layer})
endforeach()
target_link_libraries(barrierbench_harness
  PUBLIC benchmark::benchmark barrierbench::papi barrierbench::numa ${CMAKE_DL_LIBS})
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  barrierbench_find_library(Zydis Zydis/Zydis.h libzydis-dev)
  target_link_libraries(barrierbench_harness PUBLIC barrierbench::Zydis)
endif()
set_source_files_properties(harness/output/provenance.c PROPERTIES COMPILE_DEFINITIONS
  "BB_VERSION=\"${PROJECT_VERSION}\";BB_BUILD_FLAGS=\"${BARRIERBENCH_RECORDED_FLAGS}\"")

add_executable(barrierbench harness/cli/main.c)
target_link_libraries(barrierbench PRIVATE barrierbench_harness)
include(GNUInstallDirs)
include(cmake/Commit.cmake)
include(cmake/Complete.cmake)
include(cmake/Data.cmake)
include(cmake/PlugIns.cmake)
include(cmake/Recorder.cmake)
include(cmake/Install.cmake)

if(BARRIERBENCH_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
