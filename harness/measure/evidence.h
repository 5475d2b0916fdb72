/* All that has been measured of one job, in bounded memory, and the verdict on it. */
#ifndef BB_HARNESS_MEASURE_EVIDENCE_H
#define BB_HARNESS_MEASURE_EVIDENCE_H

#include "harness/measure/fork.h"

/* A case's time is meant for this many observations. */
enum {
    BB_PLANNED_OBSERVATIONS = 24
};

struct bb_evidence {
    struct bb_sample pooled;
    struct bb_series series[BB_GRADES][BB_MEASURE_COUNTED_CYCLES + 1]; /* those with intervals */
    struct bb_exact_counts counts;
    size_t forks;
    double seconds;    /* that they took, with their setting up */
    unsigned halvings; /* for the next one's slices */
};

/* Per operation and per thread. What was not measured is NaN. */
struct bb_result {
    enum bb_status status;
    struct bb_text reason;
    struct bb_estimate ns;
    struct bb_estimate cycles;
    /* The two parts of `ns`, for a scheme that has its own layout. */
    struct bb_estimate barrier_only_ns;
    struct bb_estimate layout_ns;
    bool cycles_from_pmu;
    double collector_ns;
    double baseline_collector_ns;
    double counters[BB_COUNTER_LIMIT][BB_SIDES];
    struct bb_text counter_failure; /* why this row has none, though the machine has */
    size_t kernel_copies;
    double page_faults;
    double longest_pause_ns;
    struct bb_exact_counts counts;
    double timed_pairs; /* ns.pairs of them were kept */
    double kept_operations;
    double floor_level;
};

/* Where the job stands in its run. */
struct bb_conditions {
    double case_times;             /* that its forks have taken, over the time meant for one case */
    bool wants_only_counts;        /* the case's time is less than a process takes to start */
    bool must_stop;                /* once it has the fewest forks that can give a verdict */
    bool out_of_time;              /* the whole run is: it must stop now */
    struct bb_diagnosis diagnosis; /* of the least quiet of its cores */
};

struct bb_evidence *bb_evidence_create(void);
void bb_evidence_add(struct bb_evidence *evidence, const struct bb_fork *fork);

/* How far it is towards the planned observations, from 0 to under 1. */
double bb_evidence_progress(const struct bb_evidence *evidence);

struct bb_result bb_result_without_figures(enum bb_status status, struct bb_text reason);

/* The figures so far. The status is pending while more measuring is worth it and allowed. */
struct bb_result bb_evidence_judge(const struct bb_evidence *evidence,
                                   const struct bb_conditions *now);

/* The whole cost, split by what it was against a baseline of the same layout. */
struct bb_result bb_result_split(struct bb_result whole, const struct bb_result *same_layout);

const char *bb_status_name(enum bb_status status);

#endif
