#include "harness/counters/event_source.h"

#include <errno.h>
#include <string.h>

bool bb_event_needs_papi(const char *event) {
    return strncmp(event, BB_KERNEL_EVENT_PREFIX, strlen(BB_KERNEL_EVENT_PREFIX)) != 0;
}

static const struct bb_event_source *source_of(const char *event) {
    return bb_event_needs_papi(event) ? &bb_papi_source : &bb_kernel_source;
}

bool bb_event_is_known(const char *event) {
    return source_of(event)->knows(event);
}

const char *bb_event_set_open(struct bb_event_set *set, const char *const *events, size_t count) {
    *set = (struct bb_event_set){.source = source_of(events[0])};
    errno = 0;
    const char *complaint = set->source->open(set, events, count);
    set->running = !complaint;
    /* PAPI's own words for this are "too many events". */
    return complaint && errno == EMFILE
               ? "each event needs a file descriptor on each thread, and ulimit -n allows too few"
               : complaint;
}

bool bb_event_set_read(const struct bb_event_set *set, long long values[BB_GROUP_LIMIT]) {
    return set->running && set->source->read(set, values);
}

void bb_event_set_close(struct bb_event_set *set) {
    if (set->running) {
        set->source->close(set);
    }
    set->running = false;
}
