/* Loops whose cost is known, for telling time in cycles and for checking counters. */
#ifndef BB_SUPPORT_ARCH_PROBE_X86_64_H
#define BB_SUPPORT_ARCH_PROBE_X86_64_H

#include <barrierbench/compiler.h>

/* A 64-bit multiply takes 3 cycles on AMD since Zen and on Intel's large cores, and 4 or 5 on its
 * small ones. Unlike a chain of adds, it leaves the core idle enough that a busy sibling barely
 * slows it. */
enum {
    BB_CHAIN_ITERATION_LINKS = 16,
    BB_CHAIN_ITERATION_CYCLES = 48, /* at least */
    BB_CHAIN_ITERATION_INSTRUCTIONS = 18
};

BB_INLINE void bb_probe_chain(size_t iterations) {
    uint64_t value = 3;
    __asm__ volatile(".p2align 6\n"
                     "1: .rept 16\n\t"
                     "imul %[value], %[value]\n\t"
                     ".endr\n\t"
                     "dec %[iterations]\n\t"
                     "jnz 1b"
                     : [value] "+r"(value), [iterations] "+r"(iterations)
                     :
                     : "cc");
}

enum {
    BB_PROBE_ITERATION_GROUPS = 16,
    BB_PROBE_WORDS = 48
};

/* A macro, since an assembly template cannot be a parameter. */
#define BB_PROBE_GROUPS(second_instruction)                                                 \
    __asm__ volatile(".p2align 6\n"                                                         \
                     "1: .irp offset, 0,8,16,24,32,40,48,56,64,72,80,88,96,104,112,120\n\t" \
                     "mov \\offset-128(%[middle]), %[loaded]\n\t" second_instruction "\n\t" \
                     "add %[middle], %[first_sum]\n\t"                                      \
                     "add %[middle], %[second_sum]\n\t"                                     \
                     "nop\n\t"                                                              \
                     "nop\n\t"                                                              \
                     ".endr\n\t"                                                            \
                     "dec %[iterations]\n\t"                                                \
                     "jnz 1b"                                                               \
                     : [first_sum] "+&r"(sums[0]), [second_sum] "+&r"(sums[1]),             \
                       [loaded] "=&r"(loaded), [iterations] "+&r"(iterations), "+m"(*words) \
                     : [middle] "r"(*words + 16)                                            \
                     : "cc")

/* A group is a load, a store, two adds and two NOPs: about one cycle's work for a whole core. On
 * Intel, probes without memory work miss a busy sibling. AMD gets a NOP instead: Zen 3 mixes loads
 * and stores slowly for long after threads have fought over a line, and would never seem quiet. */
BB_INLINE void bb_probe_throughput(uint64_t (*words)[BB_PROBE_WORDS], size_t iterations) {
    uint64_t sums[2] = {0, 0};
    uint64_t loaded;
    if (__builtin_cpu_is("amd")) {
        BB_PROBE_GROUPS("nop");
    } else {
        BB_PROBE_GROUPS("mov %[middle], \\offset+128(%[middle])");
    }
}

/* The most cycles that a whole core needs for a group. One that is four instructions wide needs
 * 1.5, and half of such a core 2 or more. Zen 3 and Zen 4 are six wide. Zen 5 is eight wide: it
 * reads 1.07 alone, and as little as 1.2 beside a busy sibling. It is the first AMD core with
 * VP2INTERSECT, which names it to compilers that do not know its family. */
BB_INLINE double bb_probe_highest_floor(void) {
    if (__builtin_cpu_is("amd") && __builtin_cpu_supports("avx512vp2intersect")) {
        return 1.12;
    }
    return __builtin_cpu_is("amdfam19h") ? 1.25 : 1.8;
}

enum {
    BB_ADD_CHAIN_CYCLES = 16
};

/* Adds that each wait for the one before. `step` is a register, which no core folds away. */
BB_INLINE uint64_t bb_probe_add_chain(uint64_t value, uint64_t step) {
    __asm__ volatile(".rept 16\n\t"
                     "add %[step], %[value]\n\t"
                     ".endr"
                     : [value] "+&r"(value)
                     : [step] "r"(step)
                     : "cc");
    return value;
}

/* Waits until every earlier store has left the core, and starts nothing later before then. */
BB_INLINE void bb_cpu_drain(void) {
    __asm__ volatile("mfence\n\tlfence" ::: "memory");
}

BB_INLINE void bb_cpu_flush_line(const void *address) {
    __asm__ volatile("clflush (%0)" : : "r"(address) : "memory");
}

#endif
