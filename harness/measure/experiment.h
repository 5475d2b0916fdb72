/* One thing to measure, and the CPUs that it runs on. */
#ifndef BB_HARNESS_MEASURE_EXPERIMENT_H
#define BB_HARNESS_MEASURE_EXPERIMENT_H

#include "harness/measure/core.h"
#include "harness/measure/subject.h"

struct bb_experiment {
    struct bb_text name; /* as Google Benchmark knows it */
    unsigned threads;
    unsigned cpu_count; /* the threads, and any helper */
    const struct bb_topology *topology;
    const struct bb_subject *subject;
    bool has_own_layout; /* it is measured again, against a baseline that has the same one */
    const void *spec;
    bool needs_plug_ins;
    struct bb_text obstacle; /* if not empty, it is skipped for this reason */
};

struct bb_cores {
    struct bb_core *by_cpu[CPU_SETSIZE]; /* null until a thread is to run there */
};

static inline struct bb_core *bb_experiment_core(const struct bb_experiment *experiment,
                                                 const struct bb_cores *cores, unsigned thread) {
    return cores->by_cpu[experiment->topology->cpus[thread].id];
}

/* Threads that share a core disturb each other's probes by design. */
bool bb_experiment_trusts_probes(const struct bb_experiment *experiment);

/* The mean over its threads; zero if it does not trust the probes. */
double bb_experiment_floor_level(const struct bb_experiment *experiment,
                                 const struct bb_cores *cores);

/* Surveys those of its CPUs that are new. */
void bb_cores_prepare(struct bb_cores *cores, const struct bb_experiment *experiment);
void bb_cores_release(struct bb_cores *cores);

#endif
