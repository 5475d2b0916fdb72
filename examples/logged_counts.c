/* Deferred counting in which a mutator only logs, and the collector half changes every count.
 *
 * Invariant: an object's count, plus its logged increments, less its logged decrements, is the
 * number of slots that refer to it.
 * Ordering: the exchange gives each old value to exactly one thread. Logs are read at a safepoint.
 */
#include <barrierbench.h>

#include "barriers/rc/count_word.h"
#include "barriers/rc/deferred_logs.h"

BB_INLINE void log_increment(struct bb_context context, struct bb_object *object) {
    if (object) {
        bb_enqueue(context, &context.thread->satb_queue, object);
    }
}

BB_INLINE void log_decrement(struct bb_context context, struct bb_object *object) {
    if (object) {
        bb_enqueue(context, &context.thread->log_queue, object);
    }
}

BB_INLINE void store(struct bb_context context, struct bb_write write) {
    bb_count_exit(context, "logged");
    log_increment(context, write.value);
    log_decrement(context, (void *)bb_exchange(context, write.slot, (uintptr_t)write.value));
}

BB_INLINE void copy(struct bb_context context, struct bb_copy range) {
    bb_copy_by_stores(context, range, store);
}

/* The decrement brings an object that is never stored to the collector's notice. */
BB_INLINE void allocate(struct bb_context context, struct bb_local *local) {
    local->object = bb_take_free_cell(context.thread);
    local->object->count = 1;
    log_decrement(context, local->object);
}

/* The collector half. A store makes at most one entry in each log. */
static void *create(struct bb_runtime *runtime) {
    struct bb_deferred_logs *logs = bb_runtime_allocate(runtime, sizeof *logs);
    return logs && bb_deferred_logs_init(logs, runtime, 1, 1) ? logs : NULL;
}

static void increment_each(void *reclaimer, void **objects, size_t count) {
    for (size_t index = 0; index < count; index++) {
        bb_reclaimer_increment(reclaimer, objects[index]);
    }
}

static void decrement_each(void *reclaimer, void **objects, size_t count) {
    for (size_t index = 0; index < count; index++) {
        bb_reclaimer_decrement(reclaimer, objects[index]);
    }
}

static void end_epoch(void *state, bool thorough) {
    struct bb_deferred_logs *logs = state;
    bb_queue_set_consume_all(logs->second, increment_each, logs->reclaimer);
    bb_queue_set_consume_all(logs->first, decrement_each, logs->reclaimer);
    bb_reclaimer_protect_locals(logs->reclaimer);
    bb_reclaimer_end_epoch(logs->reclaimer, thorough);
}

static const struct bb_fast_paths paths = {.store = store, .copy = copy, .allocate = allocate};
static const struct bb_collector collector = {
    .create = create,
    .attach = bb_deferred_logs_attach,
    .detach = bb_deferred_logs_detach,
    .end_epoch = end_epoch,
};
static const struct bb_counting counting = {.read = bb_read_count_word,
                                            .write = bb_write_count_word};

BB_DEFINE_BARRIER(logged_counts, paths, BB_C_ONLY | BB_USES_ATOMICS, .name = "logged-counts",
                  .summary = "logs an increment and a decrement for each store",
                  .counting = &counting, .collectors = {&collector});
