# shellcheck shell=bash
# The tests of the commands, under ASan and UBSan. Those change the machine code and the memory in use,
# so tests of either are left out. The suite `sanitizers` stands in for the test of every workload.
build_sanitized
PYTEST_ADDOPTS="-k 'not every_workload'" run_tests sanitizers --label-regex commands
