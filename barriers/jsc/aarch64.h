/* JavaScriptCore's tests of a cell's state. */
#ifndef BB_BARRIERS_JSC_AARCH64_H
#define BB_BARRIERS_JSC_AARCH64_H

#include <barrierbench/arch.h>

BB_INLINE bool bb_asm_jsc_is_within(const uint8_t *state, const uint32_t *threshold) {
    uint32_t value;
    uint32_t limit;
    __asm__ volatile goto("ldrb %w[value], %[state]\n\t"
                          "ldr %w[limit], %[threshold]\n\t"
                          "cmp %w[value], %w[limit]\n\t"
                          "b.ls %l[within]"
                          : [value] "=&r"(value), [limit] "=&r"(limit)
                          : [state] "m"(*state), [threshold] "m"(*threshold)
                          : "cc"
                          : within);
    return false;
within:
    BB_COLD_LABEL
    return true;
}

/* True if the threshold is `marking` and, after a StoreLoad fence, the state is not zero. Given
 * the state's address, GCC would compute that on the fast path. */
BB_INLINE bool bb_asm_jsc_leaves_after_fence(const struct bb_object *holder,
                                             const uint32_t *threshold, uint32_t marking) {
    uint32_t value;
    __asm__ volatile goto("ldr %w[value], %[threshold]\n\t"
                          "cmp %w[value], %w[marking]\n\t"
                          "b.ne 1f\n\t"
                          "dmb ish\n\t"
                          "ldrb %w[value], [%[holder], %[state]]\n\t"
                          "cbnz %w[value], %l[leaves]\n"
                          "1:"
                          : [value] "=&r"(value)
                          : [holder] "r"(holder), [state] "i"(offsetof(struct bb_object, state)),
                            [threshold] "m"(*threshold), [marking] "Ir"(marking)
                          : "cc", "memory"
                          : leaves);
    return false;
leaves:
    return true;
}

#endif
