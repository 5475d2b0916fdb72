/* Baker's deferred increments: a loaded or copied local is not counted, since the reference that it
 * came from anchors the object.
 *
 * Invariant: an object's count is the number of slots and counted locals that refer to it. An
 * uncounted local becomes counted if its object's last counted reference goes, and at a safepoint.
 * Source: Baker, "Minimizing Reference Count Updating with Deferred and Anchored Pointers", 1994.
 * Fast path: stores are rc-plain's, which count a local as it escapes. Loads, copies and most
 * releases touch no count.
 * Ordering: none is needed. Objects belong to one thread, or another could kill an anchor unseen.
 */
#include "barriers/kernels.h"
#include "barriers/rc/freeing.h"
#include "barriers/rc/plain_steps.h"

enum {
    COUNTED,
    ANCHORED
};

/* Hands the dying reference to a local that depended on it, if there is one. */
BB_INLINE bool is_taken_over(struct bb_context context, struct bb_object *object) {
    for (size_t index = 0; index < BB_LOCALS; index++) {
        struct bb_local *local = &context.thread->locals[index];
        if (local->object == object) {
            bb_count_exit(context, "anchor-died");
            local->tag = COUNTED;
            bb_increment(context, object);
            return true;
        }
    }
    return false;
}

BB_INLINE bool bb_drop_child(struct bb_context context, struct bb_local reference) {
    return bb_drop_count(context, reference.object) && !is_taken_over(context, reference.object);
}

/* The slow path has to see the locals, so only then do they leave their registers. */
BB_INLINE void bb_at_zero(struct bb_context context, struct bb_object *object) {
    if (context.locals) {
        bb_copy_locals(context.thread->locals, context.locals);
    }
    if (!is_taken_over(context, object)) {
        bb_free_dead(context.thread, object);
    }
    if (context.locals) {
        bb_copy_locals(context.locals, context.thread->locals);
    }
}

BB_INLINE void anchor(struct bb_context context, struct bb_local *local, struct bb_object *object) {
    (void)context;
    local->object = object;
    local->tag = object ? ANCHORED : COUNTED;
}

BB_INLINE void acquire(struct bb_context context, struct bb_local *local, struct bb_slot *slot) {
    anchor(context, local, bb_load(context, slot));
}

BB_INLINE void duplicate(struct bb_context context, struct bb_local *local, struct bb_local *from) {
    anchor(context, local, from->object);
}

BB_INLINE void release(struct bb_context context, struct bb_local dropped) {
    if (dropped.tag == COUNTED) {
        bb_counted_release(context, dropped);
    }
}

BB_INLINE bool is_unique(struct bb_context context, const struct bb_local *local) {
    _Static_assert(BB_LOCALS == 4, "one term for each");
    const struct bb_local *locals = context.locals;
    int holders = (locals[0].object == local->object) + (locals[1].object == local->object) +
                  (locals[2].object == local->object) + (locals[3].object == local->object);
    return local->tag == COUNTED && holders == 1 && local->object->count == 1;
}

static const struct bb_fast_paths paths = {
    .store = bb_counted_store,
    .copy = bb_counted_copy,
    .allocate = bb_counted_allocate,
    .acquire = acquire,
    .duplicate = duplicate,
    .revive = anchor,
    .release = release,
    .is_unique = is_unique,
};

static void *create(struct bb_runtime *runtime) {
    return bb_reclaimer_create(runtime);
}

/* A cycle collector could kill an anchor too, so it finds every local counted. */
static void end_epoch(void *state, bool thorough) {
    struct bb_reclaimer *reclaimer = state;
    for (size_t index = 0; index < (size_t)reclaimer->runtime->settings.threads * BB_LOCALS;
         index++) {
        struct bb_local *local = bb_runtime_local(reclaimer->runtime, index);
        if (local->tag == ANCHORED) {
            local->tag = COUNTED;
            bb_reclaimer_increment(reclaimer, local->object);
        }
    }
    bb_reclaimer_end_epoch(reclaimer, thorough);
}

static const struct bb_collector collector = {.create = create, .end_epoch = end_epoch};

BB_DEFINE_BARRIER(
    rc_baker, paths, BB_THREAD_CONFINED | BB_BUFFERS_CANDIDATES, .name = "rc-baker",
    .family = "counting",
    .summary = "a local stays uncounted until it escapes or its anchor dies (Baker)",
    .invariant = "each count equals the slots and the counted locals that refer to it",
    .counting = &bb_immediate_counting, .collectors = {&collector});
