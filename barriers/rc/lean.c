/* Lean 4's counts, which are plain until an object is shared.
 *
 * Invariant: a count is positive while one thread has the object, and negated once it is shared. A
 * shared object refers only to shared ones. With more than one thread, the pinned objects start out
 * shared, since any thread may reach them. Zero would mean an object that is never counted.
 * Source: Ullrich and de Moura, "Counting Immutable Beans", 2019; the Lean 4 runtime.
 * Fast path: for each count, a load, a test and a plain store; and a test of the holder's count.
 * Ordering: only an object's one thread can reach it while its count is positive, so the walk that
 * negates counts races with nothing. The exchange that follows publishes them. */
#include "barriers/rc/count_steps.h"

#include <barrierbench.h>

/* The header's `state` repeats the sign, for collectors that take a count through zero. */
enum {
    UNSHARED,
    SHARED
};

BB_INLINE int64_t signed_count(const struct bb_object *object) {
    return (int64_t)__atomic_load_n(&object->count, __ATOMIC_RELAXED);
}

/* Adds `step` to a count that is above `least`, and otherwise returns false. */
BB_INLINE bool step_plainly(struct bb_context context, struct bb_object *object, int64_t least,
                            int64_t step) {
    bb_count_event(context, BB_COUNT_UPDATES, 1);
    if (context.mode.assembly) {
        return bb_asm_step_count_above(&object->count, least, step);
    }
    int64_t count = signed_count(object);
    if (BB_UNLIKELY(count <= least)) {
        return false;
    }
    object->count = (uint64_t)(count + step);
    return true;
}

BB_INLINE void increment(struct bb_context context, struct bb_object *object) {
    if (step_plainly(context, object, 0, 1) || signed_count(object) == 0) {
        return;
    }
    bb_count_exit(context, "shared-count");
    bb_count_event(context, BB_ATOMICS, 1);
    if (context.mode.assembly) {
        bb_asm_add_atomically(&object->count, UINT64_MAX, context.mode.lse);
    } else {
        __atomic_fetch_sub(&object->count, 1, __ATOMIC_RELAXED);
    }
}

static BB_SLOW_PATH bool decrement_shared(struct bb_object *object) {
    return __atomic_add_fetch(&object->count, 1, __ATOMIC_ACQ_REL) == 0;
}

BB_INLINE bool decrement(struct bb_context context, struct bb_object *object) {
    if (step_plainly(context, object, 1, -1)) {
        return false;
    }
    int64_t count = signed_count(object);
    if (count >= 0) {
        return count == 1;
    }
    bb_count_exit(context, "shared-count");
    bb_count_event(context, BB_ATOMICS, 1);
    return decrement_shared(object);
}

/* Lean never updates a shared object in place. */
BB_INLINE bool is_only_reference(struct bb_context context, const struct bb_object *object) {
    (void)context;
    return signed_count(object) == 1;
}

static const struct bb_count_steps steps = {.increment = increment,
                                            .decrement = decrement,
                                            .is_only_reference = is_only_reference,
                                            .at_zero = BB_FREE_AT_ONCE};
BB_DEFINE_COUNTED_HOOKS(counted, steps)

BB_INLINE void share_one(struct bb_thread *thread, struct bb_object *object) {
    struct bb_object_list *unscanned = thread->own;
    if (object && signed_count(object) > 0) {
        bb_tally_exit(&thread->tally, "object-shared");
        object->count = -object->count;
        object->state = SHARED;
        unscanned->objects[unscanned->count++] = object;
    }
}

/* Shares all that the value leads to, stopping at objects that are shared already. */
static BB_SLOW_PATH void share(struct bb_thread *thread, struct bb_object *value) {
    struct bb_object_list *unscanned = thread->own;
    bb_tally_event(&thread->tally, BB_SLOW_PATHS, 1);
    share_one(thread, value);
    while (unscanned->count > 0) {
        struct bb_object *object = unscanned->objects[--unscanned->count];
        for (size_t index = 0; index < bb_slot_count(object); index++) {
            share_one(thread,
                      bb_decode(bb_slot_load_bits(bb_slot_at(object, index, false), false), false));
        }
    }
}

BB_INLINE void move(struct bb_context context, struct bb_write write) {
    struct bb_object *old;
    if (context.mode.assembly ? bb_asm_count_is_positive(&write.object->count)
                              : BB_LIKELY(signed_count(write.object) > 0)) {
        old = bb_swap_slot(context, write);
    } else {
        bb_count_exit(context, "shared-holder");
        share(context.thread, write.value);
        old = (struct bb_object *)bb_exchange(context, write.slot, (uintptr_t)write.value);
    }
    counted_drop_old(context, old);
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

static uint64_t read_count(const struct bb_object *object) {
    return object->state == SHARED ? -object->count : object->count;
}

static void write_count(struct bb_object *object, uint64_t count) {
    object->count = object->state == SHARED ? -count : count;
}

/* A stream may have a pinned object allocated, and other threads' streams still name it. */
BB_INLINE void allocate(struct bb_context context, struct bb_local *local) {
    bb_counted_allocate(context, local);
    if (BB_UNLIKELY(local->object->flags & BB_OBJECT_PINNED)) {
        local->object->count = local->object->state == SHARED ? UINT64_MAX : 1;
    } else {
        local->object->state = UNSHARED;
    }
}

static const struct bb_fast_paths paths = {
    BB_COUNTED_LOCAL_HOOKS(counted), .store = store, .copy = copy,
    .copy_overlapping = copy,        .move = move,   .allocate = allocate};

static void *create(struct bb_runtime *runtime) {
    const struct bb_heap *heap = &runtime->heap;
    unsigned threads = runtime->settings.threads;
    for (unsigned index = 0; index < threads; index++) {
        if (!bb_object_list_init(runtime->threads[index]->own, heap, 1)) {
            return NULL;
        }
    }
    for (struct bb_object *object = bb_heap_next_object(heap, heap->base, bb_heap_end(heap));
         object && threads > 1; object = bb_heap_next_object(heap, object + 1, bb_heap_end(heap))) {
        object->state = object->flags & BB_OBJECT_PINNED ? SHARED : UNSHARED;
    }
    return bb_reclaimer_create(runtime);
}

static const struct bb_collector collector = {.create = create,
                                              .end_epoch = bb_reclaimer_end_epoch};
static const struct bb_counting counting = {
    .read = read_count, .write = write_count, .counts_locals = true};

BB_DEFINE_BARRIER(rc_lean, paths, BB_USES_ATOMICS | BB_BUFFERS_CANDIDATES, .name = "rc-lean",
                  .family = "counting",
                  .summary = "plain counts until a store shares the object, then atomic (Lean 4)",
                  .invariant = BB_EXACT_COUNTS, .counting = &counting,
                  .thread_bytes = sizeof(struct bb_object_list), .collectors = {&collector});
