/* A thread that changes the heap at random, only ever through the barrier's timed kernels.
 *
 * Its operands are the objects in its hand: a pinned array that no other thread writes. Threads
 * that hold the same object race on its slots. */
#ifndef BB_HARNESS_VERIFY_MUTATOR_H
#define BB_HARNESS_VERIFY_MUTATOR_H

#include "harness/verify/oracle.h"

enum {
    BB_HAND_SLOTS = 96,
    BB_SHAPES_PER_MUTATOR = 11,
};

struct bb_mutator {
    const struct bb_scenario_plan *plan;
    struct bb_thread *thread;
    struct bb_journal *journal;
    struct bb_random random;
    struct bb_region *nurseries[BB_SHAPES_PER_MUTATOR];
    struct bb_object *anchor; /* pinned; keeps part of the graph from one hand to the next */
    struct bb_object *hand;

    struct bb_object *held[BB_HAND_SLOTS];
};

/* Before the runtime starts. */
bool bb_mutator_claim(struct bb_mutator *mutator, struct bb_heap *heap, unsigned index);

/* One batch of stores, copies or allocations. */
void bb_mutator_act(struct bb_mutator *mutator);

/* At a safepoint: fills the hand afresh from `objects`. `dealer` does the stores. */
void bb_mutator_take_hand(struct bb_mutator *mutator, struct bb_mutator *dealer,
                          struct bb_object *const *objects, size_t count);

#endif
