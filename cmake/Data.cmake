# The Python package and the configs, where the executable looks for them: in share/barrierbench
# beside it in a build tree, and in the data folder once installed.
barrierbench_find_python(BARRIERBENCH_PYTHON tomllib numpy scipy matplotlib jinja2 tqdm)
set(python "")
if(BARRIERBENCH_PYTHON)
  set(python ${BARRIERBENCH_PYTHON})
else()
  message(STATUS "No python3 has all that sweep, report and compare need. On Debian, install "
    "python3-scipy, python3-matplotlib, python3-jinja2 and python3-tqdm.")
endif()

set_target_properties(barrierbench PROPERTIES RUNTIME_OUTPUT_DIRECTORY $<1:${PROJECT_BINARY_DIR}>)
set(data ${PROJECT_BINARY_DIR}/share/barrierbench)
file(MAKE_DIRECTORY ${data})
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/scripts/barrierbench ${data}/barrierbench SYMBOLIC)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/configs ${data}/configs SYMBOLIC)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/traces ${data}/traces SYMBOLIC)
# A report quotes the barriers' steps, and what the shipped traces are, from the manual.
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/docs ${data}/manual SYMBOLIC)
# For sweeps over compilers and flags.
file(WRITE ${data}/source-path ${PROJECT_SOURCE_DIR})

file(RELATIVE_PATH installed_data
  ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_DATADIR}/barrierbench)
set_source_files_properties(harness/cli/python_commands.c PROPERTIES COMPILE_DEFINITIONS
  "BB_PYTHON=\"${python}\";BB_INSTALLED_DATA=\"${installed_data}\"")
