/* The steps of Go's barrier. */
#ifndef BB_BARRIERS_GO_AARCH64_H
#define BB_BARRIERS_GO_AARCH64_H

#include "barriers/go/buffer.h"
#include <barrierbench/arch.h>

/* As Go's compiler lays it out: the logging is in line, and a clear flag jumps over it. */
BB_INLINE bool bb_asm_go_is_enabled(const uint32_t *flag) {
    uint32_t value;
    __asm__ volatile goto("ldr %w[value], %[flag]\n\t"
                          "cbz %w[value], %l[disabled]"
                          : [value] "=r"(value)
                          : [flag] "m"(*flag)
                          :
                          : disabled);
    return true;
disabled:
    return false;
}

/* Steps `next` over two entries, unless they would pass the end. */
BB_INLINE bool bb_asm_go_try_reserve(struct bb_go_buffer *buffer, void ***pair) {
    void **after;
    void **limit;
    __asm__ volatile goto("ldr %[after], %[next]\n\t"
                          "ldr %[limit], %[end]\n\t"
                          "add %[after], %[after], #16\n\t"
                          "cmp %[after], %[limit]\n\t"
                          "b.hi %l[full]"
                          : [after] "=&r"(after), [limit] "=&r"(limit)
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
