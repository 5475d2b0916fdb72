/* The steps of Go's barrier. */
#ifndef BB_BARRIERS_GO_X86_64_H
#define BB_BARRIERS_GO_X86_64_H

#include "barriers/go/buffer.h"
#include <barrierbench/arch.h>

/* As Go's compiler lays it out: the logging is in line, and a clear flag jumps over it. */
BB_INLINE bool bb_asm_go_is_enabled(const uint32_t *flag) {
    __asm__ goto("cmpl $0, %[flag]\n\t"
                 "je %l[disabled]"
                 :
                 : [flag] "m"(*flag)
                 : "cc"
                 : disabled);
    return true;
disabled:
    return false;
}

/* Steps `next` over two entries, unless they would pass the end. */
BB_INLINE bool bb_asm_go_try_reserve(struct bb_go_buffer *buffer, void ***pair) {
    void **after;
    __asm__ volatile goto("mov %[next], %[after]\n\t"
                          "add $16, %[after]\n\t"
                          "cmp %[end], %[after]\n\t"
                          "ja %l[full]"
                          : [after] "=&r"(after)
                          : [next] "m"(buffer->next), [end] "m"(buffer->end)
                          : "cc"
                          : full);
    buffer->next = after;
    *pair = after - 2;
    return true;
full:
    BB_COLD_LABEL
    return false;
}

#endif
