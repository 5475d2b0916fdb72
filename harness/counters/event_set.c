#include "harness/counters/event_set.h"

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

bool bb_papi_knows(const char *event) {
    int code = 0;
    return PAPI_event_name_to_code(event, &code) == PAPI_OK;
}

struct bb_text bb_papi_version(void) {
    return bb_format("%d.%d", PAPI_VERSION_MAJOR(PAPI_VERSION), PAPI_VERSION_MINOR(PAPI_VERSION));
}

const char *bb_event_set_open(struct bb_event_set *set, const char *const *events, size_t count) {
    *set = (struct bb_event_set){.handle = PAPI_NULL};
    int status = PAPI_create_eventset(&set->handle);
    for (size_t index = 0; status == PAPI_OK && index < count; index++) {
        status = PAPI_add_named_event(set->handle, events[index]);
    }
    if (status == PAPI_OK) {
        status = PAPI_start(set->handle);
    }
    set->running = status == PAPI_OK;
    if (!set->running && set->handle != PAPI_NULL) {
        PAPI_cleanup_eventset(set->handle);
        PAPI_destroy_eventset(&set->handle);
    }
    return set->running ? NULL : PAPI_strerror(status);
}

bool bb_event_set_read(const struct bb_event_set *set, long long values[BB_GROUP_LIMIT]) {
    /* On a set that never started, PAPI_read reports success and writes nothing. */
    return set->running && PAPI_read(set->handle, values) == PAPI_OK;
}

void bb_event_set_close(struct bb_event_set *set) {
    long long values[BB_GROUP_LIMIT];
    if (set->running) {
        PAPI_stop(set->handle, values);
        PAPI_cleanup_eventset(set->handle);
        PAPI_destroy_eventset(&set->handle);
    }
    set->running = false;
}

void bb_papi_forget_thread(void) {
    if (PAPI_is_initialized() != PAPI_NOT_INITED) {
        PAPI_unregister_thread();
    }
}
