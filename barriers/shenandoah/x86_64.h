/* The tests of Shenandoah's barriers. */
#ifndef BB_BARRIERS_SHENANDOAH_X86_64_H
#define BB_BARRIERS_SHENANDOAH_X86_64_H

#include "barriers/shenandoah/gc_state.h"
#include <barrierbench/arch.h>

BB_INLINE bool bb_asm_shenandoah_is_in(const uint8_t *gc_state, enum bb_shenandoah_state state) {
    __asm__ goto("testb %[state], %[gc_state]\n\t"
                 "jnz %l[set]"
                 :
                 : [gc_state] "m"(*gc_state), [state] "iq"((uint8_t)state)
                 : "cc"
                 : set);
    return false;
set:
    BB_COLD_LABEL
    return true;
}

BB_INLINE bool bb_asm_is_in_collection_set(const uint8_t *set, const struct bb_object *object) {
    __asm__ goto("cmpb $0, %[entry]\n\t"
                 "je %l[outside]"
                 :
                 : [entry] "m"(set[(uintptr_t)object >> BB_COLLECTION_SET_SHIFT])
                 : "cc"
                 : outside);
    return true;
outside:
    return false;
}

#endif
