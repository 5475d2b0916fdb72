/* The top of the engine. It takes the jobs in turn, in a seeded order, and runs one fork of each
 * until its evidence gives a verdict. Spreading a job's forks over the run in this way keeps one
 * busy period of the machine from deciding any one case.
 *
 * Google Benchmark selects the jobs beforehand and can report them afterwards: benchmark_library.c.
 */
#ifndef BB_HARNESS_MEASURE_SCHEDULE_H
#define BB_HARNESS_MEASURE_SCHEDULE_H

#include "harness/measure/evidence.h"

#include <signal.h>

/* One repetition of an experiment. */
struct bb_job {
    const struct bb_experiment *experiment;
    unsigned repetition;
    struct bb_evidence *evidence; /* while it is being measured */
    struct bb_result result;
    struct bb_result *whole; /* its first result, while layout_mirror.h's second is under way */
    bool was_reopened;       /* it is being measured again, because the probe's floor moved */
};

struct bb_jobs {
    struct bb_job *items; /* in the experiments' order, with an experiment's repetitions together */
    size_t count;
    size_t matches; /* of --benchmark_filter; under --benchmark_list_tests they make no jobs */
};

/* The settings that all the jobs of a run share. */
struct bb_session {
    double case_seconds;
    double limit_seconds; /* for the whole run, which its cases then share; zero for no limit */
    uint64_t seed;
    const struct bb_counter_plan *counters;
    FILE *slices; /* optional: gets every pair of slices */
    const volatile sig_atomic_t *interrupted;
};

/* One job for each repetition of each experiment that --benchmark_filter lets through. */
struct bb_jobs bb_schedule_select(const struct bb_experiment *experiments, size_t count);

typedef void bb_progress(size_t finished, size_t total, double partly_done, const char *name);

/* Returns when no job is pending, or on an interruption. `progress` is optional. */
void bb_schedule_run(const struct bb_session *session, struct bb_jobs jobs, bb_progress *progress);

/* Passes the finished jobs' totals to Google Benchmark's own reporters. */
void bb_schedule_report(struct bb_jobs jobs);

#endif
