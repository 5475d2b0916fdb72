/* What the loops and the runtime need to know of x86-64. */
#ifndef BB_BARRIERS_ARCH_X86_64_CPU_H
#define BB_BARRIERS_ARCH_X86_64_CPU_H

#include "barriers/geometry.h"

#define BB_ARCH_NAME "x86_64"
#define BB_ARCH_HAS_LSE 0
/* The plain load and store are the compiler's in the assembly kernels too. */
#define BB_ARCH_BASELINES_ARE_EQUAL 1
#define BB_TARGET_LSE

BB_INLINE bool bb_cpu_has_lse(void) {
    return false;
}

BB_INLINE void bb_cpu_relax(void) {
    __asm__ volatile("pause");
}

/* `cursor`, or `begin` if it has reached `end`, without a branch. */
BB_INLINE char *bb_cpu_wrap(char *cursor, const char *end, const char *begin) {
    __asm__("cmp %[end], %[cursor]\n\t"
            "cmove %[begin], %[cursor]"
            : [cursor] "+r"(cursor)
            : [end] "r"(end), [begin] "r"(begin)
            : "cc");
    return cursor;
}

/* The immediate is the last byte of `shr $n, reg`. */
BB_INLINE uint32_t bb_cpu_with_shift(uint32_t tail, unsigned shift) {
    return (tail & 0x00ffffffU) | shift << 24;
}

#define BB_ASM_CARD_SHIFT(operand) \
    "shr $" BB_QUOTE(BB_DEFAULT_CARD_SHIFT) ", " operand "\n" BB_RECORD_SHIFT(BB_CARD_SHIFT_SITE)
#define BB_ASM_REGION_SHIFT(operand)                       \
    "shr $" BB_QUOTE(BB_DEFAULT_REGION_SHIFT) ", " operand \
                                              "\n" BB_RECORD_SHIFT(BB_REGION_SHIFT_SITE)

/* The patchable shifts. The C barriers use these too; they are their only assembly. */

BB_INLINE uintptr_t bb_shift_to_card(uintptr_t address) {
    __asm__(BB_ASM_CARD_SHIFT("%0") : "+r"(address) : : "cc");
    return address;
}

BB_INLINE bool bb_differ_in_region(uintptr_t left, uintptr_t right) {
    uintptr_t difference = left ^ right;
    bool differ;
    __asm__(BB_ASM_REGION_SHIFT("%0") : "+r"(difference), "=@ccnz"(differ));
    return differ;
}

#endif
