/* Loading, storing and testing a reference. */
#ifndef BB_BARRIERS_ARCH_X86_64_SLOT_H
#define BB_BARRIERS_ARCH_X86_64_SLOT_H

#include "barriers/heap/object.h"

/* These two are left to the compiler, which makes each one move. Given the same memory operand in
 * two asm statements, GCC would first compute its address into a register. */

BB_INLINE struct bb_object *bb_asm_load(struct bb_slot *slot, bool narrow) {
    return bb_decode(bb_slot_load_bits(slot, narrow), narrow);
}

BB_INLINE void bb_asm_store_bits(struct bb_slot *slot, uint64_t bits, bool narrow) {
    bb_slot_store_bits(slot, bits, narrow);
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
