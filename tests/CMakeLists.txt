barrierbench_find_library(cmocka cmocka.h libcmocka-dev)

# Each <subject>/*_test.c is a cmocka program.
file(GLOB_RECURSE unit_tests CONFIGURE_DEPENDS *_test.c)
foreach(source ${unit_tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE barrierbench_harness barrierbench::cmocka)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES LABELS unit TIMEOUT 900)
endforeach()

# The test defines __wrap_<function>, which the harness then calls instead.
function(barrierbench_stand_in test)
  list(TRANSFORM ARGN PREPEND LINKER:--wrap=)
  target_link_options(${test} PRIVATE ${ARGN})
endfunction()

barrierbench_stand_in(counter_plan_test
  fopen syscall ioctl read close sched_setaffinity sched_getcpu)
barrierbench_stand_in(findings_test fopen)
barrierbench_stand_in(huge_pages_test fopen)
barrierbench_stand_in(known_work_test getpagesize)

# Their barriers are never timed, so they need no kernels of their own.
foreach(subject counting promises tracing)
  target_compile_definitions(broken_${subject}_test PRIVATE BB_SHARE_ALL_KERNELS)
endforeach()

add_test(NAME verify_all COMMAND barrierbench verify --barrier all --time 0.2s)
set_tests_properties(verify_all PROPERTIES LABELS verify TIMEOUT 900)

barrierbench_find_library(pfm perfmon/pfmlib.h libpfm4-dev)
target_link_libraries(event_names_test PRIVATE barrierbench::pfm)

add_executable(deny_calls support/deny_calls.c)
target_link_libraries(deny_calls PRIVATE barrierbench_flags)

if(CMAKE_CROSSCOMPILING)
  return()
endif()

barrierbench_find_python(BARRIERBENCH_TEST_PYTHON pytest scipy)
if(NOT BARRIERBENCH_TEST_PYTHON)
  message(FATAL_ERROR "No python3 has pytest and scipy. On Debian: python3-pytest, python3-scipy.")
endif()

# Each <subject>/test_*.py is one test, and finds the binary in $BARRIERBENCH. Its label is its
# marker (see pyproject.toml), or `commands`. A file or a test that names a suite is left to it.
file(GLOB_RECURSE files RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS test_*.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
foreach(file ${files})
  file(STRINGS ${file} marker REGEX "^pytestmark = ")
  set(label commands)
  if(marker MATCHES "pytest.mark.([a-z_]+)")
    set(label ${CMAKE_MATCH_1})
  endif()
  if(NOT label STREQUAL suite)
    string(REGEX REPLACE "\\.py$" "" name ${file})
    add_test(NAME ${name}
      COMMAND ${BARRIERBENCH_TEST_PYTHON} -B -m pytest --suite= ${CMAKE_CURRENT_SOURCE_DIR}/${file})
    set_tests_properties(${name} PROPERTIES LABELS ${label} TIMEOUT 900
      ENVIRONMENT BARRIERBENCH=$<TARGET_FILE:barrierbench>)
  endif()
endforeach()

# The longest start first, so that no CPU idles at the end of a first run.
set_tests_properties(sweeps/test_sweep reports/test_report explain/test_explain
  PROPERTIES COST 100)
