/* Reference-count updates, each with LSE and with a load-exclusive/store-exclusive loop.
 * Increments are relaxed, decrements release, and an exchange both acquires and releases. */
#ifndef BB_BARRIERS_RC_AARCH64_H
#define BB_BARRIERS_RC_AARCH64_H

#include <barrierbench/arch.h>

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

BB_INLINE void bb_asm_add_atomically(uint64_t *count, uint64_t amount, bool lse) {
    uint64_t value;
    uint32_t failed;
    if (lse) {
        __asm__ volatile(BB_ASM_LSE "ldadd %[amount], %[value], %[count]"
                         : [value] "=r"(value), [count] "+Q"(*count)
                         : [amount] "r"(amount)
                         : "memory");
    } else {
        __asm__ volatile("1: ldxr %[value], %[count]\n\t"
                         "add %[value], %[value], %[amount]\n\t"
                         "stxr %w[failed], %[value], %[count]\n\t"
                         "cbnz %w[failed], 1b"
                         : [value] "=&r"(value), [failed] "=&r"(failed), [count] "+Q"(*count)
                         : [amount] "rI"(amount)
                         : "memory");
    }
}

BB_INLINE bool bb_asm_subtract_atomically(uint64_t *count, uint64_t amount, bool lse) {
    uint64_t value;
    uint32_t failed;
    if (lse) {
        __asm__ volatile goto(BB_ASM_LSE "ldaddl %[negated], %[value], %[count]\n\t"
                                         "cmp %[value], %[amount]\n\t"
                                         "b.eq %l[zero]"
                              : [value] "=&r"(value), [count] "+Q"(*count)
                              : [negated] "r"(-amount), [amount] "rI"(amount)
                              : "cc", "memory"
                              : zero);
    } else {
        __asm__ volatile goto("1: ldxr %[value], %[count]\n\t"
                              "sub %[value], %[value], %[amount]\n\t"
                              "stlxr %w[failed], %[value], %[count]\n\t"
                              "cbnz %w[failed], 1b\n\t"
                              "cbz %[value], %l[zero]"
                              : [value] "=&r"(value), [failed] "=&r"(failed), [count] "+Q"(*count)
                              : [amount] "rI"(amount)
                              : "memory"
                              : zero);
    }
    return false;
zero:
    BB_COLD_LABEL
    return true;
}

#define BB_ASM_CAS(cas, store_exclusive)                                                      \
    if (lse) {                                                                                \
        __asm__ volatile(BB_ASM_LSE cas " %[seen], %[desired], %[word]"                       \
                         : [seen] "+&r"(seen), [word] "+Q"(*word)                             \
                         : [desired] "r"(desired)                                             \
                         : "memory");                                                         \
    } else {                                                                                  \
        __asm__ volatile("1: ldxr %[seen], %[word]\n\t"                                       \
                         "cmp %[seen], %[expected]\n\t"                                       \
                         "b.ne 2f\n\t" store_exclusive " %w[failed], %[desired], %[word]\n\t" \
                         "cbnz %w[failed], 1b\n"                                              \
                         "2:"                                                                 \
                         : [seen] "=&r"(seen), [failed] "=&r"(failed), [word] "+Q"(*word)     \
                         : [expected] "r"(*expected), [desired] "r"(desired)                  \
                         : "cc", "memory");                                                   \
    }

/* On failure, leaves what the word held in `expected`. */
BB_INLINE bool bb_asm_compare_and_swap(uint64_t *word, uint64_t *expected, uint64_t desired,
                                       bool releases, bool lse) {
    uint64_t seen = *expected;
    uint32_t failed;
    if (releases) {
        BB_ASM_CAS("casl", "stlxr")
    } else {
        BB_ASM_CAS("cas", "stxr")
    }
    bool swapped = seen == *expected;
    *expected = seen;
    return swapped;
}

/* An atomic increment. True if the count was negative. */
BB_INLINE bool bb_asm_increment_overflows(uint64_t *count, bool lse) {
    uint64_t old;
    uint64_t raised;
    uint32_t failed;
    if (lse) {
        __asm__ volatile goto(BB_ASM_LSE "ldadd %[one], %[old], %[count]\n\t"
                                         "tbnz %[old], #63, %l[overflow]"
                              : [old] "=r"(old), [count] "+Q"(*count)
                              : [one] "r"(UINT64_C(1))
                              : "memory"
                              : overflow);
    } else {
        __asm__ volatile goto(
            "1: ldxr %[old], %[count]\n\t"
            "add %[raised], %[old], #1\n\t"
            "stxr %w[failed], %[raised], %[count]\n\t"
            "cbnz %w[failed], 1b\n\t"
            "tbnz %[old], #63, %l[overflow]"
            : [old] "=&r"(old), [raised] "=&r"(raised), [failed] "=&r"(failed), [count] "+Q"(*count)
            :
            : "memory"
            : overflow);
    }
    return false;
overflow:
    BB_COLD_LABEL
    return true;
}

/* Signed counts. */

BB_INLINE bool bb_asm_step_count_above(uint64_t *count, int64_t least, int64_t step) {
    uint64_t value;
    __asm__ volatile goto("ldr %[value], %[count]\n\t"
                          "cmp %[value], %[least]\n\t"
                          "b.le %l[other]\n\t"
                          "add %[value], %[value], %[step]\n\t"
                          "str %[value], %[count]"
                          : [value] "=&r"(value), [count] "+o"(*count)
                          : [least] "rI"(least), [step] "rI"(step)
                          : "cc"
                          : other);
    return true;
other:
    BB_COLD_LABEL
    return false;
}

BB_INLINE bool bb_asm_count_is_positive(const uint64_t *count) {
    uint64_t value;
    __asm__ volatile goto("ldr %[value], %[count]\n\t"
                          "cmp %[value], #0\n\t"
                          "b.le %l[other]"
                          : [value] "=&r"(value)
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
    uint32_t owner;
    __asm__ volatile goto("ldrh %w[owner], %[field]\n\t"
                          "cmp %w[owner], %w[thread_index]\n\t"
                          "b.ne %l[other]"
                          : [owner] "=&r"(owner)
                          : [field] "m"(object->owner), [thread_index] "r"((uint32_t)thread_index)
                          : "cc"
                          : other);
    return true;
other:
    BB_COLD_LABEL
    return false;
}

/* `step` is 1 or -1. True when the count became zero, from either side. */
BB_INLINE bool bb_asm_step_short_count(uint16_t *count, int16_t step) {
    uint32_t value;
    __asm__ volatile goto("ldrh %w[value], %[count]\n\t"
                          "add %w[value], %w[value], %w[step]\n\t"
                          "strh %w[value], %[count]\n\t"
                          "tst %w[value], #0xffff\n\t"
                          "b.eq %l[zero]"
                          : [value] "=&r"(value), [count] "+o"(*count)
                          : [step] "r"((int32_t)step)
                          : "cc"
                          : zero);
    return false;
zero:
    BB_COLD_LABEL
    return true;
}

/* Counts in two halves of a word. The first two are increments. */

BB_INLINE bool bb_asm_own_half_overflows(uint32_t *half) {
    uint32_t value;
    __asm__ volatile goto("ldr %w[value], %[half]\n\t"
                          "add %w[value], %w[value], #1\n\t"
                          "str %w[value], %[half]\n\t"
                          "tbnz %w[value], #31, %l[overflow]"
                          : [value] "=&r"(value), [half] "+o"(*half)
                          :
                          : "memory"
                          : overflow);
    return false;
overflow:
    BB_COLD_LABEL
    return true;
}

BB_INLINE bool bb_asm_shared_half_overflows(uint32_t *half, bool lse) {
    uint32_t value;
    uint32_t failed;
    if (lse) {
        __asm__ volatile goto(BB_ASM_LSE "ldadd %w[one], %w[value], %[half]\n\t"
                                         "cmn %w[value], #1\n\t"
                                         "b.eq %l[overflow]"
                              : [value] "=r"(value), [half] "+Q"(*half)
                              : [one] "r"(UINT32_C(1))
                              : "cc", "memory"
                              : overflow);
    } else {
        __asm__ volatile goto("1: ldxr %w[value], %[half]\n\t"
                              "add %w[value], %w[value], #1\n\t"
                              "stxr %w[failed], %w[value], %[half]\n\t"
                              "cbnz %w[failed], 1b\n\t"
                              "cbz %w[value], %l[overflow]"
                              : [value] "=&r"(value), [failed] "=&r"(failed), [half] "+Q"(*half)
                              :
                              : "memory"
                              : overflow);
    }
    return false;
overflow:
    BB_COLD_LABEL
    return true;
}

/* A decrement that releases. False, with no change, if it would give zero. */
BB_INLINE bool bb_asm_lower_own_half(uint32_t *half) {
    uint32_t value;
    __asm__ volatile goto("ldr %w[value], %[half]\n\t"
                          "sub %w[value], %w[value], #1\n\t"
                          "cbz %w[value], %l[last]\n\t"
                          "stlr %w[value], %[half]"
                          : [value] "=&r"(value), [half] "+Q"(*half)
                          :
                          : "memory"
                          : last);
    return true;
last:
    BB_COLD_LABEL
    return false;
}

BB_INLINE bool bb_asm_is_candidate(const struct bb_object *object) {
    _Static_assert(BB_OBJECT_CANDIDATE == 1 << 7, "the bit that is tested");
    uint32_t flags;
    __asm__ volatile goto("ldrh %w[flags], %[field]\n\t"
                          "tbz %w[flags], #7, %l[unbuffered]"
                          : [flags] "=&r"(flags)
                          : [field] "m"(object->flags)
                          :
                          : unbuffered);
    return true;
unbuffered:
    BB_COLD_LABEL
    return false;
}

BB_INLINE bool bb_asm_is_logged(const struct bb_object *object) {
    uint32_t log_index;
    __asm__ volatile goto("ldr %w[log_index], %[field]\n\t"
                          "cbz %w[log_index], %l[clean]"
                          : [log_index] "=&r"(log_index)
                          : [field] "m"(object->log_index)
                          :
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
