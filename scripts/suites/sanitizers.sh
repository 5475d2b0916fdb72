# shellcheck shell=bash
# ASan and UBSan. They change the machine code and the memory in use, so tests of those are left out.
build_tests sanitizers -DBARRIERBENCH_SANITIZE=address,undefined -DCMAKE_C_COMPILER=gcc \
    -DCMAKE_CXX_COMPILER=g++ -DCMAKE_C_FLAGS='-O1 -fno-sanitize-address-use-after-scope'
export LSAN_OPTIONS=suppressions=$root/tests/leaks.supp:print_suppressions=0
run_tests sanitizers --label-exclude 'plain-build|python-package'
