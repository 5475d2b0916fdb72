/* JavaScriptCore's test of a cell's state. */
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

#endif
