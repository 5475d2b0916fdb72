/* One thread's running events. Those whose names start with "kernel::" come straight from
 * perf_event_open, and all others from PAPI. */
#ifndef BB_HARNESS_COUNTERS_EVENT_SET_H
#define BB_HARNESS_COUNTERS_EVENT_SET_H

#include "support/text.h"

#define BB_KERNEL_EVENT_PREFIX "kernel::"

enum {
    BB_GROUP_LIMIT = 8
};

struct bb_event_set {
    const struct bb_event_source *source;
    int handles[BB_GROUP_LIMIT];
    size_t handle_count;
    bool running;
};

/* Call it once, before any worker starts. Returns why PAPI cannot count, or empty text. */
struct bb_text bb_papi_start(void);

struct bb_text bb_papi_version(void);

/* Before a worker exits: its thread id will be used again. */
void bb_papi_forget_thread(void);

bool bb_event_needs_papi(const char *event);

/* Whether its source has heard of the name, which says nothing of whether it counts. */
bool bb_event_is_known(const char *event);

/* Starts counting the calling thread in user mode, on the CPU to which it is pinned. The events
 * have one source. Returns null or a complaint; errno then says why, if a system call failed. */
const char *bb_event_set_open(struct bb_event_set *set, const char *const *events, size_t count);

/* Totals since opening, in the order given. False if the read failed, as it does once the group has
 * lost its counters to another user. */
bool bb_event_set_read(const struct bb_event_set *set, long long values[BB_GROUP_LIMIT]);

/* Safe after a failed open, and on a zeroed set. */
void bb_event_set_close(struct bb_event_set *set);

#endif
