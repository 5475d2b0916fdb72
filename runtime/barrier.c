#include "runtime/barrier.h"

#include <barrierbench/arch.h>

static enum bb_build_kind build_for(const struct bb_barrier *barrier, struct bb_mode mode,
                                    enum bb_loop loop) {
    if (mode.counting) {
        return BB_BUILD_COUNTING;
    }
    if (BB_HAS_ATOMICS(barrier->traits, loop) && bb_cpu_has_lse()) {
        return mode.assembly ? BB_BUILD_ASM_LSE : BB_BUILD_C_LSE;
    }
    return mode.assembly ? BB_BUILD_ASM : BB_BUILD_C;
}

const struct bb_kernel *bb_barrier_kernel(const struct bb_barrier *barrier, struct bb_mode mode,
                                          enum bb_loop loop) {
    enum bb_form wide_form =
        mode.trial && (barrier->traits & BB_BUFFERS_CANDIDATES) ? BB_FORM_TRIAL : BB_FORM_WIDE;
    const struct bb_kernel *kernel =
        &barrier->kernels[build_for(barrier, mode, loop)][mode.narrow ? BB_FORM_NARROW : wide_form]
                         [loop];
    return kernel->run ? kernel : NULL;
}

bool bb_barrier_makes_promise(const struct bb_barrier *barrier) {
    return barrier->counting ||
           (barrier->traits & (BB_KEEPS_SNAPSHOT | BB_UPDATES_INCREMENTALLY | BB_KEEPS_TO_SPACE |
                               BB_FINDS_OLD_TO_YOUNG | BB_FINDS_CROSS_REGION));
}

struct bb_settings bb_barrier_settings(const struct bb_barrier *barrier,
                                       struct bb_settings settings) {
    settings.three_generations |= (barrier->traits & BB_HAS_THREE_GENERATIONS) != 0;
    settings.region_shift = barrier->region_shift ? barrier->region_shift : settings.region_shift;
    const struct bb_fast_paths *paths = barrier->paths; /* a planted barrier has none */
    settings.locks_atomics |= !paths || !paths->compare_and_set || !paths->exchange;
    settings.splits_overlaps |= !paths || !paths->copy_overlapping;
    return settings;
}

bool bb_barrier_has_collector(const struct bb_barrier *barrier) {
    return barrier->collectors[0];
}

bool bb_barrier_can_be_concurrent(const struct bb_barrier *barrier) {
    for (size_t index = 0; index < BB_COLLECTOR_LIMIT; index++) {
        if (barrier->collectors[index] && barrier->collectors[index]->work) {
            return true;
        }
    }
    return false;
}

bool bb_barrier_is_concurrent(const struct bb_barrier *barrier) {
    for (size_t index = 0; index < BB_COLLECTOR_LIMIT && barrier->collectors[index]; index++) {
        if (barrier->collectors[index]->is_concurrent && barrier->collectors[index]->work) {
            return true;
        }
    }
    return false;
}
