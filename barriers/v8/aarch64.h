/* V8's two tests of a page's flags. The first leaves for a stub, and the second comes back. */
#ifndef BB_BARRIERS_V8_AARCH64_H
#define BB_BARRIERS_V8_AARCH64_H

#include "barriers/v8/pages.h"
#include <barrierbench/arch.h>

BB_INLINE bool bb_asm_v8_is_from_here(uintptr_t header_offset, const struct bb_object *holder) {
    uint32_t bits;
    __asm__ volatile goto(
        "ldrb %w[bits], %[flags]\n\t"
        "tbnz %w[bits], %[bit], %l[set]"
        : [bits] "=r"(bits)
        : [flags] "m"(bb_v8_page_of(header_offset, holder)->flags), [bit] "i"(__builtin_ctz(
                                                                        BB_V8_FROM_HERE))
        :
        : set);
    return false;
set:
    BB_COLD_LABEL
    return true;
}

BB_INLINE bool bb_asm_v8_is_to_here(uintptr_t header_offset, const struct bb_object *value) {
    uint32_t bits;
    __asm__ volatile goto(
        "ldrb %w[bits], %[flags]\n\t"
        "tbz %w[bits], %[bit], %l[clear]"
        : [bits] "=r"(bits)
        : [flags] "m"(bb_v8_page_of(header_offset, value)->flags), [bit] "i"(
                                                                       __builtin_ctz(BB_V8_TO_HERE))
        :
        : clear);
    return true;
clear:
    return false;
}

#endif
