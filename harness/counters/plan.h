/* Which event counts each metric on this machine, and in which pass. */
#ifndef BB_HARNESS_COUNTERS_PLAN_H
#define BB_HARNESS_COUNTERS_PLAN_H

#include "harness/counters/event_set.h"
#include "harness/counters/metrics.h"

enum {
    BB_USER_EVENT_LIMIT = 16,
    BB_COUNTER_LIMIT = BB_METRICS + BB_USER_EVENT_LIMIT
};

struct bb_counter {
    const char *name;
    const char *event;     /* null if no candidate earned trust */
    struct bb_text reason; /* and then why not */
};

/* Events that the PMU counts together, with no multiplexing. */
struct bb_counter_pass {
    size_t count;
    size_t counters[BB_GROUP_LIMIT]; /* indices in the plan */
};

struct bb_counter_plan {
    /* The metrics, in their order, then the user's events. */
    struct bb_counter counters[BB_COUNTER_LIMIT];
    size_t counter_count;
    struct bb_counter page_faults;
    /* The first pass is the timed one. It holds cycles or nothing, and page faults go with it. */
    struct bb_counter_pass passes[BB_COUNTER_LIMIT + 1];
    size_t pass_count;
    /* Why there are no hardware counters, and what to do; empty if there are some. */
    struct bb_text missing_hardware;
    struct bb_text remedy;
    const char *unknown_event; /* the first of the user's names that PAPI has never heard of */
};

struct bb_counter_request {
    bool enabled;
    const char *events[BB_USER_EVENT_LIMIT];
    size_t event_count;
};

/* Tries the candidates on known work. Call it once, before any worker starts. */
void bb_counter_plan_init(struct bb_counter_plan *plan, const struct bb_counter_request *request,
                          const struct bb_topology *topology);

/* Opens a pass's events, followed in the first pass by page faults. False if none is running. */
bool bb_counter_pass_open(const struct bb_counter_plan *plan, size_t pass,
                          struct bb_event_set *set);

/* "cycles=PAPI_TOT_CYC; l2_misses: why not; ...". The caller frees it. */
char *bb_counter_plan_describe(const struct bb_counter_plan *plan);

#endif
