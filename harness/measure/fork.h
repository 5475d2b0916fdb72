/* A fork, as in JMH, is one fresh process that measures one job for a few milliseconds. It builds
 * both sides, brings them to their steady state, and times them in turn. This is the work that it
 * does; fork_process.h starts the process. */
#ifndef BB_HARNESS_MEASURE_FORK_H
#define BB_HARNESS_MEASURE_FORK_H

#include "harness/measure/experiment.h"
#include "harness/measure/sample.h"

#include <stdio.h>

enum bb_status {
    BB_STATUS_PENDING,
    BB_STATUS_OK,
    BB_STATUS_NOISY,
    BB_STATUS_SKIPPED,
    BB_STATUS_FAILED
};

struct bb_fork {
    const struct bb_experiment *experiment;
    const struct bb_counter_plan *counters;
    unsigned repetition;
    size_t number; /* among the job's forks; the first also runs the counting build */
    uint64_t seed; /* the run's */
    double seconds;
    bool same_layout;  /* see struct bb_draw */
    unsigned halvings; /* how many times to halve the subject's usual length of a slice */
    /* The rest is what the fork gives back. */
    struct bb_cores *cores;
    struct bb_sample *sample;
    FILE *slices; /* optional: gets every pair of slices */
    struct bb_exact_counts counts;
    enum bb_status status; /* stays pending unless the job is skipped or failed */
    struct bb_text reason;
};

static inline struct bb_core *bb_fork_core(const struct bb_fork *fork, unsigned thread) {
    return bb_experiment_core(fork->experiment, fork->cores, thread);
}

/* Does the fork's work in the calling process, and leaves the calling thread pinned. */
void bb_fork_run(struct bb_fork *fork);

#endif
