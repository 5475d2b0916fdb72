/* The steps of .NET's helper. Each filter branches to the one return, and the bounds come first. */
#ifndef BB_BARRIERS_DOTNET_AARCH64_H
#define BB_BARRIERS_DOTNET_AARCH64_H

#include "barriers/dotnet/tables.h"
#include <barrierbench/arch.h>

BB_INLINE void bb_asm_dotnet_store(struct bb_slot *slot, struct bb_object *value) {
    __asm__ volatile("stlr %[value], %[slot]"
                     : [slot] "=Q"(*(uint64_t *)slot)
                     : [value] "r"(value)
                     : "memory");
}

BB_INLINE void bb_asm_dotnet_watch(uint8_t *page) {
    uint32_t byte;
    __asm__ volatile("ldrb %w[byte], %[page]\n\t"
                     "cbnz %w[byte], 1f\n\t"
                     "mov %w[byte], %[dirty]\n\t"
                     "strb %w[byte], %[page]\n"
                     "1:"
                     : [byte] "=&r"(byte), [page] "+Q"(*page)
                     : [dirty] "i"(BB_DOTNET_DIRTY)
                     : "memory");
}

BB_INLINE bool bb_asm_dotnet_is_younger(const struct bb_constants *constants, struct bb_slot *slot,
                                        struct bb_object *value) {
    uintptr_t of_slot;
    uintptr_t of_value;
    __asm__ goto("cmp %[value], %[lowest]\n\t"
                 "ccmp %[value], %[end], #2, hs\n\t"
                 "b.hs %l[filtered]"
                 :
                 : [value] "r"(value), [lowest] "r"(constants->own[BB_DOTNET_LOWEST]),
                   [end] "r"(constants->own[BB_DOTNET_END])
                 : "cc"
                 : filtered);
    __asm__ volatile goto("lsr %[of_slot], %[slot], %[shift]\n\t"
                          "ldrb %w[of_slot], [%[generations], %[of_slot]]\n\t"
                          "cbz %w[of_slot], %l[filtered]\n\t"
                          "lsr %[of_value], %[value], %[shift]\n\t"
                          "ldrb %w[of_value], [%[generations], %[of_value]]\n\t"
                          "cmp %w[of_value], %w[of_slot]\n\t"
                          "b.hs %l[filtered]"
                          : [of_slot] "=&r"(of_slot), [of_value] "=&r"(of_value)
                          : [slot] "r"(slot), [value] "r"(value),
                            [generations] "r"(constants->table_bases[BB_DOTNET_GENERATIONS]),
                            [shift] "i"(BB_DOTNET_REGION_SHIFT)
                          : "cc", "memory"
                          : filtered);
    return true;
filtered:
    return false;
}

/* Each of the last two is true if it changed the byte. */

/* The original needs LSE for this form. The compiler's atomic runs without it too. */
BB_INLINE bool bb_asm_dotnet_set_bit(uint8_t *byte, uint8_t mask) {
    uint32_t bits;
    __asm__ volatile goto("ldrb %w[bits], %[byte]\n\t"
                          "tst %w[bits], %w[mask]\n\t"
                          "b.ne %l[set]"
                          : [bits] "=&r"(bits)
                          : [byte] "m"(*byte), [mask] "r"((uint32_t)mask)
                          : "cc"
                          : set);
    __atomic_fetch_or(byte, mask, __ATOMIC_RELAXED);
    return true;
set:
    return false;
}

BB_INLINE bool bb_asm_dotnet_set_byte(uint8_t *byte) {
    uint32_t bits;
    __asm__ volatile goto("ldrb %w[bits], %[byte]\n\t"
                          "cmp %w[bits], %[dirty]\n\t"
                          "b.eq %l[set]"
                          : [bits] "=&r"(bits)
                          : [byte] "m"(*byte), [dirty] "i"(BB_DOTNET_DIRTY)
                          : "cc"
                          : set);
    __asm__ volatile("strb %w[dirty], %[byte]"
                     : [byte] "=m"(*byte)
                     : [dirty] "r"(BB_DOTNET_DIRTY)
                     : "memory");
    return true;
set:
    return false;
}

#endif
