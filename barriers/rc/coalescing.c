/* Coalescing counts: of all the values that a slot has in an epoch, only the first and the last are
 * counted. rc-ulterior adds a copying nursery, whose objects are never counted at all.
 *
 * Invariant: an object that has changed since the last collection is new, or has one log entry with
 * the slots that it had then.
 * Source: Levanoni and Petrank 2001, with the object log of their 2006 paper; Blackburn and
 * McKinley, "Ulterior Reference Counting", 2003. Fast path: a test of the object's log index; for
 * rc-coalescing, also of the thread's snoop flag. Ordering: no atomic operation is needed. A thread
 * copies the slots and only then looks at the index again, while the index is set before any store
 * to a slot. So a copy that is kept was made before the first change, and threads that race make
 * equal copies. A store that found the index set depends on that load, which is enough where stores
 * reach all CPUs at once, as on both of ours. */
#include "barriers/rc/coalescing.h"

#include "barriers/rc/deferred_logs.h"

#include <barrierbench.h>

#include <err.h>
#include <stdlib.h>

void bb_log_object(struct bb_thread *thread, struct bb_object *object) {
    struct bb_object_log *log = thread->own;
    size_t slot_count = bb_slot_count(object);
    bb_tally_event(&thread->tally, BB_SLOW_PATHS, 1);
    if (log->next + 1 + slot_count > log->end) {
        errx(EXIT_FAILURE, "a thread's object log is full");
    }
    uint64_t *entry = log->words + log->next;
    entry[0] = (uintptr_t)object;
    for (size_t index = 0; index < slot_count; index++) {
        entry[1 + index] =
            __atomic_load_n((uint64_t *)bb_slot_at(object, index, false), __ATOMIC_ACQUIRE);
    }
    if (__atomic_load_n(&object->log_index, __ATOMIC_RELAXED) == 0) {
        __atomic_store_n(&object->log_index, (uint32_t)log->next, __ATOMIC_RELEASE);
        log->next += 1 + slot_count;
    }
    __atomic_thread_fence(__ATOMIC_RELEASE);
}

/* While the collector takes its sliding view, an object could move from a part that it has not seen
 * to one that it has. So whatever is stored in that time is kept through the collection. */
BB_INLINE void snoop(struct bb_context context, struct bb_object *value) {
    if (!bb_is_null(context, value)) {
        bb_count_exit(context, "snooped");
        bb_enqueue(context, &context.thread->satb_queue, value);
    }
}

BB_INLINE void log_and_store(struct bb_context context, struct bb_write write) {
    bb_log_before_first_change(context, write.object);
    bb_store(context, write);
}

BB_INLINE void log_and_copy(struct bb_context context, struct bb_copy range) {
    bb_log_before_first_change(context, range.array);
    bb_copy(context, range);
}

BB_INLINE void store(struct bb_context context, struct bb_write write) {
    log_and_store(context, write);
    if (bb_satb_is_active(context)) {
        snoop(context, write.value);
    }
}

/* While snooping, each value is read once, so that the one stored is the one recorded. */
BB_INLINE void copy(struct bb_context context, struct bb_copy range) {
    if (bb_satb_is_active(context)) {
        bb_copy_by_stores(context, range, store);
    } else {
        log_and_copy(context, range);
    }
}

BB_INLINE void allocate(struct bb_context context, struct bb_local *local) {
    local->object = bb_take_free_cell(context.thread);
    __atomic_store_n(&local->object->log_index, BB_LOGGED_AS_NEW, __ATOMIC_RELAXED);
    bb_enqueue(context, &context.thread->log_queue, local->object);
}

BB_INLINE void allocate_in_nursery(struct bb_context context, struct bb_local *local) {
    local->object = bb_take_nursery_cell(context.thread);
    local->object->log_index = BB_LOGGED_AS_NEW;
}

static const struct bb_fast_paths paths = {
    .store = store, .copy = copy, .copy_overlapping = copy, .allocate = allocate};
static const struct bb_fast_paths ulterior_paths = {.store = log_and_store,
                                                    .copy = log_and_copy,
                                                    .copy_overlapping = log_and_copy,
                                                    .allocate = allocate_in_nursery};

BB_DEFINE_BARRIER(rc_coalescing, paths, BB_IS_FEATURED, .name = "rc-coalescing",
                  .family = "counting",
                  .summary = "logs an object's first change in an epoch (Levanoni and Petrank)",
                  .invariant = BB_DEFERRED_COUNTS, .counting = &bb_coalesced_counting,
                  .collectors = {&bb_coalescing_collector});

BB_DEFINE_BARRIER(rc_ulterior, ulterior_paths, BB_HAS_NURSERY, .name = "rc-ulterior",
                  .family = "counting",
                  .summary = "a copying nursery, with coalesced counts for mature objects only",
                  .invariant = BB_DEFERRED_COUNTS, .counting = &bb_coalesced_counting,
                  .collectors = {&bb_ulterior_collector});
