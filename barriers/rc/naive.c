/* Naive counting without atomics, whole and with the pairs cancelled that a compiler can prove
 * needless.
 *
 * Invariant: an object's count is the number of slots and locals that refer to it, borrows aside.
 * Source: Collins 1960. rc-elided does not count a move, or a borrow: a load whose slot keeps its
 * value while the local is in use, such as the cursor of a loop that stores nothing.
 * Fast path: increment the new target, swap the slot, decrement the old target.
 * Ordering: none is needed, since each object belongs to one thread. */
#include "barriers/rc/count_steps.h"

#include <barrierbench.h>

BB_DEFINE_COUNTED_HOOKS(counted, bb_plain_count_steps)

static const struct bb_fast_paths paths = {BB_COUNTED_HOOKS(counted),
                                           .allocate = bb_counted_allocate};

static const struct bb_fast_paths elided_paths = {
    BB_COUNTED_HOOKS(counted), .allocate = bb_counted_allocate, .move = counted_move};

enum {
    TRAITS = BB_THREAD_CONFINED | BB_BUFFERS_CANDIDATES
};

BB_DEFINE_BARRIER(rc_plain, paths, TRAITS | BB_IS_FEATURED, .name = "rc-plain",
                  .family = "counting",
                  .summary = "counts every heap and local reference, without atomics",
                  .invariant = BB_EXACT_COUNTS, .counting = &bb_immediate_counting,
                  .collectors = {&bb_immediate_collector});

BB_DEFINE_BARRIER(rc_elided, elided_paths, TRAITS, .name = "rc-elided", .family = "counting",
                  .summary = "as rc-plain, less the moves and borrows that a compiler would elide",
                  .invariant = BB_EXACT_COUNTS, .counting = &bb_immediate_counting,
                  .collectors = {&bb_immediate_collector});
