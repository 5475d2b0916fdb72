# shellcheck shell=bash
# ASan and UBSan: the unit tests, and `verify` of every barrier.
build_sanitized
run_tests sanitizers --label-regex 'unit|verify'
