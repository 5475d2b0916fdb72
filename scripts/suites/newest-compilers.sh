# shellcheck shell=bash
# GCC 16 and clang 23, from conda-forge, with Debian's headers and libraries.
multiarch=$(gcc -print-multiarch)
platform=linux-$(uname -m | sed s/x86_64/64/)

# check_compiler NAME C_COMPILER CXX_COMPILER FLAGS
check_compiler() {
    CFLAGS="-DBB_SHARE_RARE_LOOPS $4" CXXFLAGS=$4 \
        build_tests "$1" -DCMAKE_C_COMPILER="$2" -DCMAKE_CXX_COMPILER="$3"
    [[ $("$root/build-test/$1/barrierbench" --version) == *"${1/-/ }."* ]]
    run_tests "$1" --tests-regex '_test$|verify_all|test_disassembly'
}

prefix=$root/build-test/conda-gcc
conda_packages "$prefix" "gxx_impl_$platform=16"
tools=$prefix/bin/$(uname -m)-conda-linux-gnu
check_compiler gcc-16 "$tools-gcc" "$tools-g++" \
    "--sysroot=/ -isystem /usr/include/$multiarch -B/usr/lib/$multiarch"

prefix=$root/build-test/conda-clang
conda_packages "$prefix" clangxx=23
check_compiler clang-23 "$prefix/bin/clang" "$prefix/bin/clang++" \
    "--no-default-config --sysroot=/ --target=$multiarch"
