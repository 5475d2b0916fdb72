/* Swift's strong references.
 *
 * Invariant: an object's count word holds one less than the number of slots and locals that refer
 * to it, or else says that the object is being destroyed.
 * Source: the Swift runtime's swift_retain and swift_release.
 * Fast path: load the old value, call to retain the new, store plainly, call to release the old.
 * Each call tests for null, and then runs a CAS loop. A move needs no retain. The two functions are
 * compiled C in every kernel, as Swift's are compiled C++. Ordering: count_word.h. */
#include "barriers/rc/count_steps.h"

#include <barrierbench.h>

/* The count word. A strong count that overflows or underflows reaches the sign bit. */
static const uint64_t unowned_one = UINT64_C(1) << 1;
static const uint64_t deiniting = UINT64_C(1) << 32;
static const uint64_t strong_one = UINT64_C(1) << 33;

BB_INLINE void increment(struct bb_context context, struct bb_object *object) {
    uint64_t seen = __atomic_load_n(&object->count, __ATOMIC_RELAXED);
    bb_count_event(context, BB_COUNT_UPDATES, 1);
    do {
        if (BB_UNLIKELY((int64_t)(seen + strong_one) < 0)) {
            __builtin_trap();
        }
    } while (!bb_compare_and_swap(context, &object->count, &seen, seen + strong_one, false));
}

BB_INLINE bool decrement(struct bb_context context, struct bb_object *object) {
    uint64_t seen = __atomic_load_n(&object->count, __ATOMIC_RELAXED);
    bb_count_event(context, BB_COUNT_UPDATES, 1);
    for (;;) {
        if (BB_LIKELY((int64_t)(seen - strong_one) >= 0)) {
            if (bb_compare_and_swap(context, &object->count, &seen, seen - strong_one, true)) {
                return false;
            }
        } else if (bb_compare_and_swap(context, &object->count, &seen, seen | deiniting, true)) {
            (void)bb_peek_count(object);
            return true;
        }
    }
}

BB_INLINE bool is_only_reference(struct bb_context context, const struct bb_object *object) {
    (void)context;
    return bb_peek_count(object) < strong_one;
}

static const struct bb_count_steps steps = {.increment = increment,
                                            .decrement = decrement,
                                            .is_only_reference = is_only_reference,
                                            .at_zero = BB_FREE_AT_ONCE};
BB_DEFINE_COUNTED_HOOKS(counted, steps)

static BB_SLOW_PATH void swift_retain(struct bb_object *object) {
    if (object) {
        increment((struct bb_context){0}, object);
    }
}

static BB_SLOW_PATH void swift_release(struct bb_thread *thread, struct bb_object *object) {
    counted_drop_old((struct bb_context){.thread = thread}, object);
}

static BB_SLOW_PATH void swift_release_for_trial(struct bb_thread *thread,
                                                 struct bb_object *object) {
    counted_drop_old((struct bb_context){.thread = thread, .mode.trial = true}, object);
}

/* The calls are on the fast path and so must not tally. The counting build takes the same steps in
 * line. */
BB_INLINE void retain(struct bb_context context, struct bb_object *object) {
    if (!context.mode.counting) {
        swift_retain(object);
    } else if (object) {
        increment(context, object);
    }
}

BB_INLINE void drop(struct bb_context context, struct bb_object *object) {
    if (context.mode.counting) {
        counted_drop_old(context, object);
    } else if (context.mode.trial) {
        swift_release_for_trial(context.thread, object);
    } else {
        swift_release(context.thread, object);
    }
}

BB_INLINE void store(struct bb_context context, struct bb_write write) {
    struct bb_object *old = bb_load(context, write.slot);
    retain(context, write.value);
    bb_store(context, write);
    drop(context, old);
}

BB_INLINE void move(struct bb_context context, struct bb_write write) {
    drop(context, bb_swap_slot(context, write));
}

BB_INLINE void copy(struct bb_context context, struct bb_copy range) {
    bb_copy_by_stores(context, range, store);
}

BB_INLINE void revive(struct bb_context context, struct bb_local *local, struct bb_object *object) {
    retain(context, object);
    local->object = object;
}

BB_INLINE void acquire(struct bb_context context, struct bb_local *local, struct bb_slot *slot) {
    revive(context, local, bb_load(context, slot));
}

BB_INLINE void duplicate(struct bb_context context, struct bb_local *local, struct bb_local *from) {
    revive(context, local, from->object);
}

/* An exit is about a store's old value, so a local's release takes none. */
BB_INLINE void release(struct bb_context context, struct bb_local dropped) {
    if (context.mode.counting) {
        counted_release(context, dropped);
    } else {
        drop(context, dropped.object);
    }
}

BB_INLINE void allocate(struct bb_context context, struct bb_local *local) {
    local->object = bb_take_free_cell(context.thread);
    local->object->count = unowned_one;
}

static const struct bb_fast_paths paths = {
    .store = store,
    .copy = copy,
    .copy_overlapping = copy,
    .allocate = allocate,
    .acquire = acquire,
    .duplicate = duplicate,
    .revive = revive,
    .release = release,
    .is_unique = counted_is_unique,
    .move = move,
    .counts_borrows = true,
};

static uint64_t read_count(const struct bb_object *object) {
    return object->count & deiniting ? 0 : object->count / strong_one + 1;
}

static void write_count(struct bb_object *object, uint64_t count) {
    object->count = unowned_one | (count ? (count - 1) * strong_one : deiniting);
}

static const struct bb_counting counting = {
    .read = read_count, .write = write_count, .counts_locals = true};

BB_DEFINE_BARRIER(rc_swift, paths, BB_BUFFERS_CANDIDATES | BB_FORBIDS_SLOT_RACES,
                  .name = "rc-swift", .family = "counting",
                  .summary = "a call and a CAS loop for each count; moves are free (Swift)",
                  .invariant = BB_EXACT_COUNTS, .counting = &counting,
                  .collectors = {&bb_immediate_collector});
