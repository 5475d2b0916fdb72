/* The tests of the logging barriers, and ZGC's buffer. */
#ifndef BB_BARRIERS_ARCH_X86_64_LOGGING_H
#define BB_BARRIERS_ARCH_X86_64_LOGGING_H

#include "barriers/arch/arch.h"
#include "barriers/logging/zgc_buffer.h"

/* True for an old slot and a young value. Null counts as old. */
BB_INLINE bool bb_asm_crosses_boundary(uintptr_t young_base, struct bb_slot *slot,
                                       struct bb_object *value) {
    __asm__ goto("cmp %[young_base], %[slot]\n\t"
                 "jae 1f\n\t"
                 "cmp %[young_base], %[value]\n\t"
                 "jae %l[crosses]\n"
                 "1:"
                 :
                 : [young_base] "r"(young_base), [slot] "r"(slot), [value] "r"(value)
                 : "cc"
                 : crosses);
    return false;
crosses:
    BB_COLD_LABEL
    return true;
}

/* Bit (address >> 3) & 7 of the byte at base + (address >> 6). C finds the bit, so that
 * stores to one object share it. */
BB_INLINE bool bb_asm_is_unlogged(uintptr_t base, const void *address) {
    uintptr_t index = (uintptr_t)address >> 6;
    uint32_t bit = (uint32_t)(uintptr_t)address >> 3 & 7;
    uint32_t byte;
    __asm__ volatile goto("movzbl (%[base], %[index]), %[byte]\n\t"
                          "bt %[bit], %[byte]\n\t"
                          "jc %l[unlogged]"
                          : [byte] "=&r"(byte)
                          : [base] "r"(base), [index] "r"(index), [bit] "r"(bit)
                          : "cc", "memory"
                          : unlogged);
    return false;
unlogged:
    BB_COLD_LABEL
    return true;
}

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

#endif
