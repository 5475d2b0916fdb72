# shellcheck shell=bash
# The tests that cross every barrier with every workload or exit, or that need long runs.
use_plain_build
run_marked_tests
