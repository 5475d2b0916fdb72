/* Immediate counting for threads that share objects, and may race to store to one slot.
 *
 * Invariant: an object's count is the number of slots and locals that refer to it.
 * Source: Collins 1960, with each step made atomic. It models no one runtime: Rust and Swift forbid
 * a race on a slot, and so store to it plainly.
 * Fast path: an atomic add, an exchange of the slot, and an atomic subtraction. A move needs no
 * add. Ordering: count_word.h. */
#include "barriers/rc/count_steps.h"

#include <barrierbench.h>

BB_DEFINE_COUNTED_HOOKS(counted, bb_atomic_count_steps)

static const struct bb_fast_paths paths = {
    BB_COUNTED_HOOKS_WITH_MOVES(counted), .allocate = bb_counted_allocate, .exchanges_slots = true,
    .compare_and_set = counted_compare_and_set, .exchange = counted_exchange};

BB_DEFINE_BARRIER(rc_atomic, paths, BB_USES_ATOMICS | BB_BUFFERS_CANDIDATES | BB_IS_FEATURED,
                  .name = "rc-atomic", .family = "counting",
                  .summary = "atomic counts and an atomic exchange of the slot; moves are free",
                  .invariant = BB_EXACT_COUNTS, .counting = &bb_immediate_counting,
                  .collectors = {&bb_immediate_collector});
