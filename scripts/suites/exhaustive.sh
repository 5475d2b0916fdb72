# shellcheck shell=bash
# Every kernel's machine code, and the tests that cross every barrier with every workload or exit, or
# that need long runs or wait for a time-out.
use_complete_build
run_tests complete --tests-regex 'accesses|equivalence|hooks|verify_all|test_disassembly'
run_marked_tests
