# shellcheck shell=bash
# ASan and UBSan: the unit tests, `verify`, and a brief run of every barrier and every workload.
build_sanitized
run_tests sanitizers --label-regex 'unit|verify'

small=("$root/build-test/sanitizers/barrierbench" --working-set 64K --epoch 2048 --copy-length 16 --time 1ms)
quietly "${small[@]}" --barrier all --workload mixed,arraycopy,tree
quietly "${small[@]}" --barrier g1,rc-biased,rc-lxr --workload all
