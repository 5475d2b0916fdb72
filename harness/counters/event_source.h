/* What stands behind an event set: PAPI, or the kernel's generic events. */
#ifndef BB_HARNESS_COUNTERS_EVENT_SOURCE_H
#define BB_HARNESS_COUNTERS_EVENT_SOURCE_H

#include "harness/counters/event_set.h"

struct bb_event_source {
    bool (*knows)(const char *event);
    /* Returns null or a complaint. After a complaint nothing is left open, and errno says why if a
     * system call failed. */
    const char *(*open)(struct bb_event_set *set, const char *const *events, size_t count);
    bool (*read)(const struct bb_event_set *set, long long values[BB_GROUP_LIMIT]);
    void (*close)(struct bb_event_set *set);
};

extern const struct bb_event_source bb_papi_source;
extern const struct bb_event_source bb_kernel_source;

#endif
