/* The operations that `barrierbench atomics` times. Each acts on a word that is zero or small, and
 * returns what it read; one that reads nothing returns zero. An add is relaxed; fetch-add, CAS and
 * exchange acquire and release. */
#ifndef BB_HARNESS_ATOMICS_AARCH64_H
#define BB_HARNESS_ATOMICS_AARCH64_H

#include "barriers/rc/aarch64.h"

/* id, name, whether it returns what it read, whether it needs LSE */
// clang-format off
#define BB_ATOMIC_OPERATIONS(each) \
    each(plain_increment, "plain-increment", false, false) \
    each(add_lse, "add-lse", false, true) \
    each(add_llsc, "add-llsc", false, false) \
    each(fetch_add_lse, "fetch-add-lse", true, true) \
    each(fetch_add_llsc, "fetch-add-llsc", true, false) \
    each(cas_succeeding_lse, "cas-succeeding-lse", true, true) \
    each(cas_succeeding_llsc, "cas-succeeding-llsc", true, false) \
    each(cas_failing_lse, "cas-failing-lse", true, true) \
    each(cas_failing_llsc, "cas-failing-llsc", true, false) \
    each(exchange_lse, "exchange-lse", true, true) \
    each(exchange_llsc, "exchange-llsc", true, false) \
    each(release_store, "release-store", false, false) \
    each(dmb_ish, "dmb-ish", false, false) \
    each(dmb_ishst, "dmb-ishst", false, false) \
    each(dmb_ishld, "dmb-ishld", false, false)
// clang-format on

BB_INLINE uint64_t bb_atomic_plain_increment(uint64_t *word) {
    bb_asm_increment(word);
    return 0;
}

BB_INLINE uint64_t bb_atomic_add_lse(uint64_t *word) {
    __asm__ volatile("stadd %1, %0" : "+Q"(*word) : "r"(UINT64_C(1)) : "memory");
    return 0;
}

BB_INLINE uint64_t bb_atomic_add_llsc(uint64_t *word) {
    bb_asm_add_atomically(word, 1, false);
    return 0;
}

BB_INLINE uint64_t bb_atomic_fetch_add_lse(uint64_t *word) {
    uint64_t old;
    __asm__ volatile("ldaddal %2, %1, %0" : "+Q"(*word), "=r"(old) : "r"(UINT64_C(1)) : "memory");
    return old;
}

BB_INLINE uint64_t bb_atomic_fetch_add_llsc(uint64_t *word) {
    uint64_t old;
    uint64_t sum;
    uint32_t failed;
    __asm__ volatile(
        "1: ldaxr %[old], %[word]\n\t"
        "add %[sum], %[old], #1\n\t"
        "stlxr %w[failed], %[sum], %[word]\n\t"
        "cbnz %w[failed], 1b"
        : [word] "+Q"(*word), [old] "=&r"(old), [sum] "=&r"(sum), [failed] "=&r"(failed)
        :
        : "memory");
    return old;
}

BB_INLINE uint64_t bb_atomic_cas_lse(uint64_t *word, uint64_t expected) {
    __asm__ volatile("casal %1, xzr, %0" : "+Q"(*word), "+&r"(expected) : : "memory");
    return expected;
}

BB_INLINE uint64_t bb_atomic_cas_llsc(uint64_t *word, uint64_t expected) {
    uint64_t old;
    uint32_t failed;
    __asm__ volatile("1: ldaxr %[old], %[word]\n\t"
                     "cmp %[old], %[expected]\n\t"
                     "b.ne 2f\n\t"
                     "stlxr %w[failed], xzr, %[word]\n\t"
                     "cbnz %w[failed], 1b\n"
                     "2:"
                     : [word] "+Q"(*word), [old] "=&r"(old), [failed] "=&r"(failed)
                     : [expected] "r"(expected)
                     : "cc", "memory");
    return old;
}

BB_INLINE uint64_t bb_atomic_cas_succeeding_lse(uint64_t *word) {
    return bb_atomic_cas_lse(word, 0);
}

BB_INLINE uint64_t bb_atomic_cas_succeeding_llsc(uint64_t *word) {
    return bb_atomic_cas_llsc(word, 0);
}

BB_INLINE uint64_t bb_atomic_cas_failing_lse(uint64_t *word) {
    return bb_atomic_cas_lse(word, 1);
}

BB_INLINE uint64_t bb_atomic_cas_failing_llsc(uint64_t *word) {
    return bb_atomic_cas_llsc(word, 1);
}

BB_INLINE uint64_t bb_atomic_exchange_lse(uint64_t *word) {
    return (uintptr_t)bb_asm_exchange((struct bb_slot *)word, NULL, true);
}

BB_INLINE uint64_t bb_atomic_exchange_llsc(uint64_t *word) {
    return (uintptr_t)bb_asm_exchange((struct bb_slot *)word, NULL, false);
}

BB_INLINE uint64_t bb_atomic_release_store(uint64_t *word) {
    __asm__ volatile("stlr xzr, %0" : "=Q"(*word) : : "memory");
    return 0;
}

/* A fence follows a store to the word, as it does in a barrier. */

BB_INLINE uint64_t bb_atomic_dmb_ish(uint64_t *word) {
    __asm__ volatile("str xzr, %0\n\tdmb ish" : "=m"(*word) : : "memory");
    return 0;
}

BB_INLINE uint64_t bb_atomic_dmb_ishst(uint64_t *word) {
    __asm__ volatile("str xzr, %0\n\tdmb ishst" : "=m"(*word) : : "memory");
    return 0;
}

BB_INLINE uint64_t bb_atomic_dmb_ishld(uint64_t *word) {
    __asm__ volatile("str xzr, %0\n\tdmb ishld" : "=m"(*word) : : "memory");
    return 0;
}

#endif
