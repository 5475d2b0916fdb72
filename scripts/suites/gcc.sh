# shellcheck shell=bash
# Every test that names no other suite, on the build that users get.
use_plain_build
run_tests gcc
