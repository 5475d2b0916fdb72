/* Has Google Benchmark select, repeat and thread the experiments. It runs them many times over, a
 * short visit each, in a seeded order, so that every case meets the machine's quiet spells. */
#ifndef BB_HARNESS_MEASURE_SCHEDULE_H
#define BB_HARNESS_MEASURE_SCHEDULE_H

#include "harness/measure/session.h"

struct bb_jobs {
    struct bb_job *items; /* in the experiments' order, with an experiment's repetitions together */
    size_t count;
    size_t matches; /* of the filter; there are no jobs when it only listed them */
};

/* One job for each repetition of each experiment that --benchmark_filter lets through. */
struct bb_jobs bb_schedule_select(const struct bb_experiment *experiments, size_t count);

typedef void bb_progress(size_t finished, size_t total, double partly_done, const char *name);

/* Returns when no job is pending, or on an interruption. `progress` is optional. */
void bb_schedule_run(struct bb_session *session, struct bb_jobs jobs, bb_progress *progress);

/* Passes the finished jobs' totals to Google Benchmark's own reporters. */
void bb_schedule_report(struct bb_jobs jobs);

#endif
