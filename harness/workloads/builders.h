/* The workloads' builders, and what they share. */
#ifndef BB_HARNESS_WORKLOADS_BUILDERS_H
#define BB_HARNESS_WORKLOADS_BUILDERS_H

#include "harness/workloads/workload.h"

typedef bool bb_builder(struct bb_build *, struct bb_script *);

bb_builder bb_build_field, bb_build_null, bb_build_same_region, bb_build_young,
    bb_build_old_to_young, bb_build_mixed, bb_build_random, bb_build_hot_slot, bb_build_shared_card,
    bb_build_shared_object, bb_build_young_to_young, bb_build_initialising, bb_build_mix,
    bb_build_array, bb_build_arraycopy, bb_build_young_copy;

bb_builder bb_build_list, bb_build_append, bb_build_tree, bb_build_lru, bb_build_cycles,
    bb_build_passed_table;

bb_builder bb_build_cas, bb_build_overlapping_copy, bb_build_loads;

/* Follows a builder of field stores. */
bb_builder bb_space_stores;

/* For --operands loaded. The first follows a builder of field stores, and the second the start of
 * the runtime. */
bb_builder bb_claim_operand_array;
void bb_move_operands(struct bb_thread *thread, struct bb_script *script, struct bb_mode mode);

/* The most room that a mix needs for the objects that it allocates. */
size_t bb_fresh_object_bytes(const struct bb_build *build);

typedef void bb_populator(struct bb_thread *, const struct bb_script *, struct bb_mode);

bb_populator bb_populate_arrays, bb_populate_holders, bb_populate_append, bb_populate_lru;

typedef struct bb_cell_plan bb_cell_planner(const struct bb_build *);

bb_cell_planner bb_plan_list, bb_plan_append, bb_plan_tree, bb_plan_lru, bb_plan_cycles,
    bb_plan_passed_table;

/* A collector half whose state is a struct bb_world. */
extern const struct bb_collector bb_written_slots_collector;

static inline bool bb_remembers_nothing(const struct bb_barrier *barrier) {
    return !barrier->counting &&
           !(barrier->traits & (BB_FINDS_OLD_TO_YOUNG | BB_FINDS_CROSS_REGION));
}

/* A stream visits every slot twice, with two different values, so no store finds its own value. */
enum {
    BB_VISITS_PER_SLOT = 2
};

/* The usual object: 32 bytes. */
enum {
    BB_SMALL_OBJECT_SLOTS = 2
};

static inline bool bb_claim_pinned(struct bb_build *build, enum bb_generation generation,
                                   struct bb_shape shape, size_t count, struct bb_block *block) {
    struct bb_claim claim = {generation, shape, count, build->thread, true};
    return bb_heap_claim(&build->runtime->heap, claim, block);
}

static inline bool bb_claim_small(struct bb_build *build, enum bb_generation generation,
                                  size_t count, struct bb_block *block) {
    return bb_claim_pinned(build, generation, (struct bb_shape){BB_SMALL_OBJECT_SLOTS, 0, 0}, count,
                           block);
}

/* The block, taken as a ring. */
static inline struct bb_object *bb_pick(const struct bb_block *block, size_t index) {
    return bb_block_object(block, index % block->object_count);
}

static inline bool bb_open_stream(struct bb_build *build, struct bb_script *script, size_t words,
                                  size_t operations) {
    bool narrow = build->runtime->settings.narrow;
    void *memory =
        bb_pages_allocate(build->runtime->heap.pages, words * bb_slot_bytes(narrow), build->thread);
    script->stream = bb_stream_over(memory, narrow);
    script->pass_operations = operations;
    return memory;
}

#endif
