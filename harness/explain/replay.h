/* A case run for a fixed number of whole epochs, with no clock and one system thread, so that a
 * simulator counts the same every time. */
#ifndef BB_HARNESS_EXPLAIN_REPLAY_H
#define BB_HARNESS_EXPLAIN_REPLAY_H

#include "harness/cases/case.h"

struct bb_replayed {
    size_t operations; /* of all threads */
    size_t kernel_calls;
};

/* Warms a fresh heap, then runs the epochs that count within bb_replay_counted_epochs, by whose
 * name callgrind starts and ends a profile. Threads take turns, a slice each. `barrier` is the
 * case's or the baseline. Returns null, or why it could not. */
const char *bb_replay_case(const struct bb_case *item, const struct bb_barrier *barrier,
                           uint64_t seed, struct bb_replayed *replayed);

#endif
