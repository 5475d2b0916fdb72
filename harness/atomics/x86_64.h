/* The operations that `barrierbench atomics` times. Each acts on a word that is zero or small, and
 * returns what it read; one that reads nothing returns zero. */
#ifndef BB_HARNESS_ATOMICS_X86_64_H
#define BB_HARNESS_ATOMICS_X86_64_H

#include <barrierbench/compiler.h>

/* id, name, whether it returns what it read, whether it needs LSE */
// clang-format off
#define BB_ATOMIC_OPERATIONS(each) \
    each(plain_increment, "plain-increment", false, false) \
    each(locked_add, "locked-add", false, false) \
    each(fetch_add, "fetch-add", true, false) \
    each(cas_succeeding, "cas-succeeding", true, false) \
    each(cas_failing, "cas-failing", true, false) \
    each(exchange, "exchange", true, false) \
    each(release_store, "release-store", false, false) \
    each(mfence, "mfence", false, false) \
    each(locked_stack_add, "locked-stack-add", false, false)
// clang-format on

BB_INLINE uint64_t bb_atomic_plain_increment(uint64_t *word) {
    __asm__ volatile("addq $1, %0" : "+m"(*word) : : "cc");
    return 0;
}

BB_INLINE uint64_t bb_atomic_locked_add(uint64_t *word) {
    __asm__ volatile("lock addq $1, %0" : "+m"(*word) : : "cc", "memory");
    return 0;
}

BB_INLINE uint64_t bb_atomic_fetch_add(uint64_t *word) {
    uint64_t value = 1;
    __asm__ volatile("lock xadd %1, %0" : "+m"(*word), "+&r"(value) : : "cc", "memory");
    return value;
}

BB_INLINE uint64_t bb_atomic_cas(uint64_t *word, uint64_t expected) {
    __asm__ volatile("lock cmpxchg %2, %0"
                     : "+m"(*word), "+&a"(expected)
                     : "r"(UINT64_C(0))
                     : "cc", "memory");
    return expected;
}

BB_INLINE uint64_t bb_atomic_cas_succeeding(uint64_t *word) {
    return bb_atomic_cas(word, 0);
}

BB_INLINE uint64_t bb_atomic_cas_failing(uint64_t *word) {
    return bb_atomic_cas(word, 1);
}

BB_INLINE uint64_t bb_atomic_exchange(uint64_t *word) {
    uint64_t value = 0;
    __asm__ volatile("xchg %1, %0" : "+m"(*word), "+&r"(value) : : "memory");
    return value;
}

BB_INLINE uint64_t bb_atomic_release_store(uint64_t *word) {
    __asm__ volatile("movq $0, %0" : "=m"(*word) : : "memory");
    return 0;
}

/* A fence follows a store to the word, as it does in a barrier. */

BB_INLINE uint64_t bb_atomic_mfence(uint64_t *word) {
    __asm__ volatile("movq $0, %0\n\tmfence" : "=m"(*word) : : "memory");
    return 0;
}

BB_INLINE uint64_t bb_atomic_locked_stack_add(uint64_t *word) {
    __asm__ volatile("movq $0, %0\n\tlock addl $0, -64(%%rsp)" : "=m"(*word) : : "cc", "memory");
    return 0;
}

#endif
