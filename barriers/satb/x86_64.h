/* The pointer queue's fast path, as SATB, dirty-card and logging barriers use it. */
#ifndef BB_BARRIERS_SATB_X86_64_H
#define BB_BARRIERS_SATB_X86_64_H

#include <barrierbench/arch.h>

/* Against a register. Zen does not fuse a branch with a compare that has both an immediate and a
 * displacement, and an address in rbp or r13 always has a displacement. */
BB_INLINE bool bb_asm_queue_is_active(const struct bb_queue *queue) {
    __asm__ goto("cmpb %b[zero], %[active]\n\t"
                 "jne %l[marking]"
                 :
                 : [active] "m"(queue->active), [zero] "r"(0)
                 : "cc"
                 : marking);
    return false;
marking:
    BB_COLD_LABEL
    return true;
}

BB_INLINE bool bb_asm_is_below_limit(const void *address, const uintptr_t *limit) {
    __asm__ goto("cmp %[limit], %[address]\n\t"
                 "jb %l[below]"
                 :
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
    __asm__ volatile("mov %[cursor], %[index]\n\t"
                     "mov %[entries], %[buffer]\n\t"
                     "mov %[entry], (%[buffer], %[cursor])"
                     : [buffer] "=&r"(buffer), [index] "=m"(queue->index_bytes)
                     : [cursor] "r"(index_bytes), [entries] "m"(queue->entries), [entry] "r"(entry)
                     : "memory");
}

/* Stores the entry either way, and steps the index only if it is not null. */
BB_INLINE bool bb_asm_queue_try_push_unless_null(struct bb_queue *queue, void *entry) {
    size_t cursor;
    size_t lower;
    void **buffer;
    __asm__ volatile goto("mov %[index], %[cursor]\n\t"
                          "mov %[cursor], %[lower]\n\t"
                          "sub $8, %[lower]\n\t"
                          "jb %l[full]\n\t"
                          "mov %[entries], %[buffer]\n\t"
                          "mov %[entry], (%[buffer], %[lower])\n\t"
                          "test %[entry], %[entry]\n\t"
                          "cmovnz %[lower], %[cursor]\n\t"
                          "mov %[cursor], %[index]"
                          : [cursor] "=&r"(cursor), [lower] "=&r"(lower), [buffer] "=&r"(buffer),
                            [index] "+m"(queue->index_bytes)
                          : [entries] "m"(queue->entries), [entry] "r"(entry)
                          : "cc", "memory"
                          : full);
    return true;
full:
    BB_COLD_LABEL
    return false;
}

#endif
