# shellcheck shell=bash
# Google Benchmark 1.9 and PAPI 7.2, from conda-forge. It has them for x86-64.
if ! command -v micromamba >/dev/null || [[ $(uname -m) != x86_64 ]]; then
    say "Skipped: this suite needs micromamba, on x86-64."
    exit 0
fi
prefix=$root/build-test/conda
[[ -f $prefix/include/papi.h ]] ||
    quietly micromamba create --yes --prefix "$prefix" --override-channels --channel conda-forge \
        'benchmark=1.9' 'papi=7.2'
build_tests newer-libraries -DCMAKE_C_COMPILER=gcc -DCMAKE_CXX_COMPILER=g++ \
    -Dbenchmark_ROOT="$prefix" -Dpapi_INCLUDE_DIR="$prefix/include" \
    -Dpapi_LIBRARY="$prefix/lib/libpapi.so"

program=$root/build-test/newer-libraries/barrierbench
[[ $("$program" --version) == *"PAPI 7.2"* ]]
[[ $(ldd "$program") == *"$prefix/lib/libbenchmark"* ]]
run_tests newer-libraries --tests-regex 'counter_plan|event_names|google_benchmark|test_files|denied'
