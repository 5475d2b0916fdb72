# shellcheck shell=bash
# The other compiler. It leaves the slowest tests to the gcc suite.
need_packages clang
build_tests clang -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++
export PYTEST_ADDOPTS="-k 'not every_workload and not naive and not refused'"
run_tests clang --label-exclude python-package --exclude-regex 'test_long_chain|test_memory'
