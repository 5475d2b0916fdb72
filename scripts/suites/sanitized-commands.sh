# shellcheck shell=bash
# The tests of the commands, under ASan and UBSan. Those change the machine code and the memory in use,
# so tests of either are left out.
build_sanitized
run_tests sanitizers --label-regex commands
