# shellcheck shell=bash
# The other compiler.
install_packages clang
build_tests clang -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++
run_tests clang --label-exclude python-package
