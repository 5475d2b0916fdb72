# shellcheck shell=bash
# ASan and UBSan: the unit tests, and `verify` of every barrier. They cannot see into assembly, so
# those forms are left to `sanitized-commands`.
build_sanitized
run_tests sanitizers --label-regex unit
quietly "$root/build-test/sanitizers/barrierbench" verify --barrier all --impl c --time 0.2s
