#include "barriers/rc/deferred_logs.h"

#include <barrierbench.h>

/* MMTk's buffer size. */
enum {
    BUFFER_ENTRIES = 4096
};

bool bb_deferred_logs_init(struct bb_deferred_logs *logs, struct bb_runtime *runtime,
                           size_t first_per_store, size_t second_per_store) {
    const struct bb_settings *settings = &runtime->settings;
    struct bb_queue_set_options options = {
        .design = &bb_lock_free_design,
        .buffer_entries =
            settings->log_buffer_entries ? settings->log_buffer_entries : BUFFER_ENTRIES,
    };
    size_t epochs = settings->concurrent ? 2 : 1;
    size_t stores = epochs * runtime->epoch_stores * settings->threads;
    size_t allocations = epochs * runtime->epoch_allocations * settings->threads;
    logs->second = bb_runtime_queue_set(runtime, options, second_per_store * stores);
    options.starts_active = true;
    logs->first = bb_runtime_queue_set(runtime, options, first_per_store * stores + allocations);
    logs->reclaimer = bb_reclaimer_create(runtime);
    return logs->first && logs->second && logs->reclaimer;
}

void bb_deferred_logs_attach(void *state, struct bb_thread *thread) {
    struct bb_deferred_logs *logs = state;
    /* A handshake may have set the flag while the thread was away. */
    uint8_t second_is_active = thread->satb_queue.active;
    bb_queue_attach(&thread->log_queue, logs->first, &thread->tally);
    bb_queue_attach(&thread->satb_queue, logs->second, &thread->tally);
    thread->satb_queue.active = second_is_active;
}

void bb_deferred_logs_detach(void *state, struct bb_thread *thread) {
    (void)state;
    bb_queue_detach(&thread->log_queue);
    bb_queue_detach(&thread->satb_queue);
}
