/* Loading, storing and testing a reference. */
#ifndef BB_BARRIERS_ARCH_X86_64_SLOT_H
#define BB_BARRIERS_ARCH_X86_64_SLOT_H

#include "barriers/heap/object.h"

BB_INLINE struct bb_object *bb_asm_load(struct bb_slot *slot, bool narrow) {
    struct bb_object *object;
    if (narrow) {
        __asm__ volatile("movl %[slot], %k[object]\n\t"
                         "shl %[shift], %[object]"
                         : [object] "=r"(object)
                         : [slot] "m"(*(uint32_t *)slot), [shift] "i"(BB_NARROW_SHIFT)
                         : "cc");
    } else {
        __asm__ volatile("movq %[slot], %[object]"
                         : [object] "=r"(object)
                         : [slot] "m"(*(uint64_t *)slot));
    }
    return object;
}

BB_INLINE void bb_asm_store_bits(struct bb_slot *slot, uint64_t bits, bool narrow) {
    if (narrow) {
        __asm__ volatile("movl %[bits], %[slot]"
                         : [slot] "=m"(*(uint32_t *)slot)
                         : [bits] "r"((uint32_t)bits));
    } else {
        __asm__ volatile("movq %[bits], %[slot]"
                         : [slot] "=m"(*(uint64_t *)slot)
                         : [bits] "r"(bits));
    }
}

BB_INLINE bool bb_asm_is_null(const struct bb_object *object) {
    __asm__ goto("test %[object], %[object]\n\t"
                 "jz %l[null]"
                 :
                 : [object] "r"(object)
                 : "cc"
                 : null);
    return false;
null:
    return true;
}

#endif
