cmake_minimum_required(VERSION 3.25)
project(barrierbench VERSION 0.2.0 LANGUAGES C CXX
  DESCRIPTION "microbenchmarks and a verifier for garbage collectors' write barriers")

option(BARRIERBENCH_WERROR "Make warnings errors" OFF)
option(BARRIERBENCH_TESTS "Build the tests, which need cmocka and pytest" OFF)
set(BARRIERBENCH_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined or thread")

set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_package(Threads REQUIRED)
find_package(benchmark 1.7 REQUIRED)
include(cmake/Dependencies.cmake)
include(cmake/Flags.cmake)
include(cmake/Python.cmake)

file(GLOB queue_sources CONFIGURE_DEPENDS queues/*.c)
add_library(barrierbench_queues STATIC ${queue_sources})
target_link_libraries(barrierbench_queues PUBLIC barrierbench_flags Threads::Threads)

file(GLOB_RECURSE barrier_sources CONFIGURE_DEPENDS barriers/*.c)
add_library(barrierbench_barriers STATIC ${barrier_sources})
target_link_libraries(barrierbench_barriers PUBLIC barrierbench_queues)

file(GLOB_RECURSE harness_sources CONFIGURE_DEPENDS harness/*.c harness/*.cc)
list(REMOVE_ITEM harness_sources ${PROJECT_SOURCE_DIR}/harness/cli/main.c)
add_library(barrierbench_harness STATIC ${harness_sources})
target_link_libraries(barrierbench_harness
  PUBLIC barrierbench_barriers benchmark::benchmark barrierbench::papi barrierbench::numa m
    ${CMAKE_DL_LIBS})
set_source_files_properties(harness/output/provenance.c PROPERTIES COMPILE_DEFINITIONS
  "BB_VERSION=\"${PROJECT_VERSION}\";BB_BUILD_FLAGS=\"${BARRIERBENCH_RECORDED_FLAGS}\"")

add_executable(barrierbench harness/cli/main.c)
target_link_libraries(barrierbench PRIVATE barrierbench_harness)
include(GNUInstallDirs)
include(cmake/Data.cmake)
include(cmake/PlugIns.cmake)
include(cmake/Install.cmake)

if(BARRIERBENCH_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
