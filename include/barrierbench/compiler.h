#ifndef BB_COMPILER_H
#define BB_COMPILER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define BB_INLINE static inline __attribute__((always_inline, unused))

/* A slow path chooses LSE at run time, even in a file whose kernels may not. */
#ifdef BB_HAS_OUTLINE_ATOMICS
#define BB_SLOW_PATH __attribute__((noinline, target("outline-atomics")))
#else
#define BB_SLOW_PATH __attribute__((noinline))
#endif

/* A function that the original calls as part of its fast path. It is aligned as a kernel is, stays
 * in one piece, and is called by the platform's convention, whatever the compiler knows of it. */
#if defined(__clang__)
#define BB_HELPER BB_SLOW_PATH __attribute__((aligned(64), section(".text.helpers")))
#else
#define BB_HELPER BB_SLOW_PATH __attribute__((aligned(64), noipa, section(".text.helpers")))
#endif

/* Macros, because a hint does not reliably survive the return from an inlined function. */
#define BB_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define BB_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#define BB_LENGTH(array) (sizeof(array) / sizeof((array)[0]))

/* Two cache lines, since adjacent-line prefetchers fetch them in pairs. */
enum {
    BB_SEPARATE_BYTES = 128
};

BB_INLINE size_t bb_min(size_t left, size_t right) {
    return left < right ? left : right;
}

BB_INLINE size_t bb_max(size_t left, size_t right) {
    return left > right ? left : right;
}

BB_INLINE size_t bb_divide_up(size_t value, size_t divisor) {
    return (value + divisor - 1) / divisor;
}

BB_INLINE size_t bb_round_up(size_t value, size_t multiple) {
    return bb_divide_up(value, multiple) * multiple;
}

#endif
