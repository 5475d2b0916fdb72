# shellcheck shell=bash
# The other compiler. It leaves to the gcc suite what does not depend on the kernels' code.
need_packages clang
CFLAGS=-DBB_SHARE_MOST_PROGRAMS build_tests clang -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++
export PYTEST_ADDOPTS="-k 'not every_workload and not naive and not refused'"
run_tests clang --tests-regex '_test$|verify_all|test_(disassembly|exits|explain|plug_ins)'
