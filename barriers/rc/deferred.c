/* Deferred counting: locals are not counted, so a count of zero only makes an object a suspect.
 *
 * Invariant: an object's count is the number of slots that refer to it, and an object whose count
 * is zero is in the zero-count table. A collection frees those that no local holds.
 * Source: Deutsch and Bobrow 1976.
 * Fast path: stores are rc-plain's. An allocation, and a count that reaches zero, append to the
 * table. Ordering: none is needed, since each object belongs to one thread. */
#include "barriers/rc/count_steps.h"
#include "barriers/rc/deferred_logs.h"

#include <barrierbench.h>

BB_INLINE void suspect(struct bb_context context, struct bb_object *object) {
    bb_enqueue(context, &context.thread->log_queue, object);
}

static const struct bb_count_steps steps = {.increment = bb_increment,
                                            .decrement = bb_decrement,
                                            .is_only_reference = bb_count_is_one,
                                            .at_zero = suspect};
BB_DEFINE_COUNTED_HOOKS(counted, steps)

BB_INLINE void allocate(struct bb_context context, struct bb_local *local) {
    local->object = bb_take_free_cell(context.thread);
    suspect(context, local->object);
}

static const struct bb_fast_paths paths = {.store = counted_store,
                                           .copy = counted_copy,
                                           .copy_overlapping = counted_copy,
                                           .allocate = allocate};

static void *create(struct bb_runtime *runtime) {
    struct bb_deferred_logs *logs = bb_runtime_allocate(runtime, sizeof *logs);
    /* Only an allocated object's count can reach zero. */
    return logs && bb_deferred_logs_init(logs, runtime, runtime->epoch_allocations > 0, 0) ? logs
                                                                                           : NULL;
}

static void add_to_table(void *reclaimer, void **objects, size_t count) {
    for (size_t index = 0; index < count; index++) {
        bb_reclaimer_suspect(reclaimer, objects[index]);
    }
}

static void end_epoch(void *state, bool thorough) {
    struct bb_deferred_logs *logs = state;
    bb_queue_set_consume_all(logs->first, add_to_table, logs->reclaimer);
    bb_reclaimer_protect_locals(logs->reclaimer);
    bb_reclaimer_end_epoch(logs->reclaimer, thorough);
}

static const struct bb_collector collector = {.create = create,
                                              .attach = bb_deferred_logs_attach,
                                              .detach = bb_deferred_logs_detach,
                                              .end_epoch = end_epoch};
static const struct bb_counting counting = {.read = bb_read_count_word,
                                            .write = bb_write_count_word};

BB_DEFINE_BARRIER(rc_deferred, paths, BB_THREAD_CONFINED | BB_BUFFERS_CANDIDATES,
                  .name = "rc-deferred", .family = "counting",
                  .summary = "counts slots only; a zero-count table is checked against the locals",
                  .invariant = BB_DEFERRED_COUNTS, .counting = &counting,
                  .collectors = {&collector});
