/* Naive reference counting, plain and atomic.
 *
 * Invariant: an object's count is the number of references to it. Counts have 64 bits, and each
 * reference takes 8 bytes of memory, so they cannot overflow.
 * Source: Collins 1960; the atomic orderings are those of Rust's Arc.
 * Fast path: increment the new target, swap the slot, decrement the old target. The increment
 * comes first, so storing the value that a slot already holds cannot free it.
 *
 * Ordering, in the atomic form. The exchange gives each old value to exactly one thread, and hands
 * over what was written to it. An increment is relaxed, because its caller holds a reference. A
 * decrement releases, and the last one acquires, so every use comes before the free. */
#include "barriers/kernels.h"
#include "barriers/rc/counts.h"

BB_INLINE bool is_null(struct bb_context context, const struct bb_object *object) {
    return context.mode.assembly ? bb_asm_is_null(object) : BB_UNLIKELY(!object);
}

BB_INLINE bool drop_plainly(struct bb_context context, struct bb_object *object) {
    bb_count_event(context, BB_COUNT_UPDATES, 1);
    return context.mode.assembly ? bb_asm_decrement(&object->count)
                                 : BB_UNLIKELY(--object->count == 0);
}

static BB_SLOW_PATH void free_plainly(struct bb_thread *thread, struct bb_object *object) {
    bb_free_dead(thread, object, drop_plainly);
}

BB_INLINE void store_plainly(struct bb_context context, struct bb_write write) {
    if (!is_null(context, write.value)) {
        bb_count_event(context, BB_COUNT_UPDATES, 1);
        if (context.mode.assembly) {
            bb_asm_increment(&write.value->count);
        } else {
            write.value->count++;
        }
    }
    struct bb_object *old = bb_load(context, write.slot);
    bb_store(context, write);
    if (is_null(context, old)) {
        bb_count_exit(context, "old-null");
    } else if (drop_plainly(context, old)) {
        bb_count_exit(context, "old-freed");
        free_plainly(context.thread, old);
    } else {
        bb_count_exit(context, "old-decremented");
    }
}

BB_INLINE bool drop_atomically(struct bb_context context, struct bb_object *object) {
    bb_count_event(context, BB_COUNT_UPDATES, 1);
    bb_count_event(context, BB_ATOMICS, 1);
    if (context.mode.assembly
            ? !bb_asm_decrement_atomically(&object->count, context.mode.lse)
            : BB_LIKELY(__atomic_sub_fetch(&object->count, 1, __ATOMIC_RELEASE) != 0)) {
        return false;
    }
    (void)__atomic_load_n(&object->count, __ATOMIC_ACQUIRE);
    return true;
}

static BB_SLOW_PATH void free_atomically(struct bb_thread *thread, struct bb_object *object) {
    bb_free_dead(thread, object, drop_atomically);
}

BB_INLINE void store_atomically(struct bb_context context, struct bb_write write) {
    if (!is_null(context, write.value)) {
        bb_count_event(context, BB_COUNT_UPDATES, 1);
        bb_count_event(context, BB_ATOMICS, 1);
        if (context.mode.assembly) {
            bb_asm_increment_atomically(&write.value->count, context.mode.lse);
        } else {
            __atomic_fetch_add(&write.value->count, 1, __ATOMIC_RELAXED);
        }
    }
    bb_count_event(context, BB_ATOMICS, 1);
    struct bb_object *old =
        context.mode.assembly
            ? bb_asm_exchange(write.slot, write.value, context.mode.lse)
            : (struct bb_object *)__atomic_exchange_n((uint64_t *)write.slot,
                                                      (uintptr_t)write.value, __ATOMIC_ACQ_REL);
    if (is_null(context, old)) {
        bb_count_exit(context, "old-null");
    } else if (drop_atomically(context, old)) {
        bb_count_exit(context, "old-freed");
        free_atomically(context.thread, old);
    } else {
        bb_count_exit(context, "old-decremented");
    }
}

BB_INLINE void copy_plainly(struct bb_context context, struct bb_copy range) {
    bb_copy_by_stores(context, range, store_plainly);
}

BB_INLINE void copy_atomically(struct bb_context context, struct bb_copy range) {
    bb_copy_by_stores(context, range, store_atomically);
}

static const struct bb_fast_paths plain_paths = {.store = store_plainly, .copy = copy_plainly};
static const struct bb_fast_paths atomic_paths = {.store = store_atomically,
                                                  .copy = copy_atomically};

static const char invariant[] = "each count equals the references to its object; zero frees it";

BB_DEFINE_BARRIER(rc_plain, plain_paths, BB_KEEPS_COUNTS | BB_THREAD_CONFINED, .name = "rc-plain",
                  .family = "counting",
                  .summary = "increments the new target and decrements the old, without atomics",
                  .invariant = invariant, .collectors = {&bb_immediate_counts});

BB_DEFINE_BARRIER(rc_atomic, atomic_paths, BB_KEEPS_COUNTS | BB_USES_ATOMICS, .name = "rc-atomic",
                  .family = "counting",
                  .summary = "as rc-plain, with atomic counts and an atomic exchange of the slot",
                  .invariant = invariant, .collectors = {&bb_immediate_counts});
