/* Baker's anchored pointers: a local that points into an immutable structure is not counted, while
 * a reference in an enclosing scope, its anchor, keeps that structure alive.
 *
 * Invariant: an object's count is the number of slots and unanchored locals that refer to it. The
 * increment that an anchored local put off is cancelled when the local is dropped, and made when it
 * is stored or outlives the scope. No anchor dies within its scope, so a zero searches nothing.
 * Source: Baker, "Minimizing Reference Count Updating with Deferred and Anchored Pointers", 1994.
 * His pointers hold the depth of the anchor's frame. The workloads make no calls, so each depth is
 * known when they are compiled, and one bit is left.
 * Fast path: stores are rc-elided's. A release or a move first tests the bit.
 * Ordering: none is needed, since each object belongs to one thread. */
#include "barriers/rc/count_steps.h"

#include <barrierbench.h>

BB_DEFINE_COUNTED_HOOKS(counted, bb_plain_count_steps)

/* A local's tag. */
enum {
    COUNTED,
    ANCHORED
};

BB_INLINE void anchor(struct bb_context context, struct bb_local *local, struct bb_object *object) {
    (void)context;
    local->object = object;
    local->tag = object ? ANCHORED : COUNTED;
}

/* An ordinary copy of an anchored local is how its value outlives the anchor's scope. */
BB_INLINE void duplicate(struct bb_context context, struct bb_local *local, struct bb_local *from) {
    if (from->tag == ANCHORED) {
        bb_count_exit(context, "anchor-died");
    }
    counted_duplicate(context, local, from);
}

BB_INLINE void release(struct bb_context context, struct bb_local dropped) {
    if (dropped.tag == COUNTED) {
        counted_release(context, dropped);
    }
}

/* An anchored local has no count to hand over. */
BB_INLINE void move(struct bb_context context, struct bb_write write) {
    if (write.origin->tag == ANCHORED) {
        bb_increment(context, write.value);
    }
    counted_move(context, write);
}

BB_INLINE bool is_unique(struct bb_context context, const struct bb_local *local) {
    return local->tag == COUNTED && counted_is_unique(context, local);
}

static const struct bb_fast_paths paths = {
    .store = counted_store,
    .copy = counted_copy,
    .copy_overlapping = counted_copy,
    .allocate = bb_counted_allocate,
    .acquire = counted_acquire,
    .duplicate = duplicate,
    .revive = counted_revive,
    .release = release,
    .is_unique = is_unique,
    .move = move,
    .anchor = anchor,
};

BB_DEFINE_BARRIER(
    rc_baker, paths, BB_THREAD_CONFINED | BB_BUFFERS_CANDIDATES, .name = "rc-baker",
    .family = "counting", .summary = "as rc-elided, less the locals that a scope anchors (Baker)",
    .invariant = "each count equals the slots and the counted locals that refer to it",
    .counting = &bb_immediate_counting, .collectors = {&bb_immediate_collector});
