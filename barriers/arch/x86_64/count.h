/* Reference-count updates. A locked instruction is a full fence whatever ordering was asked for. */
#ifndef BB_BARRIERS_ARCH_X86_64_COUNT_H
#define BB_BARRIERS_ARCH_X86_64_COUNT_H

#include "barriers/arch/arch.h"

BB_INLINE void bb_asm_increment(uint64_t *count) {
    __asm__ volatile("addq $1, %[count]" : [count] "+m"(*count) : : "cc");
}

/* True when the count reached zero. */
BB_INLINE bool bb_asm_decrement(uint64_t *count) {
    __asm__ volatile goto("subq $1, %[count]\n\t"
                          "jz %l[zero]"
                          : [count] "+m"(*count)
                          :
                          : "cc"
                          : zero);
    return false;
zero:
    BB_COLD_LABEL
    return true;
}

BB_INLINE void bb_asm_increment_atomically(uint64_t *count, bool lse) {
    (void)lse;
    __asm__ volatile("lock addq $1, %[count]" : [count] "+m"(*count) : : "cc");
}

BB_INLINE bool bb_asm_decrement_atomically(uint64_t *count, bool lse) {
    (void)lse;
    __asm__ volatile goto("lock subq $1, %[count]\n\t"
                          "jz %l[zero]"
                          : [count] "+m"(*count)
                          :
                          : "cc"
                          : zero);
    return false;
zero:
    BB_COLD_LABEL
    return true;
}

BB_INLINE struct bb_object *bb_asm_exchange(struct bb_slot *slot, struct bb_object *value,
                                            bool lse) {
    (void)lse;
    __asm__ volatile("xchg %[value], %[slot]"
                     : [value] "+&r"(value), [slot] "+m"(*(uint64_t *)slot));
    return value;
}

#endif
