/* The tests of the logging barriers, and ZGC's buffer. */
#ifndef BB_BARRIERS_LOGGING_AARCH64_H
#define BB_BARRIERS_LOGGING_AARCH64_H

#include <barrierbench/arch.h>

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

#endif
