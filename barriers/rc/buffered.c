/* rc-atomic with a per-thread buffer in front of the counts. No runtime that we model has it.
 *
 * A thread keeps the references that it drops as spares, in a small table, and its next increments
 * of that object use them up. Only a miss touches the count.
 * Invariant: a count is the object's references plus the threads' spares, so it is never too low.
 * The tables are emptied when an epoch ends. An object dies then, or when it is evicted.
 * Fast path: a hash, a compare and a plain add, twice, and the exchange of the slot.
 * Ordering: count_word.h. A spare is a reference like any other, which its thread holds. */
#include "barriers/rc/count_steps.h"

#include <barrierbench.h>

enum {
    TABLE_SHIFT = 8
};

struct spares {
    struct bb_object *object;
    uint64_t count;
};

struct table {
    struct spares entries[1 << TABLE_SHIFT];
};

/* Fibonacci hashing: objects lie at regular strides, which the low bits alone would not spread. */
BB_INLINE struct spares *spares_for(struct bb_context context, const struct bb_object *object) {
    uint32_t hash = (uint32_t)(uintptr_t)object * 0x9e3779b1U;
    return &((struct table *)context.thread->own)->entries[hash >> (32 - TABLE_SHIFT)];
}

/* True if they were the last references. */
BB_INLINE bool give_back(struct bb_context context, struct bb_object *object, uint64_t count) {
    if (bb_may_need_buffering(context, object) && bb_peek_count(object) != count) {
        bb_buffer_candidate(context.thread, object);
    }
    return bb_subtract_atomically(context, object, count);
}

/* Not kept as a spare: that could evict another, and so free within a free. */
BB_INLINE bool drop_child(struct bb_context context, struct bb_local child) {
    return give_back(context, child.object, 1);
}

BB_DEFINE_FREEING(free_dead, drop_child)

BB_INLINE void evict(struct bb_context context, struct spares *spares, struct spares next) {
    struct spares evicted = *spares;
    *spares = next;
    if (evicted.count > 0 && give_back(context, evicted.object, evicted.count)) {
        free_dead(context.thread, evicted.object);
    }
}

BB_INLINE void increment(struct bb_context context, struct bb_object *object) {
    struct spares *spares = spares_for(context, object);
    if (BB_LIKELY(spares->object == object && spares->count > 0)) {
        spares->count--;
    } else {
        bb_count_exit(context, "no-spare");
        bb_add_atomically(context, object, 1);
    }
}

/* A spare is still counted, so only an eviction reaches zero. */
BB_INLINE bool decrement(struct bb_context context, struct bb_object *object) {
    struct spares *spares = spares_for(context, object);
    if (BB_LIKELY(spares->object == object)) {
        spares->count++;
    } else {
        bb_count_exit(context, "spares-evicted");
        evict(context, spares, (struct spares){object, 1});
    }
    return false;
}

BB_INLINE bool is_only_reference(struct bb_context context, const struct bb_object *object) {
    const struct spares *spares = spares_for(context, object);
    return bb_peek_count(object) == 1 + (spares->object == object ? spares->count : 0);
}

static const struct bb_count_steps steps = {.increment = increment,
                                            .decrement = decrement,
                                            .is_only_reference = is_only_reference,
                                            .at_zero = BB_FREE_AT_ONCE};
BB_DEFINE_COUNTED_HOOKS(counted, steps)

static const struct bb_fast_paths paths = {
    BB_COUNTED_HOOKS_WITH_MOVES(counted), .allocate = bb_counted_allocate, .exchanges_slots = true};

static void *create(struct bb_runtime *runtime) {
    return bb_reclaimer_create(runtime);
}

static BB_SLOW_PATH void end_epoch(void *state, bool thorough) {
    struct bb_reclaimer *reclaimer = state;
    struct bb_runtime *runtime = reclaimer->runtime;
    struct bb_mode mode = {.counting = true, .trial = reclaimer->buffers_candidates};
    for (unsigned index = 0; index < runtime->settings.threads; index++) {
        struct bb_context context = {.thread = runtime->threads[index], .mode = mode};
        struct table *table = context.thread->own;
        for (size_t entry = 0; entry < BB_LENGTH(table->entries); entry++) {
            evict(context, &table->entries[entry], (struct spares){NULL, 0});
        }
    }
    bb_reclaimer_end_epoch(reclaimer, thorough);
}

static const struct bb_collector collector = {.create = create, .end_epoch = end_epoch};

BB_DEFINE_BARRIER(rc_buffered, paths, BB_USES_ATOMICS | BB_BUFFERS_CANDIDATES,
                  .name = "rc-buffered", .family = "counting",
                  .summary = "as rc-atomic, but a thread reuses the references that it dropped",
                  .invariant = "each count equals the references plus the threads' spares",
                  .thread_bytes = sizeof(struct table), .counting = &bb_immediate_counting,
                  .collectors = {&collector});
