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

BB_INLINE bool bb_asm_is_below_limit(const void *address, const uintptr_t *limit) {
    uintptr_t loaded;
    __asm__ volatile goto("ldr %[loaded], %[limit]\n\t"
                          "cmp %[address], %[loaded]\n\t"
                          "b.lo %l[below]"
                          : [loaded] "=&r"(loaded)
                          : [address] "r"(address), [limit] "m"(*limit)
                          : "cc"
                          : below);
    return false;
below:
    BB_COLD_LABEL
    return true;
}

/* The caller has the new index in a register. */
BB_INLINE void bb_asm_queue_push_at(struct bb_queue *queue, size_t index_bytes, void *entry) {
    void **buffer;
    __asm__ volatile("str %[cursor], %[index]\n\t"
                     "ldr %[buffer], %[entries]\n\t"
                     "str %[entry], [%[buffer], %[cursor]]"
                     : [buffer] "=&r"(buffer), [index] "=m"(queue->index_bytes)
                     : [cursor] "r"(index_bytes), [entries] "m"(queue->entries), [entry] "r"(entry)
                     : "memory");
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
