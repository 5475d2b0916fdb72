#include "barriers/barrier.h"

static enum bb_variant variant_for(const struct bb_barrier *barrier, struct bb_mode mode) {
    if (mode.counting) {
        return mode.narrow ? BB_VARIANT_COUNTING_NARROW : BB_VARIANT_COUNTING;
    }
    if (mode.narrow) {
        return mode.assembly ? BB_VARIANT_ASM_NARROW : BB_VARIANT_C_NARROW;
    }
    if ((barrier->traits & BB_USES_ATOMICS) && bb_cpu_has_lse()) {
        return mode.assembly ? BB_VARIANT_ASM_LSE : BB_VARIANT_C_LSE;
    }
    return mode.assembly ? BB_VARIANT_ASM : BB_VARIANT_C;
}

const struct bb_kernel *bb_barrier_kernel(const struct bb_barrier *barrier, struct bb_mode mode,
                                          enum bb_loop loop) {
    const struct bb_kernel *kernel = &barrier->kernels[variant_for(barrier, mode)][loop];
    return kernel->run ? kernel : NULL;
}

bool bb_barrier_has_collector(const struct bb_barrier *barrier) {
    for (size_t index = 0; index < BB_COLLECTOR_LIMIT; index++) {
        if (barrier->collectors[index] && barrier->collectors[index]->end_epoch) {
            return true;
        }
    }
    return false;
}

BB_INLINE void copy_slots(struct bb_slot *to, struct bb_slot *from, size_t count, bool narrow) {
#pragma GCC unroll 4
    for (size_t index = 0; index < count; index++) {
        bb_slot_store_bits(bb_slot_after(to, index, narrow),
                           bb_slot_load_bits(bb_slot_after(from, index, narrow), narrow), narrow);
    }
}

void bb_copy_slots(struct bb_slot *to, struct bb_slot *from, size_t count, bool narrow) {
    if (narrow) {
        copy_slots(to, from, count, true);
    } else {
        copy_slots(to, from, count, false);
    }
}
