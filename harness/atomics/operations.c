#include "harness/atomics/operations.h"

#include "kernels/define.h"

#include BB_ARCH_FILE(harness/atomics)

struct shape {
    uint64_t (*operate)(uint64_t *word);
    bool returns_value;
    enum bb_atomic_pattern pattern;
    bool behind_miss;
};

BB_INLINE void operate_once(struct shape shape, struct bb_atomic_operands *state, size_t lane) {
    if (shape.behind_miss) {
        /* A congruential sequence of full period, which no prefetcher follows. */
        state->cold_line = (state->cold_line * 1664525 + 1013904223) & state->cold_line_mask;
        ((volatile char *)state->cold_lines)[state->cold_line * BB_LINE_BYTES] = 1;
    }
    if (shape.pattern == BB_THROUGHPUT) {
        shape.operate((uint64_t *)(state->word + lane * BB_SEPARATE_BYTES));
        return;
    }
    uint64_t value = shape.operate((uint64_t *)state->word);
    if (!shape.returns_value) {
        value = *(volatile uint64_t *)state->word;
    }
    /* Adds zero, but not before the value is there. So the misses cannot overlap either. */
    state->word += value >> 63;
    state->cold_line += shape.behind_miss ? value >> 63 : 0;
}

BB_INLINE void run_loop(struct shape shape, struct bb_atomic_operands *operands,
                        size_t operations) {
    struct bb_atomic_operands state = *operands;
    for (size_t left = operations / BB_ATOMIC_LINES; left > 0; left--) {
#pragma GCC unroll 8
        for (size_t lane = 0; lane < BB_ATOMIC_LINES; lane++) {
            operate_once(shape, &state, lane);
        }
    }
    *operands = state;
}

/* Keeps the chain's own arithmetic in the baseline: the compiler cannot see through the asm. */
BB_INLINE uint64_t bb_atomic_nothing(uint64_t *word) {
    __asm__ volatile("" : : "r"(word));
    uint64_t value = (uintptr_t)word;
    __asm__ volatile("" : "+r"(value));
    return value;
}

#define DEFINE_LOOP(id, suffix, ...)                                                       \
    static BB_KERNEL BB_TARGET_LSE void id##_##suffix(struct bb_atomic_operands *operands, \
                                                      size_t count) {                      \
        run_loop((struct shape){bb_atomic_##id, __VA_ARGS__}, operands, count);            \
    }

#define DEFINE_LOOPS(id, name, returns_value, needs_lse)                  \
    DEFINE_LOOP(id, latency, returns_value, BB_LATENCY, false)            \
    DEFINE_LOOP(id, latency_behind_miss, returns_value, BB_LATENCY, true) \
    DEFINE_LOOP(id, throughput, returns_value, BB_THROUGHPUT, false)      \
    DEFINE_LOOP(id, throughput_behind_miss, returns_value, BB_THROUGHPUT, true)

#define OPERATION(id, name, returns_value, needs_lse)        \
    {                                                        \
        name, needs_lse, {                                   \
            {id##_latency, id##_latency_behind_miss}, {      \
                id##_throughput, id##_throughput_behind_miss \
            }                                                \
        }                                                    \
    }

#define LISTED_OPERATION(...) OPERATION(__VA_ARGS__),

DEFINE_LOOPS(nothing, "none", true, false)
BB_ATOMIC_OPERATIONS(DEFINE_LOOPS)

const struct bb_atomic_operation bb_no_operation = OPERATION(nothing, "none", true, false);
const struct bb_atomic_operation bb_atomic_operations[] = {BB_ATOMIC_OPERATIONS(LISTED_OPERATION)};
const size_t bb_atomic_operation_count = BB_LENGTH(bb_atomic_operations);
