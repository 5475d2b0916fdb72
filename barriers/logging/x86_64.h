/* The tests of the logging barriers, and ZGC's buffer. */
#ifndef BB_BARRIERS_LOGGING_X86_64_H
#define BB_BARRIERS_LOGGING_X86_64_H

#include <barrierbench/arch.h>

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

/* Bit (address >> 3) & 7 of the byte at base + (address >> 6). The load comes first, which is
 * faster on Zen 5. C finds the bit, so that stores to one object share it. */
BB_INLINE bool bb_asm_is_unlogged(uintptr_t base, const void *address) {
    uint32_t byte;
    __asm__ volatile("movzbl (%[base], %[index]), %[byte]"
                     : [byte] "=r"(byte)
                     : [base] "r"(base), [index] "r"((uintptr_t)address >> 6)
                     : "memory");
    __asm__ goto("bt %[bit], %[byte]\n\t"
                 "jc %l[unlogged]"
                 :
                 : [byte] "r"(byte), [bit] "r"((uint32_t)(uintptr_t)address >> 3 & 7)
                 : "cc"
                 : unlogged);
    return false;
unlogged:
    BB_COLD_LABEL
    return true;
}

#endif
