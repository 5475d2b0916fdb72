/* One thread's running PAPI events. The only code that calls PAPI. */
#ifndef BB_HARNESS_COUNTERS_EVENT_SET_H
#define BB_HARNESS_COUNTERS_EVENT_SET_H

#include "harness/support/text.h"

enum {
    BB_GROUP_LIMIT = 8
};

struct bb_event_set {
    int handle;
    bool running;
};

/* Call it once, before any worker starts. Returns why PAPI cannot count, or empty text. */
struct bb_text bb_papi_start(void);

/* Whether PAPI has heard of the name, which says nothing of whether it counts. */
bool bb_papi_knows(const char *event);

struct bb_text bb_papi_version(void);

/* Starts counting the calling thread in user mode. Returns null, or PAPI's complaint. */
const char *bb_event_set_open(struct bb_event_set *set, const char *const *events, size_t count);

/* Totals since opening, in the order given. False if the read failed. */
bool bb_event_set_read(const struct bb_event_set *set, long long values[BB_GROUP_LIMIT]);

/* Safe after a failed open. */
void bb_event_set_close(struct bb_event_set *set);

/* Before a worker exits: its thread id will be used again. */
void bb_papi_forget_thread(void);

#endif
