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
    char name[sizeof(struct bb_text)];
    char event[sizeof(struct bb_text)]; /* empty if no candidate earned trust */
    struct bb_text reason;              /* and then why not */
};

static inline bool bb_counter_is_counted(const struct bb_counter *counter) {
    return counter->event[0];
}

/* Events that the PMU counts together, with no multiplexing. */
struct bb_counter_pass {
    size_t count;
    size_t counters[BB_GROUP_LIMIT]; /* indices in the plan */
};

/* Holds no pointers, so that its bytes can be handed to another process. */
struct bb_counter_plan {
    /* The metrics, in their order, then the user's events. */
    struct bb_counter counters[BB_COUNTER_LIMIT];
    size_t counter_count;
    struct bb_counter page_faults;
    /* The first pass is the timed one. It holds cycles or nothing. */
    struct bb_counter_pass passes[BB_COUNTER_LIMIT + 1];
    size_t pass_count;
    cpu_set_t silent_cpus; /* of the topology, those on which the hardware events do not count */
    /* Why there are no hardware counters, and what to do; empty if there are some. */
    struct bb_text missing_hardware;
    struct bb_text remedy;
    struct bb_text papi_failure;  /* why only the kernel's events were tried; usually empty */
    struct bb_text unknown_event; /* the first of the user's names that its source does not have */
};

struct bb_counter_request {
    bool enabled;
    const char *events[BB_USER_EVENT_LIMIT];
    size_t event_count;
    unsigned threads; /* the most that any case has; zero stands for every CPU of the topology */
};

/* Tries the candidates on known work. Call it once, before any worker starts. */
void bb_counter_plan_init(struct bb_counter_plan *plan, const struct bb_counter_request *request,
                          const struct bb_topology *topology);

/* In a process that was handed the plan: call it once, before any thread opens a pass. */
void bb_counter_plan_attach(const struct bb_counter_plan *plan);

/* Why the hardware events do not count on each of the first `threads` CPUs. Empty text if they do,
 * or if the plan has none. */
struct bb_text bb_counter_plan_obstacle(const struct bb_counter_plan *plan,
                                        const struct bb_topology *topology, unsigned threads);

/* Starts a pass's events, if it has any, on the calling thread, which must stay pinned to its CPU.
 * Returns why it failed, or empty text. Either way the set may be read and closed. */
struct bb_text bb_counter_pass_open(const struct bb_counter_plan *plan, size_t pass,
                                    struct bb_event_set *set);

/* The calling thread's page faults so far. NaN if they are not being counted. */
double bb_counter_plan_page_faults(const struct bb_counter_plan *plan);

/* "cycles=PAPI_TOT_CYC; l2_misses: why not; ...". The caller frees it. */
char *bb_counter_plan_describe(const struct bb_counter_plan *plan);

#endif
