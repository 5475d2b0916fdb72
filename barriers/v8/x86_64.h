/* V8's two tests of a page's flags. The first leaves for a stub, and the second comes back. */
#ifndef BB_BARRIERS_V8_X86_64_H
#define BB_BARRIERS_V8_X86_64_H

#include "barriers/v8/pages.h"
#include <barrierbench/arch.h>

BB_INLINE bool bb_asm_v8_is_from_here(uintptr_t header_offset, const struct bb_object *holder) {
    __asm__ goto(
        "testb %[flag], %[flags]\n\t"
        "jnz %l[set]"
        :
        : [flags] "m"(bb_v8_page_of(header_offset, holder)->flags), [flag] "i"(BB_V8_FROM_HERE)
        : "cc"
        : set);
    return false;
set:
    BB_COLD_LABEL
    return true;
}

BB_INLINE bool bb_asm_v8_is_to_here(uintptr_t header_offset, const struct bb_object *value) {
    __asm__ goto(
        "testb %[flag], %[flags]\n\t"
        "jz %l[clear]"
        :
        : [flags] "m"(bb_v8_page_of(header_offset, value)->flags), [flag] "i"(BB_V8_TO_HERE)
        : "cc"
        : clear);
    return true;
clear:
    return false;
}

#endif
