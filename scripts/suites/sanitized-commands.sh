# shellcheck shell=bash
# The tests of the commands, and a brief run of every barrier and every workload, under ASan and UBSan.
# Those change the machine code and the memory in use, so tests of either are left out.
build_sanitized
run_tests sanitizers --label-regex commands
quietly "$root/build-test/sanitizers/barrierbench" verify --barrier all --impl asm --time 0.2s

small=("$root/build-test/sanitizers/barrierbench" --working-set 64K --epoch 2048 --copy-length 16 --time 1ms)
quietly "${small[@]}" --barrier all --workload mixed,arraycopy,tree
quietly "${small[@]}" --barrier g1,rc-biased,rc-lxr --workload all
