/* The steps of .NET's helper. Each filter falls through to a return, and branches to go on. */
#ifndef BB_BARRIERS_DOTNET_X86_64_H
#define BB_BARRIERS_DOTNET_X86_64_H

#include "barriers/dotnet/tables.h"
#include <barrierbench/arch.h>

BB_INLINE void bb_asm_dotnet_store(struct bb_slot *slot, struct bb_object *value) {
    __asm__ volatile("mov %[value], %[slot]"
                     : [slot] "=m"(*(uint64_t *)slot)
                     : [value] "r"(value)
                     : "memory");
}

BB_INLINE void bb_asm_dotnet_watch(uint8_t *page) {
    __asm__ volatile("cmpb $0, (%[page])\n\t"
                     "jne 1f\n\t"
                     "movb %[dirty], (%[page])\n"
                     "1:"
                     : "+m"(*page)
                     : [page] "r"(page), [dirty] "i"(BB_DOTNET_DIRTY)
                     : "cc", "memory");
}

BB_INLINE bool bb_asm_dotnet_is_younger(const struct bb_constants *constants, struct bb_slot *slot,
                                        struct bb_object *value) {
    const uint8_t *generations = (uint8_t *)constants->table_bases[BB_DOTNET_GENERATIONS];
    const uint8_t *of_slot = &generations[(uintptr_t)slot >> BB_DOTNET_REGION_SHIFT];
    uint8_t generation;
    __asm__ goto("cmpb $0, %[of_slot]\n\t"
                 "jne %l[not_youngest]"
                 :
                 : [of_slot] "m"(*of_slot)
                 : "cc"
                 : not_youngest);
    return false;
not_youngest:
    __asm__ goto("cmp %[lowest], %[value]\n\t"
                 "jae %l[not_below]"
                 :
                 : [lowest] "m"(constants->own[BB_DOTNET_LOWEST]), [value] "r"(value)
                 : "cc"
                 : not_below);
    return false;
not_below:
    __asm__ goto("cmp %[end], %[value]\n\t"
                 "jb %l[inside]"
                 :
                 : [end] "m"(constants->own[BB_DOTNET_END]), [value] "r"(value)
                 : "cc"
                 : inside);
    return false;
inside:
    __asm__ volatile goto(
        "mov %[of_value], %[generation]\n\t"
        "cmp %[of_slot], %[generation]\n\t"
        "jb %l[younger]"
        : [generation] "=&q"(generation)
        : [of_value] "m"(generations[(uintptr_t)value >> BB_DOTNET_REGION_SHIFT]), [of_slot] "m"(
                                                                                       *of_slot)
        : "cc"
        : younger);
    return false;
younger:
    return true;
}

/* Each of the last two is true if it changed the byte. */

BB_INLINE bool bb_asm_dotnet_set_bit(uint8_t *byte, uint8_t mask) {
    __asm__ goto("test %[mask], %[byte]\n\t"
                 "jz %l[clear]"
                 :
                 : [byte] "m"(*byte), [mask] "q"(mask)
                 : "cc"
                 : clear);
    return false;
clear:
    BB_COLD_LABEL
    __asm__ volatile("lock orb %[mask], %[byte]"
                     : [byte] "+m"(*byte)
                     : [mask] "q"(mask)
                     : "cc", "memory");
    return true;
}

BB_INLINE bool bb_asm_dotnet_set_byte(uint8_t *byte) {
    __asm__ goto("cmpb %[dirty], %[byte]\n\t"
                 "jne %l[clean]"
                 :
                 : [byte] "m"(*byte), [dirty] "i"(BB_DOTNET_DIRTY)
                 : "cc"
                 : clean);
    return false;
clean:
    BB_COLD_LABEL
    __asm__ volatile("movb %[dirty], %[byte]"
                     : [byte] "=m"(*byte)
                     : [dirty] "i"(BB_DOTNET_DIRTY)
                     : "memory");
    return true;
}

#endif
