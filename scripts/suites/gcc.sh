# shellcheck shell=bash
# Every test, on the build that users get.
build_tests gcc -DCMAKE_C_COMPILER=gcc -DCMAKE_CXX_COMPILER=g++
run_tests gcc
