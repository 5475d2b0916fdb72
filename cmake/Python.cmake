# Sets `variable` to the first python3 that can import all the modules named after it. The first
# one on PATH is often not the one that sees the distribution's packages.
function(barrierbench_python_can_import result candidate)
  # Finding a module is much quicker than importing it.
  execute_process(COMMAND ${candidate} -c
    "import importlib.util, sys; sys.exit(not all(map(importlib.util.find_spec, sys.argv[1:])))"
    ${barrierbench_wanted_modules}
    RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
  if(NOT status EQUAL 0)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

function(barrierbench_find_python variable)
  set(barrierbench_wanted_modules ${ARGN})
  find_program(${variable} python3 NO_CMAKE_FIND_ROOT_PATH VALIDATOR barrierbench_python_can_import)
endfunction()
