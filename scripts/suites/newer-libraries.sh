# shellcheck shell=bash
# Google Benchmark 1.9 and PAPI 7.2, from conda-forge.
prefix=$root/build-test/conda
conda_packages "$prefix" 'benchmark=1.9' 'papi=7.2'
build_tests newer-libraries -DCMAKE_C_COMPILER=gcc -DCMAKE_CXX_COMPILER=g++ \
    -Dbenchmark_ROOT="$prefix" -Dpapi_INCLUDE_DIR="$prefix/include" \
    -Dpapi_LIBRARY="$prefix/lib/libpapi.so"

program=$root/build-test/newer-libraries/barrierbench
[[ $("$program" --version) == *"PAPI 7.2"* ]]
[[ $(ldd "$program") == *"$prefix/lib/libbenchmark"* ]]
run_tests newer-libraries --tests-regex 'counter_plan|event_names|google_benchmark|test_files|denied'
