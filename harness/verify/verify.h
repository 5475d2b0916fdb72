/* Runs a barrier's timed kernels under random mutation with its collector, against an oracle. */
#ifndef BB_HARNESS_VERIFY_VERIFY_H
#define BB_HARNESS_VERIFY_VERIFY_H

#include "harness/cases/case.h"

struct bb_trial_plan {
    const struct bb_barrier *barrier;
    struct bb_mode mode;
    struct bb_settings settings;
    /* Each trial then picks its own: small buffers reach the hand-over far more often. */
    bool varies_satb_buffer;
    bool varies_satb_threshold;
};

/* How much was really checked. */
struct bb_coverage {
    uint64_t trials;
    uint64_t stores;
    uint64_t marked_objects;
    uint64_t remembered_slots;
    uint64_t counted_objects;
    uint64_t queue_entries;
};

/* One small heap and a few dozen epochs, all drawn from the seed; only the threads' interleaving is
 * not. Returns what went wrong, or empty text. */
struct bb_text bb_run_trial(const struct bb_trial_plan *plan, uint64_t seed,
                            struct bb_coverage *coverage);

#endif
