/* What is counted, and the events that may count it. */
#ifndef BB_HARNESS_COUNTERS_METRICS_H
#define BB_HARNESS_COUNTERS_METRICS_H

#include "harness/counters/known_work.h"

enum bb_metric {
    BB_METRIC_CYCLES,
    BB_METRIC_INSTRUCTIONS,
    BB_METRIC_L1D_MISSES,
    BB_METRIC_L2_MISSES,
    BB_METRIC_LLC_MISSES,
    BB_METRIC_BRANCH_MISSES,
    BB_METRIC_STALL_CYCLES,
    BB_METRIC_STORE_STALL_CYCLES,
    BB_METRIC_FRONTEND_STALL_CYCLES,
    BB_METRIC_BACKEND_STALL_CYCLES,
    BB_METRIC_DTLB_MISSES,
    BB_METRIC_LOCKED_OPERATIONS,
    BB_METRIC_OTHER_CORE_LINES,
    BB_METRIC_OTHER_SOCKET_LINES,
    BB_METRICS
};

enum {
    BB_CANDIDATE_LIMIT = 10,
    BB_EXPECTATION_LIMIT = 2
};

struct bb_candidate {
    const char *event;
    /* The libpfm models that a native name is meant for; null for presets and the kernel's
     * names. They do not limit where it is tried: they are what the spelling test checks. */
    const char *models;
    const char *vendor; /* if set, the name means something else on other vendors' processors */
};

/* An event should count between `least` and `most` for each unit of the work. */
struct bb_expectation {
    enum bb_known_work work;
    double least;
    double most;
};

struct bb_metric_info {
    const char *name; /* its column is <name>_per_op */
    /* Work that it must count and, for some metrics, similar work that it must not. */
    struct bb_expectation expectations[BB_EXPECTATION_LIMIT];
    struct bb_candidate candidates[BB_CANDIDATE_LIMIT]; /* in order of preference */
};

extern const struct bb_metric_info bb_metrics[BB_METRICS];

#endif
