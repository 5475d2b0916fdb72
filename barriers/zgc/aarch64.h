/* The steps of ZGC's store and load barriers. */
#ifndef BB_BARRIERS_ZGC_AARCH64_H
#define BB_BARRIERS_ZGC_AARCH64_H

#include "barriers/zgc/zgc_buffer.h"
#include <barrierbench/arch.h>

BB_INLINE bool bb_asm_zgc_is_store_bad(struct bb_slot *slot, uint64_t store_bad) {
    uint64_t old;
    __asm__ volatile goto("ldr %[old], %[slot]\n\t"
                          "tst %[old], %[store_bad]\n\t"
                          "b.ne %l[bad]"
                          : [old] "=&r"(old)
                          : [slot] "m"(*(uint64_t *)slot), [store_bad] "r"(store_bad)
                          : "cc"
                          : bad);
    return false;
bad:
    BB_COLD_LABEL
    return true;
}

BB_INLINE bool bb_asm_zgc_has_colour(struct bb_slot *slot, uint64_t colour) {
    uint32_t old;
    __asm__ volatile goto("ldrh %w[old], %[slot]\n\t"
                          "cmp %w[old], %w[colour]\n\t"
                          "b.ne %l[other]"
                          : [old] "=&r"(old)
                          : [slot] "Q"(*(uint64_t *)slot), [colour] "r"(colour)
                          : "cc"
                          : other);
    return true;
other:
    BB_COLD_LABEL
    return false;
}

BB_INLINE bool bb_asm_zgc_try_record(struct bb_zgc_buffer *buffer, struct bb_slot *slot) {
    size_t cursor;
    uint64_t old;
    __asm__ volatile goto(
        "ldr %[cursor], [%[buffer], %[index]]\n\t"
        "cbz %[cursor], %l[full]\n\t"
        "sub %[cursor], %[cursor], #16\n\t"
        "str %[cursor], [%[buffer], %[index]]\n\t"
        "add %[cursor], %[buffer], %[cursor]\n\t"
        "str %[slot], [%[cursor]]\n\t"
        "ldr %[old], [%[slot]]\n\t"
        "str %[old], [%[cursor], #8]"
        : [cursor] "=&r"(cursor), [old] "=&r"(old), "+m"(*buffer)
        : [buffer] "r"(buffer), [slot] "r"(slot),
          "m"(*(uint64_t *)slot), [index] "i"(offsetof(struct bb_zgc_buffer, index_bytes))
        :
        : full);
    return true;
full:
    BB_COLD_LABEL
    return false;
}

BB_INLINE void bb_asm_zgc_store(struct bb_slot *slot, struct bb_object *value,
                                uint64_t store_good) {
    uint64_t bits;
    __asm__ volatile(
        "orr %[bits], %[store_good], %[value], lsl %[shift]\n\t"
        "str %[bits], %[slot]"
        : [bits] "=&r"(bits), [slot] "=m"(*(uint64_t *)slot)
        : [value] "r"(value), [store_good] "r"(store_good), [shift] "i"(BB_ZGC_COLOUR_BITS));
}

/* Only x86-64 has a form that keeps the sum off the fast path. */
BB_INLINE struct bb_slot *bb_asm_zgc_late_address(struct bb_slot *slot) {
    return slot;
}

BB_INLINE bool bb_asm_zgc_try_load(struct bb_slot *slot, struct bb_object **object) {
    uint64_t bits;
    __asm__ volatile goto("ldr %[bits], %[slot]\n\t"
                          "tbnz %[bits], %[bit], %l[stale]\n\t"
                          "lsr %[bits], %[bits], %[shift]"
                          : [bits] "=r"(bits)
                          : [slot] "m"(*(uint64_t *)slot), [shift] "i"(BB_ZGC_COLOUR_BITS),
                            [bit] "i"(__builtin_ctz(BB_ZGC_REMAPPED_STALE))
                          :
                          : stale);
    *object = (struct bb_object *)bits;
    return true;
stale:
    BB_COLD_LABEL
    return false;
}

#endif
