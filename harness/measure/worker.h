/* One thread of a fork: it runs slices in step with the others, and records them. */
#ifndef BB_HARNESS_MEASURE_WORKER_H
#define BB_HARNESS_MEASURE_WORKER_H

#include "harness/counters/event_set.h"
#include "harness/measure/round.h"
#include "support/team.h"

struct bb_worker {
    /* The same for all threads. */
    const struct bb_subject *subject;
    void *state;
    struct bb_pace pace;
    unsigned halvings; /* how many times `pace` has had its slices halved */
    struct bb_team *team;
    size_t positions[BB_SIDES]; /* in the epoch, in slices */
    /* This thread's own. */
    unsigned thread;
    const struct bb_prober *prober;
    size_t barrier_operations;
    double page_faults;             /* in the timed pass */
    struct bb_text counter_failure; /* why a pass's events did not open */
    struct bb_event_set events;
    size_t counts_per_slice; /* how many of the events are read around each slice */
    struct bb_slice empty_slices[BB_SIDES];
    struct bb_probe_state probe_state;
    struct bb_round round;
};

/* These wait for the other threads, so every thread must make the same calls in the same order. */

void bb_worker_run_untimed(struct bb_worker *worker, enum bb_side side, size_t slices);

/* Finds what the clock and the counters read around a slice of no operations. */
void bb_worker_calibrate(struct bb_worker *worker);

/* Leaves the round in worker->round. */
void bb_worker_run_round(struct bb_worker *worker, enum bb_side first, size_t warming_slices,
                         size_t timed_slices);

#endif
