/* JavaScriptCore's tests of a cell's state. */
#ifndef BB_BARRIERS_JSC_X86_64_H
#define BB_BARRIERS_JSC_X86_64_H

#include <barrierbench/arch.h>

BB_INLINE bool bb_asm_jsc_is_within(const uint8_t *state, const uint32_t *threshold) {
    uint32_t value;
    __asm__ volatile goto("movzbl %[state], %[value]\n\t"
                          "cmp %[threshold], %[value]\n\t"
                          "jbe %l[within]"
                          : [value] "=&r"(value)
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
    __asm__ goto("cmpl %[marking], %[threshold]\n\t"
                 "jne 1f\n\t"
                 "lock orl $0, (%%rsp)\n\t"
                 "cmpb $0, %c[state](%[holder])\n\t"
                 "jne %l[leaves]\n"
                 "1:"
                 :
                 : [holder] "r"(holder), [state] "i"(offsetof(struct bb_object, state)),
                   [threshold] "m"(*threshold), [marking] "ir"(marking)
                 : "cc", "memory"
                 : leaves);
    return false;
leaves:
    return true;
}

#endif
