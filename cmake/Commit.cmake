# Names the commit that the code was compiled from. It is asked for again only when the code
# changes, so that a commit alone does not make a new executable, which could not resume a sweep.
if(CMAKE_SCRIPT_MODE_FILE)
  set(commit "")
  # A copy of the source inside another project's checkout is not of that project's commit.
  if(EXISTS ${SOURCE}/.git)
    execute_process(COMMAND git describe --always --dirty --abbrev=12 --exclude=*
      WORKING_DIRECTORY ${SOURCE} OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  endif()
  file(WRITE ${OUTPUT}
    "#include \"harness/output/provenance.h\"\n\nconst char bb_commit[] = \"${commit}\";\n")
  return()
endif()

set(patterns include support queues runtime kernels barriers harness)
list(TRANSFORM patterns APPEND /*.[ch])
file(GLOB_RECURSE code CONFIGURE_DEPENDS ${patterns} harness/*.cc)
set(output ${PROJECT_BINARY_DIR}/commit.c)
set(script ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DOUTPUT=${output}
  -P ${CMAKE_CURRENT_LIST_FILE})
# A static analyser reads every source file, without a build.
if(NOT EXISTS ${output})
  execute_process(COMMAND ${script})
endif()
add_custom_command(OUTPUT ${output} DEPENDS ${code} COMMAND ${script} VERBATIM)
target_sources(barrierbench_harness PRIVATE ${output})
