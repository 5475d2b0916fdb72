/* The SATB pre-write barrier, as G1 and Shenandoah compile it, and its collector halves.
 *
 * Invariant: while marking, a reference that is overwritten is logged first, so the marker reaches
 * every object that was reachable at the snapshot.
 * Source: Yuasa 1990; HotSpot's G1 pre barrier.
 * Fast path: a compare and a branch while marking is off. No fence, atomic or mark-bit test. */
#ifndef BB_BARRIERS_SATB_PRE_BARRIER_H
#define BB_BARRIERS_SATB_PRE_BARRIER_H

#include <barrierbench/steps.h>

#include BB_ARCH_FILE(barriers/satb)

enum {
    BB_SATB_TRAITS = BB_USES_MARKING | BB_USES_SATB_BUFFERS | BB_SUPPORTS_NARROW | BB_KEEPS_SNAPSHOT
};

#define BB_SATB_INVARIANT "whatever was reachable when marking began ends up marked"

extern const struct bb_collector bb_satb_collector;      /* lock-free stacks, two-fingered filter */
extern const struct bb_collector bb_satb_jdk8_collector; /* locked FIFO, order-keeping filter */
extern const struct bb_collector bb_satb_tuned_collector; /* as the first, filtering by vectors */

/* As the tuned one, but it scans the young roots first. It keeps an address in this one of
 * constants.own: a store into an object at or above that address needs no logging. */
extern const struct bb_collector bb_satb_old_only_collector;
enum {
    BB_SATB_HOLDER_LIMIT = 0
};

/* Logs each non-null slot. */
BB_SLOW_PATH void bb_satb_log_range(struct bb_queue *queue, struct bb_slot *first, size_t count,
                                    bool narrow, bool vector);

/* The flag is read for every store, as compiled Java reads it: the atomic stops the compiler from
 * hoisting it. */
BB_INLINE bool bb_satb_is_active(struct bb_context context) {
    struct bb_queue *queue = &context.thread->satb_queue;
    return context.mode.assembly ? bb_asm_queue_is_active(queue)
                                 : BB_UNLIKELY(__atomic_load_n(&queue->active, __ATOMIC_RELAXED));
}

BB_INLINE void bb_satb_log(struct bb_context context, struct bb_object *old) {
    if (context.mode.assembly ? bb_asm_is_null(old) : BB_UNLIKELY(!old)) {
        bb_count_exit(context, "old-null");
        return;
    }
    bb_count_exit(context, "old-logged");
    bb_enqueue(context, &context.thread->satb_queue, old);
}

BB_INLINE void bb_satb_log_old(struct bb_context context, struct bb_slot *slot) {
    bb_satb_log(context, bb_load(context, slot));
}

/* The pre barrier on a value that is already in a register: a weak reference's target, or what a
 * compare-and-set expects, since that is all that it can overwrite. */
BB_INLINE void bb_satb_keep_alive(struct bb_context context, struct bb_object *object) {
    if (!bb_satb_is_active(context)) {
        bb_count_exit(context, "marking-off");
        return;
    }
    bb_satb_log(context, object);
}

BB_INLINE void bb_satb_before_store(struct bb_context context, struct bb_slot *slot) {
    if (!bb_satb_is_active(context)) {
        bb_count_exit(context, "marking-off");
        return;
    }
    bb_satb_log_old(context, slot);
}

BB_INLINE void bb_satb_log_destination(struct bb_context context, struct bb_copy copy) {
    bb_count_exit(context, "range-logged");
    bb_count_event(context, BB_SLOW_PATHS, 1);
    bb_satb_log_range(&context.thread->satb_queue, copy.to, copy.count, context.mode.narrow,
                      context.constants.vector);
}

BB_INLINE void bb_satb_before_copy(struct bb_context context, struct bb_copy copy) {
    if (!bb_satb_is_active(context)) {
        bb_count_exit(context, "marking-off");
        return;
    }
    bb_satb_log_destination(context, copy);
}

BB_INLINE void bb_satb_copy(struct bb_context context, struct bb_copy copy) {
    bb_satb_before_copy(context, copy);
    bb_copy(context, copy);
}

BB_INLINE bool bb_satb_compare_and_set(struct bb_context context, struct bb_write write,
                                       struct bb_object *expected) {
    bb_satb_keep_alive(context, expected);
    return bb_compare_and_set(context, write, expected);
}

BB_INLINE void bb_satb_exchange(struct bb_context context, struct bb_write write,
                                struct bb_local *old) {
    bb_satb_before_store(context, write.slot);
    bb_exchange_slot(context, write, old);
}

/* For a struct bb_fast_paths: every hook of the pre barrier alone, but `store`. */
#define BB_SATB_HOOKS                                                 \
    .copy = bb_satb_copy, .compare_and_set = bb_satb_compare_and_set, \
    .exchange = bb_satb_exchange, .copy_overlapping = bb_satb_copy,   \
    .keep_alive = bb_satb_keep_alive

#endif
