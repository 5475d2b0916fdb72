/* One run of the engine: its options, what it knows of the machine, and its jobs. */
#ifndef BB_HARNESS_MEASURE_SESSION_H
#define BB_HARNESS_MEASURE_SESSION_H

#include "harness/measure/evidence.h"
#include "harness/measure/probe.h"

#include <signal.h>
#include <stdio.h>

/* One thing to measure, as Google Benchmark knows it. */
struct bb_experiment {
    struct bb_text name;
    unsigned threads;
    unsigned cpu_count; /* the threads, and any helper */
    const struct bb_topology *topology;
    const struct bb_subject *subject;
    const void *spec;
    struct bb_text obstacle; /* if not empty, it is skipped for this reason */
};

/* One repetition of an experiment. */
struct bb_job {
    const struct bb_experiment *experiment;
    unsigned repetition;
    struct bb_evidence *evidence; /* while it is pending */
    struct bb_result result;
    bool was_reopened;
};

struct bb_session {
    double case_seconds;
    double limit_seconds; /* after which no case is measured further; zero for no limit */
    uint64_t seed;
    const struct bb_counter_plan *counters;
    FILE *slices; /* optional: gets every pair of slices */
    const volatile sig_atomic_t *interrupted;
    /* The engine's own. */
    int64_t start_ns;
    double finished_share; /* of the jobs */
    struct bb_prober prober;
    struct bb_floor *floors[CPU_SETSIZE]; /* by CPU, once a thread has run there */
};

/* Threads that share a core disturb each other's probes by design. */
bool bb_experiment_trusts_probes(const struct bb_experiment *experiment);

struct bb_conditions bb_session_conditions(const struct bb_session *session,
                                           const struct bb_experiment *experiment);

#endif
