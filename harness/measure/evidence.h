/* The evidence about a job is the sum of what its forks have measured. After each fork it is
 * judged: the job is ok, or noisy for a stated reason, or needs another fork. */
#ifndef BB_HARNESS_MEASURE_EVIDENCE_H
#define BB_HARNESS_MEASURE_EVIDENCE_H

#include "harness/measure/fork.h"

/* --time is divided among this many forks, each of which should give one observation. */
enum {
    BB_PLANNED_OBSERVATIONS = 24,
    BB_READING_LIMIT = 8
};

struct bb_evidence {
    struct bb_sample
        pooled; /* every fork's slices together, for the figures that have no interval */
    /* The observations, kept apart for the times and cycles, which do have intervals. */
    struct bb_series series[BB_GRADES][BB_MEASURE_COUNTED_CYCLES + 1];
    struct bb_series with_collector[BB_GRADES]; /* nanoseconds, each side's collector included */
    struct bb_exact_counts counts;
    size_t forks;
    double seconds;    /* that the forks took, including their set-up */
    unsigned halvings; /* how many times the next fork is to halve the length of a slice */
};

/* The figures of one row, per operation and per thread. What was not measured is NaN. */
struct bb_result {
    enum bb_status status;
    struct bb_text reason;
    struct bb_estimate ns;
    struct bb_estimate cycles;
    struct bb_estimate with_collector_ns;
    /* The two parts of `ns`, for a barrier that brings its own allocator. */
    struct bb_estimate barrier_only_ns;
    struct bb_estimate layout_ns;
    bool cycles_from_pmu;
    double collector_ns;
    double baseline_collector_ns;
    double counters[BB_COUNTER_LIMIT][BB_SIDES];
    struct bb_text counter_failure; /* why this row has no counters, though the machine has */
    size_t kernel_copies;
    double page_faults;
    double longest_pause_ns;
    struct bb_exact_counts counts;
    double timed_pairs; /* of slices; ns.pairs says how many were kept */
    double kept_operations;
    double floor_level;
    /* The first observations of quiet slices, for a caller that has its own rule for stopping. */
    double readings_cycles[BB_READING_LIMIT][BB_SIDES];
    size_t reading_count;
};

static inline bool bb_was_measured(const struct bb_result *result) {
    return result->status == BB_STATUS_OK || result->status == BB_STATUS_NOISY;
}

/* What the schedule knows and the evidence does not, for deciding whether to go on measuring. */
struct bb_conditions {
    double case_times;      /* the time that the job has taken, as a multiple of --time */
    bool wants_only_counts; /* --time is too short for timing, so the user is after the counts */
    bool wants_only_readings;
    bool must_stop;                /* the job is to end once it has enough forks for a verdict */
    bool out_of_time;              /* the run has reached its limit, so the job is to end now */
    struct bb_diagnosis diagnosis; /* of the least quiet of the job's cores */
};

struct bb_evidence *bb_evidence_create(void);
void bb_evidence_add(struct bb_evidence *evidence, const struct bb_fork *fork);

/* For the progress bar: the share of the planned observations that it has, always under 1. */
double bb_evidence_progress(const struct bb_evidence *evidence);

struct bb_result bb_result_without_figures(enum bb_status status, struct bb_text reason);

/* The figures so far. The status is pending while more measuring is worth it and allowed. */
struct bb_result bb_evidence_judge(const struct bb_evidence *evidence,
                                   const struct bb_conditions *now);

/* Splits the overhead in `whole` in two. The barrier's own part is `same_layout`, measured against
 * a baseline whose objects lie where the barrier's do. The rest is put down to the layout. */
struct bb_result bb_result_split(struct bb_result whole, const struct bb_result *same_layout);

const char *bb_status_name(enum bb_status status);

#endif
