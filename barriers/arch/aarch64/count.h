/* Reference-count updates, each with LSE and with a load-exclusive/store-exclusive loop.
 * Increments are relaxed, decrements release, and an exchange both acquires and releases. */
#ifndef BB_BARRIERS_ARCH_AARCH64_COUNT_H
#define BB_BARRIERS_ARCH_AARCH64_COUNT_H

#include "barriers/arch/arch.h"

BB_INLINE void bb_asm_increment(uint64_t *count) {
    uint64_t value;
    __asm__ volatile("ldr %[value], %[count]\n\t"
                     "add %[value], %[value], #1\n\t"
                     "str %[value], %[count]"
                     : [value] "=&r"(value), [count] "+o"(*count));
}

/* True when the count reached zero. */
BB_INLINE bool bb_asm_decrement(uint64_t *count) {
    uint64_t value;
    __asm__ volatile goto("ldr %[value], %[count]\n\t"
                          "sub %[value], %[value], #1\n\t"
                          "str %[value], %[count]\n\t"
                          "cbz %[value], %l[zero]"
                          : [value] "=&r"(value), [count] "+o"(*count)
                          :
                          :
                          : zero);
    return false;
zero:
    BB_COLD_LABEL
    return true;
}

BB_INLINE void bb_asm_increment_atomically(uint64_t *count, bool lse) {
    uint64_t value;
    uint32_t failed;
    if (lse) {
        __asm__ volatile("ldadd %[one], %[value], %[count]"
                         : [value] "=r"(value), [count] "+Q"(*count)
                         : [one] "r"(UINT64_C(1)));
    } else {
        __asm__ volatile("1: ldxr %[value], %[count]\n\t"
                         "add %[value], %[value], #1\n\t"
                         "stxr %w[failed], %[value], %[count]\n\t"
                         "cbnz %w[failed], 1b"
                         : [value] "=&r"(value), [failed] "=&r"(failed), [count] "+Q"(*count));
    }
}

BB_INLINE bool bb_asm_decrement_atomically(uint64_t *count, bool lse) {
    uint64_t value;
    uint32_t failed;
    if (lse) {
        __asm__ volatile goto("ldaddl %[minus_one], %[value], %[count]\n\t"
                              "cmp %[value], #1\n\t"
                              "b.eq %l[zero]"
                              : [value] "=&r"(value), [count] "+Q"(*count)
                              : [minus_one] "r"(UINT64_MAX)
                              : "cc"
                              : zero);
    } else {
        __asm__ volatile goto("1: ldxr %[value], %[count]\n\t"
                              "sub %[value], %[value], #1\n\t"
                              "stlxr %w[failed], %[value], %[count]\n\t"
                              "cbnz %w[failed], 1b\n\t"
                              "cbz %[value], %l[zero]"
                              : [value] "=&r"(value), [failed] "=&r"(failed), [count] "+Q"(*count)
                              :
                              :
                              : zero);
    }
    return false;
zero:
    BB_COLD_LABEL
    return true;
}

BB_INLINE struct bb_object *bb_asm_exchange(struct bb_slot *slot, struct bb_object *value,
                                            bool lse) {
    struct bb_object *old;
    uint32_t failed;
    if (lse) {
        __asm__ volatile("swpal %[value], %[old], %[slot]"
                         : [old] "=r"(old), [slot] "+Q"(*(uint64_t *)slot)
                         : [value] "r"(value));
    } else {
        __asm__ volatile("1: ldaxr %[old], %[slot]\n\t"
                         "stlxr %w[failed], %[value], %[slot]\n\t"
                         "cbnz %w[failed], 1b"
                         : [old] "=&r"(old), [failed] "=&r"(failed), [slot] "+Q"(*(uint64_t *)slot)
                         : [value] "r"(value));
    }
    return old;
}

#endif
