/* The pointer queue's fast path, as SATB, dirty-card and logging barriers use it. */
#ifndef BB_BARRIERS_SATB_AARCH64_H
#define BB_BARRIERS_SATB_AARCH64_H

#include <barrierbench/arch.h>

BB_INLINE bool bb_asm_queue_is_active(const struct bb_queue *queue) {
    uint32_t flag;
    __asm__ volatile goto("ldrb %w[flag], %[active]\n\t"
                          "cbnz %w[flag], %l[marking]"
                          : [flag] "=r"(flag)
                          : [active] "m"(queue->active)
                          :
                          : marking);
    return false;
marking:
    BB_COLD_LABEL
    return true;
}

/* Stores the entry either way, and steps the index only if it is not null. */
BB_INLINE bool bb_asm_queue_try_push_unless_null(struct bb_queue *queue, void *entry) {
    size_t cursor;
    size_t lower;
    void **buffer;
    __asm__ volatile goto("ldr %[cursor], %[index]\n\t"
                          "cbz %[cursor], %l[full]\n\t"
                          "sub %[lower], %[cursor], #8\n\t"
                          "ldr %[buffer], %[entries]\n\t"
                          "str %[entry], [%[buffer], %[lower]]\n\t"
                          "cmp %[entry], #0\n\t"
                          "csel %[cursor], %[lower], %[cursor], ne\n\t"
                          "str %[cursor], %[index]"
                          : [cursor] "=&r"(cursor), [lower] "=&r"(lower), [buffer] "=&r"(buffer),
                            [index] "+o"(queue->index_bytes)
                          : [entries] "m"(queue->entries), [entry] "r"(entry)
                          : "cc", "memory"
                          : full);
    return true;
full:
    BB_COLD_LABEL
    return false;
}

#endif
