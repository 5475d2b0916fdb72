# shellcheck shell=bash
# The other compiler. It leaves to the gcc suite what does not depend on the kernels' code.
need_packages clang
CFLAGS=-DBB_SHARE_MOST_RARE_LOOPS build_tests clang -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++
PYTEST_ADDOPTS="-k 'not refused'" \
    run_tests clang --tests-regex '_test$|verify_all|test_(disassembly|exits|explain|plug_ins)'
BARRIERBENCH=$root/build-test/clang/barrierbench /usr/bin/python3 -B -m pytest \
    tests/plug_ins/test_plug_ins.py -k 'same_loops and not naive'
BARRIERBENCH=$root/build-test/clang/barrierbench run_marked_tests
