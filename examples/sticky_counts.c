/* Immediate counting with a four-bit count, which sticks once it is full.
 *
 * Invariant: an object's count is the number of slots and locals that refer to it, or else STUCK.
 * Only the backup trace frees an object whose count stuck.
 * Ordering: none is needed, since each object belongs to one thread. */
#include <barrierbench.h>

#include "barriers/rc/count_steps.h"

enum {
    STUCK = 15
};

BB_INLINE bool is_stuck(struct bb_context context, const struct bb_object *object) {
    if (BB_UNLIKELY(object->count == STUCK)) {
        bb_count_exit(context, "count-stuck");
        return true;
    }
    return false;
}

BB_INLINE void increment(struct bb_context context, struct bb_object *object) {
    if (!is_stuck(context, object)) {
        bb_increment(context, object);
    }
}

BB_INLINE bool decrement(struct bb_context context, struct bb_object *object) {
    return !is_stuck(context, object) && bb_decrement(context, object);
}

static const struct bb_count_steps steps = {
    .increment = increment,
    .decrement = decrement,
    .is_only_reference = bb_count_is_one,
    .at_zero = BB_FREE_AT_ONCE,
};
BB_DEFINE_COUNTED_HOOKS(sticky, steps)

static const struct bb_fast_paths paths = {BB_COUNTED_HOOKS_WITH_MOVES(sticky),
                                           .allocate = bb_counted_allocate};

static const struct bb_counting counting = {
    .read = bb_read_count_word,
    .write = bb_write_count_word,
    .counts_locals = true,
    .stuck_count = STUCK,
};

BB_DEFINE_BARRIER(sticky_counts, paths, BB_C_ONLY | BB_THREAD_CONFINED, .name = "sticky-counts",
                  .summary = "counts every reference, up to 15", .counting = &counting,
                  .collectors = {&bb_immediate_collector});
