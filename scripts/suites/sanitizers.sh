# shellcheck shell=bash
# ASan and UBSan. They change the machine code and the memory in use, so tests of those are left out.
build_tests sanitizers -DBARRIERBENCH_SANITIZE=address,undefined -DCMAKE_C_COMPILER=gcc \
    -DCMAKE_CXX_COMPILER=g++ -DCMAKE_C_FLAGS='-O1 -fno-sanitize-address-use-after-scope'
export LSAN_OPTIONS=suppressions=$root/tests/leaks.supp:print_suppressions=0
PYTEST_ADDOPTS="-k 'not every_workload'" run_tests sanitizers --label-exclude 'plain-build|python-package'

# In place of that test's whole product: every barrier on three kinds of loop, and every workload.
small=("$root/build-test/sanitizers/barrierbench" --working-set 64K --epoch 2048 --copy-length 16 --time 1ms)
quietly "${small[@]}" --barrier all --workload mixed,arraycopy,tree
quietly "${small[@]}" --barrier g1,rc-biased,rc-lxr --workload all
