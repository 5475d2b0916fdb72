/* Rust's Arc, in a slot of type Option<Arc<T>>.
 *
 * Invariant: an object's strong count is the number of slots and locals that own it. A borrow owns
 * nothing. All the strong references together hold one weak reference.
 * Source: Rust's standard library, as rustc compiles it; docs/barriers.md compares the two.
 * Fast path: an atomic add with a test for overflow, an atomic subtraction, and only then a plain
 * store. A move needs no add. Ordering: count_word.h. */
#include "barriers/rc/count_steps.h"

#include <barrierbench.h>

BB_INLINE void increment(struct bb_context context, struct bb_object *object) {
    bb_count_event(context, BB_COUNT_UPDATES, 1);
    bb_count_event(context, BB_ATOMICS, 1);
    if (context.mode.assembly
            ? bb_asm_increment_overflows(&object->count, context.mode.lse)
            : BB_UNLIKELY((int64_t)__atomic_fetch_add(&object->count, 1, __ATOMIC_RELAXED) < 0)) {
        __builtin_trap();
    }
}

/* The header's `state` is the weak count. The workloads' weak references are not counted, so the
 * last strong reference always takes the last weak one with it. */
BB_INLINE bool decrement(struct bb_context context, struct bb_object *object) {
    if (!bb_decrement_atomically(context, object)) {
        return false;
    }
    bb_count_event(context, BB_ATOMICS, 1);
    __atomic_fetch_sub(&object->state, 1, __ATOMIC_RELEASE);
    return true;
}

static const struct bb_count_steps steps = {.increment = increment,
                                            .decrement = decrement,
                                            .is_only_reference = bb_shared_count_is_one,
                                            .at_zero = BB_FREE_AT_ONCE};
BB_DEFINE_COUNTED_HOOKS(counted, steps)

/* The slot dangles between the two steps, but no other thread may look at it. */
BB_INLINE void move(struct bb_context context, struct bb_write write) {
    counted_drop_old(context, bb_load(context, write.slot));
    bb_store(context, write);
}

BB_INLINE void store(struct bb_context context, struct bb_write write) {
    if (!bb_is_null(context, write.value)) {
        increment(context, write.value);
    }
    move(context, write);
}

BB_INLINE void copy(struct bb_context context, struct bb_copy range) {
    bb_copy_by_stores(context, range, store);
}

BB_INLINE void allocate(struct bb_context context, struct bb_local *local) {
    bb_counted_allocate(context, local);
    local->object->state = 1;
}

static const struct bb_fast_paths paths = {
    BB_COUNTED_LOCAL_HOOKS(counted), .store = store, .copy = copy,
    .copy_overlapping = copy,        .move = move,   .allocate = allocate};

BB_DEFINE_BARRIER(rc_rust, paths, BB_USES_ATOMICS | BB_BUFFERS_CANDIDATES | BB_FORBIDS_SLOT_RACES,
                  .name = "rc-rust", .family = "counting",
                  .summary = "atomic counts, a plain slot, free moves and borrows (Rust's Arc)",
                  .invariant = BB_EXACT_COUNTS, .counting = &bb_immediate_counting,
                  .collectors = {&bb_immediate_collector});
