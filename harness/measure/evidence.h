/* All that has been measured of one job, in bounded memory, and the verdict on it. */
#ifndef BB_HARNESS_MEASURE_EVIDENCE_H
#define BB_HARNESS_MEASURE_EVIDENCE_H

#include "harness/counters/plan.h"
#include "harness/measure/subject.h"

/* Each grade of pair includes the ones before it. */
enum bb_grade {
    BB_QUIET,     /* the probes around both slices were at the floor */
    BB_SCHEDULED, /* no thread lost its CPU */
    BB_ANY,
    BB_GRADES
};

enum bb_measure {
    BB_MEASURE_NS,
    BB_MEASURE_CALIBRATED_CYCLES,
    BB_MEASURE_PAUSE_NS, /* per operation of all threads; all in stratum 0 */
    BB_MEASURE_COUNTER,  /* plus the counter's index in the plan */
};

struct bb_cluster {
    double floor_level; /* the highest that its slices were judged against */
    struct bb_cell *cells;
};

struct bb_evidence {
    struct bb_pace pace;
    struct bb_strata strata;
    size_t measure_count;
    struct bb_cluster clusters[BB_CLUSTER_LIMIT];
    size_t cluster_count;
    double seconds; /* spent on its clusters */
    double background_ns;
    double background_operations;
    double page_faults; /* NaN once a thread could not count them */
    double longest_pause_ns;
    struct bb_replay replay;
};

enum bb_status {
    BB_STATUS_PENDING,
    BB_STATUS_OK,
    BB_STATUS_NOISY,
    BB_STATUS_SKIPPED,
    BB_STATUS_FAILED
};

/* Per operation and per thread. What was not measured is NaN. */
struct bb_result {
    enum bb_status status;
    struct bb_text reason;
    struct bb_estimate ns;
    struct bb_estimate cycles;
    bool cycles_from_pmu;
    double collector_ns;
    double baseline_collector_ns;
    double counters[BB_COUNTER_LIMIT][BB_SIDES];
    double page_faults;
    double longest_pause_ns;
    struct bb_replay replay;
    double timed_pairs; /* ns.pairs of them were kept */
    double kept_operations;
    double floor_level;
};

/* What the probes say now of the job's CPUs. */
struct bb_conditions {
    double floor_level;
    bool floor_is_credible;
    bool behind_time; /* the run or the case has no time for second tries */
    bool out_of_time;
};

struct bb_evidence *bb_evidence_create(struct bb_pace pace, const struct bb_counter_plan *counters);
void bb_evidence_destroy(struct bb_evidence *evidence);

struct bb_cluster *bb_evidence_add_cluster(struct bb_evidence *evidence);

/* To the newest cluster. */
void bb_evidence_add_pair(struct bb_evidence *evidence, enum bb_grade grade, size_t measure,
                          size_t stratum, double baseline, double barrier);

/* A result with no figures. */
struct bb_result bb_result_without_figures(enum bb_status status, struct bb_text reason);

/* The figures so far. The status is pending while more measuring is worth it and allowed. */
struct bb_result bb_evidence_judge(const struct bb_evidence *evidence, struct bb_conditions now);

/* Whether slices judged against the `earlier` floor may not have been quiet after all. */
bool bb_floor_has_fallen(double earlier, double now);

const char *bb_status_name(enum bb_status status);

/* A case's time is meant for this many clusters. It may stop at half, or take three times as many.
 */
enum {
    BB_PLANNED_CLUSTERS = 10
};

#endif
