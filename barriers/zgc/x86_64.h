/* The steps of ZGC's store and load barriers. */
#ifndef BB_BARRIERS_ZGC_X86_64_H
#define BB_BARRIERS_ZGC_X86_64_H

#include "barriers/zgc/zgc_buffer.h"
#include <barrierbench/arch.h>

BB_INLINE bool bb_asm_zgc_is_store_bad(struct bb_slot *slot, uint64_t store_bad) {
    __asm__ goto("test %k[store_bad], %[slot]\n\t"
                 "jnz %l[bad]"
                 :
                 : [slot] "m"(*(uint64_t *)slot), [store_bad] "r"(store_bad)
                 : "cc"
                 : bad);
    return false;
bad:
    BB_COLD_LABEL
    return true;
}

BB_INLINE bool bb_asm_zgc_has_colour(struct bb_slot *slot, uint64_t colour) {
    __asm__ goto("cmp %w[colour], %[slot]\n\t"
                 "jne %l[other]"
                 :
                 : [slot] "m"(*(uint64_t *)slot), [colour] "r"(colour)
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
        "mov %c[index](%[buffer]), %[cursor]\n\t"
        "test %[cursor], %[cursor]\n\t"
        "jz %l[full]\n\t"
        "sub $16, %[cursor]\n\t"
        "mov %[cursor], %c[index](%[buffer])\n\t"
        "mov %[slot], (%[buffer], %[cursor])\n\t"
        "mov (%[slot]), %[old]\n\t"
        "mov %[old], 8(%[buffer], %[cursor])"
        : [cursor] "=&r"(cursor), [old] "=&r"(old), "+m"(*buffer)
        : [buffer] "r"(buffer), [slot] "r"(slot),
          "m"(*(uint64_t *)slot), [index] "i"(offsetof(struct bb_zgc_buffer, index_bytes))
        : "cc"
        : full);
    return true;
full:
    BB_COLD_LABEL
    return false;
}

BB_INLINE void bb_asm_zgc_store(struct bb_slot *slot, struct bb_object *value,
                                uint64_t store_good) {
    uint64_t bits = (uintptr_t)value;
    __asm__ volatile("shl %[shift], %[bits]\n\t"
                     "or %[store_good], %[bits]\n\t"
                     "mov %[bits], %[slot]"
                     : [bits] "+&r"(bits), [slot] "=m"(*(uint64_t *)slot)
                     : [store_good] "r"(store_good), [shift] "i"(BB_ZGC_COLOUR_BITS)
                     : "cc");
}

/* For a stub. Given the address itself, GCC would compute it on the fast path. */
BB_INLINE struct bb_slot *bb_asm_zgc_late_address(struct bb_slot *slot) {
    struct bb_slot *address;
    __asm__ volatile("lea %[slot], %[address]"
                     : [address] "=r"(address)
                     : [slot] "m"(*(uint64_t *)slot));
    return address;
}

/* `ja` is taken if the last bit shifted out is clear and what is left is not null. */
BB_INLINE bool bb_asm_zgc_try_load(struct bb_slot *slot, struct bb_object **object) {
    uint64_t bits;
    __asm__ volatile goto("mov %[slot], %[bits]\n\t"
                          "shr %[shift], %[bits]\n\t"
                          "ja %l[stale]"
                          : [bits] "=r"(bits)
                          : [slot] "m"(*(uint64_t *)slot), [shift] "i"(BB_ZGC_COLOUR_BITS)
                          : "cc"
                          : stale);
    *object = (struct bb_object *)bits;
    return true;
stale:
    BB_COLD_LABEL
    return false;
}

#endif
