/* JavaScriptCore's test of a cell's state. */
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

#endif
