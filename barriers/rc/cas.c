/* rc-atomic with a CAS loop in place of each atomic add, to show what the loop costs.
 *
 * Invariant: that of rc-atomic.
 * Source: that of rc-atomic. A runtime needs such a loop when the count shares its word with flags.
 * Fast path: two loads, two CASes and an exchange. A move needs one load and one CAS fewer.
 * Ordering: an increment is relaxed, a decrement releases, and the last acquires (count_word.h). */
#include "barriers/rc/count_steps.h"

#include <barrierbench.h>

/* Returns the count as it was. */
BB_INLINE uint64_t add(struct bb_context context, struct bb_object *object, uint64_t amount,
                       bool releases) {
    uint64_t seen = __atomic_load_n(&object->count, __ATOMIC_RELAXED);
    bb_count_event(context, BB_COUNT_UPDATES, 1);
    while (!bb_compare_and_swap(context, &object->count, &seen, seen + amount, releases)) {
    }
    return seen;
}

BB_INLINE void increment(struct bb_context context, struct bb_object *object) {
    add(context, object, 1, false);
}

BB_INLINE bool decrement(struct bb_context context, struct bb_object *object) {
    return BB_UNLIKELY(add(context, object, UINT64_MAX, true) == 1) && bb_peek_count(object) == 0;
}

static const struct bb_count_steps steps = {.increment = increment,
                                            .decrement = decrement,
                                            .is_only_reference = bb_shared_count_is_one,
                                            .at_zero = BB_FREE_AT_ONCE};
BB_DEFINE_COUNTED_HOOKS(counted, steps)

static const struct bb_fast_paths paths = {
    BB_COUNTED_HOOKS_WITH_MOVES(counted), .allocate = bb_counted_allocate, .exchanges_slots = true,
    .compare_and_set = counted_compare_and_set, .exchange = counted_exchange};

BB_DEFINE_BARRIER(rc_cas, paths, BB_USES_ATOMICS | BB_BUFFERS_CANDIDATES, .name = "rc-cas",
                  .family = "counting",
                  .summary = "as rc-atomic, with each count updated by a CAS loop",
                  .invariant = BB_EXACT_COUNTS, .counting = &bb_immediate_counting,
                  .collectors = {&bb_immediate_collector});
