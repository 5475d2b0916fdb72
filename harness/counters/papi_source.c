/* The only code that calls PAPI. */
#include "harness/counters/event_source.h"

#include <errno.h>
#include <papi.h>
#include <pthread.h>

static unsigned long thread_id(void) {
    return (unsigned long)pthread_self();
}

struct bb_text bb_papi_start(void) {
    int version = PAPI_library_init(PAPI_VER_CURRENT);
    if (version != PAPI_VER_CURRENT) {
        return bb_format("PAPI did not start: %s", PAPI_strerror(version));
    }
    int status = PAPI_thread_init(thread_id);
    if (status != PAPI_OK) {
        return bb_format("PAPI cannot count threads: %s", PAPI_strerror(status));
    }
    /* Initialisation succeeds even when the CPU component is disabled. */
    const PAPI_component_info_t *component = PAPI_get_component_info(0);
    if (component && component->disabled) {
        return bb_format("PAPI is disabled: %.200s", component->disabled_reason);
    }
    return (struct bb_text){""};
}

struct bb_text bb_papi_version(void) {
    return bb_format("%d.%d", PAPI_VERSION_MAJOR(PAPI_VERSION), PAPI_VERSION_MINOR(PAPI_VERSION));
}

void bb_papi_forget_thread(void) {
    if (PAPI_is_initialized() != PAPI_NOT_INITED) {
        PAPI_unregister_thread();
    }
}

static bool knows(const char *event) {
    int code = 0;
    return PAPI_event_name_to_code(event, &code) == PAPI_OK;
}

static void discard(int *handle) {
    PAPI_cleanup_eventset(*handle);
    PAPI_destroy_eventset(handle);
}

static const char *open_events(struct bb_event_set *set, const char *const *events, size_t count) {
    int *handle = &set->handles[set->handle_count++];
    *handle = PAPI_NULL;
    int status = PAPI_create_eventset(handle);
    for (size_t index = 0; status == PAPI_OK && index < count; index++) {
        status = PAPI_add_named_event(*handle, events[index]);
    }
    if (status == PAPI_OK) {
        status = PAPI_start(*handle);
    }
    if (status == PAPI_OK) {
        return NULL;
    }
    int cause = errno;
    discard(handle);
    const char *complaint = PAPI_strerror(status);
    errno = cause;
    return complaint ? complaint : "PAPI refused it";
}

static bool read_events(const struct bb_event_set *set, long long values[BB_GROUP_LIMIT]) {
    return PAPI_read(set->handles[0], values) == PAPI_OK;
}

static void close_events(struct bb_event_set *set) {
    long long values[BB_GROUP_LIMIT];
    PAPI_stop(set->handles[0], values);
    discard(&set->handles[0]);
}

const struct bb_event_source bb_papi_source = {knows, open_events, read_events, close_events};
