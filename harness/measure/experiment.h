/* An experiment is a case in the form that the engine needs, whatever command it came from: a
 * subject (the code that builds and runs two loops), that subject's parameters, and the CPUs. */
#ifndef BB_HARNESS_MEASURE_EXPERIMENT_H
#define BB_HARNESS_MEASURE_EXPERIMENT_H

#include "harness/measure/core.h"
#include "harness/measure/subject.h"

struct bb_experiment {
    struct bb_text name; /* as Google Benchmark knows it */
    unsigned threads;
    unsigned cpu_count; /* the threads, and a concurrent collector if there is one */
    const struct bb_topology *topology;
    const struct bb_subject *subject;
    bool has_own_layout; /* so it is measured a second time: see layout_mirror.h */
    const void *spec;    /* the subject's parameters, such as a struct bb_case */
    bool needs_plug_ins;
    bool wants_only_readings; /* no counts, and no more forks than bb_result has readings */
    struct bb_text obstacle;  /* if not empty, it is skipped for this reason */
};

/* What the run has learnt of each CPU. It is handed to every fork, and comes back with more. */
struct bb_cores {
    struct bb_core *by_cpu[CPU_SETSIZE]; /* null until a thread is to run there */
};

static inline struct bb_core *bb_experiment_core(const struct bb_experiment *experiment,
                                                 const struct bb_cores *cores, unsigned thread) {
    return cores->by_cpu[experiment->topology->cpus[thread].id];
}

/* False if two of its own threads share a core. Each would then make the other's probes read busy,
 * although that contention is what the case is meant to measure. */
bool bb_experiment_trusts_probes(const struct bb_experiment *experiment);

/* The mean of the floors of its threads' CPUs; zero if it does not trust the probes. */
double bb_experiment_floor_level(const struct bb_experiment *experiment,
                                 const struct bb_cores *cores);

/* Calibrates the probes, and finds a first floor, on each of its CPUs that the run has not used. */
void bb_cores_prepare(struct bb_cores *cores, const struct bb_experiment *experiment);
void bb_cores_release(struct bb_cores *cores);

#endif
