/* Reference-count updates. A locked instruction is a full fence whatever ordering was asked for. */
#ifndef BB_BARRIERS_RC_X86_64_H
#define BB_BARRIERS_RC_X86_64_H

#include <barrierbench/arch.h>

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

BB_INLINE void bb_asm_add_atomically(uint64_t *count, uint64_t amount, bool lse) {
    (void)lse;
    __asm__ volatile("lock addq %[amount], %[count]"
                     : [count] "+m"(*count)
                     : [amount] "er"(amount)
                     : "cc", "memory");
}

BB_INLINE bool bb_asm_subtract_atomically(uint64_t *count, uint64_t amount, bool lse) {
    (void)lse;
    __asm__ volatile goto("lock subq %[amount], %[count]\n\t"
                          "jz %l[zero]"
                          : [count] "+m"(*count)
                          : [amount] "er"(amount)
                          : "cc", "memory"
                          : zero);
    return false;
zero:
    BB_COLD_LABEL
    return true;
}

/* On failure, leaves what the word held in `expected`. */
BB_INLINE bool bb_asm_compare_and_swap(uint64_t *word, uint64_t *expected, uint64_t desired,
                                       bool releases, bool lse) {
    (void)releases;
    (void)lse;
    bool swapped;
    __asm__ volatile("lock cmpxchg %[desired], %[word]"
                     : [word] "+m"(*word), "+&a"(*expected), "=@ccz"(swapped)
                     : [desired] "r"(desired)
                     : "memory");
    return swapped;
}

/* An atomic increment. True if the count is then no longer positive. */
BB_INLINE bool bb_asm_increment_overflows(uint64_t *count, bool lse) {
    (void)lse;
    __asm__ volatile goto("lock incq %[count]\n\t"
                          "jle %l[overflow]"
                          : [count] "+m"(*count)
                          :
                          : "cc", "memory"
                          : overflow);
    return false;
overflow:
    BB_COLD_LABEL
    return true;
}

/* Signed counts. */

BB_INLINE bool bb_asm_step_count_above(uint64_t *count, int64_t least, int64_t step) {
    uint64_t value;
    __asm__ volatile goto("mov %[count], %[value]\n\t"
                          "cmp %[least], %[value]\n\t"
                          "jle %l[other]\n\t"
                          "add %[step], %[value]\n\t"
                          "mov %[value], %[count]"
                          : [value] "=&r"(value), [count] "+m"(*count)
                          : [least] "er"(least), [step] "er"(step)
                          : "cc"
                          : other);
    return true;
other:
    BB_COLD_LABEL
    return false;
}

BB_INLINE bool bb_asm_count_is_positive(const uint64_t *count) {
    __asm__ goto("cmpq $0, %[count]\n\t"
                 "jle %l[other]"
                 :
                 : [count] "m"(*count)
                 : "cc"
                 : other);
    return true;
other:
    BB_COLD_LABEL
    return false;
}

/* Biased counts. */

BB_INLINE bool bb_asm_is_owner(const struct bb_object *object, uint16_t thread_index) {
    __asm__ goto("cmpw %[thread_index], %[owner]\n\t"
                 "jne %l[other]"
                 :
                 : [owner] "m"(object->owner), [thread_index] "r"(thread_index)
                 : "cc"
                 : other);
    return true;
other:
    BB_COLD_LABEL
    return false;
}

/* `step` is 1 or -1. True when the count became zero, from either side. */
BB_INLINE bool bb_asm_step_short_count(uint16_t *count, int16_t step) {
    __asm__ volatile goto("addw %[step], %[count]\n\t"
                          "jz %l[zero]"
                          : [count] "+m"(*count)
                          : [step] "ir"(step)
                          : "cc"
                          : zero);
    return false;
zero:
    BB_COLD_LABEL
    return true;
}

/* Counts in two halves of a word. The first two are increments. */

BB_INLINE bool bb_asm_own_half_overflows(uint32_t *half) {
    __asm__ volatile goto("addl $1, %[half]\n\t"
                          "js %l[overflow]"
                          : [half] "+m"(*half)
                          :
                          : "cc", "memory"
                          : overflow);
    return false;
overflow:
    BB_COLD_LABEL
    return true;
}

BB_INLINE bool bb_asm_shared_half_overflows(uint32_t *half, bool lse) {
    (void)lse;
    __asm__ volatile goto("lock incl %[half]\n\t"
                          "jz %l[overflow]"
                          : [half] "+m"(*half)
                          :
                          : "cc", "memory"
                          : overflow);
    return false;
overflow:
    BB_COLD_LABEL
    return true;
}

/* A decrement that releases. False, with no change, if it would give zero. */
BB_INLINE bool bb_asm_lower_own_half(uint32_t *half) {
    uint32_t value;
    __asm__ volatile goto("mov %[half], %[value]\n\t"
                          "sub $1, %[value]\n\t"
                          "jz %l[last]\n\t"
                          "mov %[value], %[half]"
                          : [value] "=&r"(value), [half] "+m"(*half)
                          :
                          : "cc", "memory"
                          : last);
    return true;
last:
    BB_COLD_LABEL
    return false;
}

BB_INLINE bool bb_asm_is_candidate(const struct bb_object *object) {
    _Static_assert(BB_OBJECT_CANDIDATE <= UINT8_MAX, "the flag is in the low byte");
    __asm__ goto("testb %[flag], %[flags]\n\t"
                 "jz %l[unbuffered]"
                 :
                 : [flags] "m"(object->flags), [flag] "i"((int8_t)BB_OBJECT_CANDIDATE)
                 : "cc"
                 : unbuffered);
    return true;
unbuffered:
    BB_COLD_LABEL
    return false;
}

/* A load and a test, which Zen 5 runs faster than a compare with memory. */
BB_INLINE bool bb_asm_is_logged(const struct bb_object *object) {
    uint32_t loaded;
    __asm__ volatile goto("mov %[log_index], %[loaded]\n\t"
                          "test %[loaded], %[loaded]\n\t"
                          "jz %l[clean]"
                          : [loaded] "=r"(loaded)
                          : [log_index] "m"(object->log_index)
                          : "cc"
                          : clean);
    return true;
clean:
    BB_COLD_LABEL
    return false;
}

BB_INLINE struct bb_object *bb_asm_exchange(struct bb_slot *slot, struct bb_object *value,
                                            bool lse) {
    return (struct bb_object *)bb_asm_exchange_bits(slot, (uintptr_t)value, false, lse);
}

#endif
