/* The tests of Shenandoah's barriers. */
#ifndef BB_BARRIERS_SHENANDOAH_AARCH64_H
#define BB_BARRIERS_SHENANDOAH_AARCH64_H

#include "barriers/shenandoah/gc_state.h"
#include <barrierbench/arch.h>

BB_INLINE bool bb_asm_shenandoah_is_in(const uint8_t *gc_state, enum bb_shenandoah_state state) {
    uint32_t bits;
    __asm__ volatile goto("ldrb %w[bits], %[gc_state]\n\t"
                          "tbnz %w[bits], %[bit], %l[set]"
                          : [bits] "=r"(bits)
                          : [gc_state] "m"(*gc_state), [bit] "i"(__builtin_ctz(state))
                          :
                          : set);
    return false;
set:
    BB_COLD_LABEL
    return true;
}

BB_INLINE bool bb_asm_is_in_collection_set(const uint8_t *set, const struct bb_object *object) {
    uint32_t value;
    __asm__ volatile goto("ldrb %w[value], %[entry]\n\t"
                          "cbz %w[value], %l[outside]"
                          : [value] "=r"(value)
                          : [entry] "m"(set[(uintptr_t)object >> BB_COLLECTION_SET_SHIFT])
                          :
                          : outside);
    return true;
outside:
    return false;
}

#endif
