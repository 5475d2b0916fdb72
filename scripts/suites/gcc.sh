# shellcheck shell=bash
# Every test that names no other suite. The rarely used loops are shared, which halves the build;
# `exhaustive` checks their own kernels.
CFLAGS=-DBB_SHARE_RARE_LOOPS build_tests gcc -DCMAKE_C_COMPILER=gcc -DCMAKE_CXX_COMPILER=g++
run_tests gcc
