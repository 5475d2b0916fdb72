# shellcheck shell=bash
# ThreadSanitizer, with no suppressions. It cannot see into assembly, so only the C runs.
# It does not model fences either, and GCC warns of that; the suite `models` checks what they order.
build_tests thread-sanitizer -DBARRIERBENCH_SANITIZE=thread -DCMAKE_C_COMPILER=gcc \
    -DCMAKE_CXX_COMPILER=g++ -DCMAKE_C_FLAGS='-O1 -g1 -Wno-tsan'
export TSAN_OPTIONS=halt_on_error=1

# Its shadow memory does not fit the wider address randomisation of newer kernels.
fixed_addresses=(setarch --addr-no-randomize)
"${fixed_addresses[@]}" true 2>/dev/null || fixed_addresses=()

folder=$root/build-test/thread-sanitizer
"${fixed_addresses[@]}" "$folder/barrierbench" verify --barrier all --impl c --time 0.5s
"${fixed_addresses[@]}" ctest --test-dir "$folder" --output-on-failure --no-tests=error \
    --label-regex unit --tests-regex queue
