/* One fork to a job: build both sides, bring them to their steady state, and time them for a few
 * milliseconds. Each fork has a process of its own (fork_process.h). */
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
    unsigned halvings; /* of the subject's slices */
    /* These the fork adds to. */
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

/* In this process. The calling thread is left pinned. */
void bb_fork_run(struct bb_fork *fork);

#endif
