/* Loops whose cost is known, for telling time in cycles and for checking counters. */
#ifndef BB_SUPPORT_ARCH_PROBE_AARCH64_H
#define BB_SUPPORT_ARCH_PROBE_AARCH64_H

#include <barrierbench/compiler.h>

/* A multiply's latency differs between Arm cores, but a logical operation takes 1 cycle on all. */
enum {
    BB_CHAIN_ITERATION_LINKS = 48,
    BB_CHAIN_ITERATION_CYCLES = 48,
    BB_CHAIN_ITERATION_INSTRUCTIONS = 50
};

BB_INLINE void bb_probe_chain(size_t iterations) {
    uint64_t value = 3;
    __asm__ volatile(".p2align 6\n"
                     "1: .rept 48\n\t"
                     "eor %[value], %[value], %[other]\n\t"
                     ".endr\n\t"
                     "subs %[iterations], %[iterations], #1\n\t"
                     "b.ne 1b"
                     : [value] "+&r"(value), [iterations] "+&r"(iterations)
                     : [other] "r"(UINT64_C(5))
                     : "cc");
}

enum {
    BB_PROBE_ITERATION_GROUPS = 16,
    BB_PROBE_WORDS = 48
};

/* A group is two loads, a store and two adds: about one cycle's work for a whole core. */
BB_INLINE void bb_probe_throughput(uint64_t (*words)[BB_PROBE_WORDS], size_t iterations) {
    uint64_t sums[2] = {0, 0};
    uint64_t loaded[2];
    __asm__ volatile(
        ".p2align 6\n"
        "1: .irp offset, 0,8,16,24,32,40,48,56,64,72,80,88,96,104,112,120\n\t"
        "ldr %[first], [%[base], #\\offset]\n\t"
        "ldr %[second], [%[base], #\\offset+128]\n\t"
        "str %[base], [%[base], #\\offset+256]\n\t"
        "add %[first_sum], %[first_sum], %[base]\n\t"
        "add %[second_sum], %[second_sum], %[base]\n\t"
        ".endr\n\t"
        "subs %[iterations], %[iterations], #1\n\t"
        "b.ne 1b"
        : [first_sum] "+&r"(sums[0]), [second_sum] "+&r"(sums[1]), [first] "=&r"(loaded[0]),
          [second] "=&r"(loaded[1]), [iterations] "+&r"(iterations), "+m"(*words)
        : [base] "r"(*words)
        : "cc");
}

/* The most cycles that a whole core needs for a group: 1.5 on any Arm server core. */
BB_INLINE double bb_probe_highest_floor(void) {
    return 1.8;
}

enum {
    BB_ADD_CHAIN_CYCLES = 16
};

/* Adds that each wait for the one before. `step` is a register, which no core folds away. */
BB_INLINE uint64_t bb_probe_add_chain(uint64_t value, uint64_t step) {
    __asm__ volatile(".rept 16\n\t"
                     "add %[value], %[value], %[step]\n\t"
                     ".endr"
                     : [value] "+&r"(value)
                     : [step] "r"(step));
    return value;
}

/* Waits until every earlier store has left the core, and starts nothing later before then. */
BB_INLINE void bb_cpu_drain(void) {
    __asm__ volatile("dsb ish\n\tisb" ::: "memory");
}

BB_INLINE void bb_cpu_flush_line(const void *address) {
    __asm__ volatile("dc civac, %0" : : "r"(address) : "memory");
}

#endif
