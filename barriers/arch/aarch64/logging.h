/* The tests of the logging barriers, and ZGC's buffer. */
#ifndef BB_BARRIERS_ARCH_AARCH64_LOGGING_H
#define BB_BARRIERS_ARCH_AARCH64_LOGGING_H

#include "barriers/arch/arch.h"
#include "barriers/logging/zgc_buffer.h"

/* True for an old slot and a young value. Null counts as old. */
BB_INLINE bool bb_asm_crosses_boundary(uintptr_t young_base, struct bb_slot *slot,
                                       struct bb_object *value) {
    __asm__ goto("cmp %[slot], %[young_base]\n\t"
                 "b.hs 1f\n\t"
                 "cmp %[value], %[young_base]\n\t"
                 "b.hs %l[crosses]\n"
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

/* Bit (address >> 3) & 7 of the byte at base + (address >> 6). */
BB_INLINE bool bb_asm_is_unlogged(uintptr_t base, const void *address) {
    uintptr_t byte;
    uintptr_t bit;
    __asm__ volatile goto("lsr %[byte], %[address], #6\n\t"
                          "ldrb %w[byte], [%[base], %[byte]]\n\t"
                          "ubfx %[bit], %[address], #3, #3\n\t"
                          "lsr %w[byte], %w[byte], %w[bit]\n\t"
                          "tbnz %w[byte], #0, %l[unlogged]"
                          : [byte] "=&r"(byte), [bit] "=&r"(bit)
                          : [base] "r"(base), [address] "r"(address)
                          : "memory"
                          : unlogged);
    return false;
unlogged:
    BB_COLD_LABEL
    return true;
}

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

#endif
