/* A replay's plan: the objects and steps that stand for a trace. It is made once for a run, in a
 * file in memory that every fork maps. So it holds offsets and no pointers.
 *
 * A segment is one recorded epoch, or its start, with regions of its own. Each thread's steps for
 * it are runs that end in BB_STEP_END: one that fills the slots which the segment only reads, used
 * once; one that gives the slots which it writes the values that they had, used before each replay;
 *   the slices that only warm the caches, the predictors and the barrier's tables; the timed ones.
 */
#ifndef BB_HARNESS_REPLAY_PLAN_H
#define BB_HARNESS_REPLAY_PLAN_H

#include "harness/trace/reader.h"
#include "kernels/replay.h"

enum {
    BB_REPLAY_SLICE_STORES = 1024, /* for each thread, on average */
    BB_REPLAY_SEGMENT_LIMIT = 64,
    BB_REPLAY_THREAD_LIMIT = 64,
    BB_REPLAY_SITE_LIMIT = 2048
};

struct bb_planned_object {
    uint32_t operand; /* as bb_access_operand gives it */
    uint32_t slot_count;
    uint32_t data_words;
    uint16_t flags;
    uint8_t first_user; /* its memory is placed with this thread */
    uint8_t maker;      /* thread 0, unless the segment saw it allocated */
    bool is_allocated;  /* by a step, each time that its segment is replayed */
};

/* Indices in the plan's steps and loads. */
struct bb_planned_steps {
    size_t filling;
    size_t rewinding;
    size_t running;
    size_t loads;
};

struct bb_planned_segment {
    size_t first_object;
    size_t object_count;
    size_t warming_slices;
    size_t timed_slices;
    struct bb_planned_steps threads[BB_REPLAY_THREAD_LIMIT];
};

/* What a plan depends on, beside its trace. */
struct bb_replay_form {
    unsigned threads;
    bool narrow;
    bool three_generations;
    bool forbids_slot_races; /* a store to a slot that two threads write becomes an exchange */
};

/* It is followed by its objects, its steps and its loads. */
struct bb_replay_plan {
    struct bb_replay_form form;
    unsigned region_shift;
    size_t generation_bytes;
    size_t object_count;
    size_t step_count;
    size_t load_count;
    size_t site_count;
    /* The most that a thread does between two collections, with each copied element as a store. */
    size_t epoch_stores;
    size_t epoch_allocations;
    size_t timed_slices;
    double work_shares_per_store;
    bool has_racing_copies; /* a copy writes a slot that another thread writes too */
    size_t segment_count;
    struct bb_planned_segment segments[BB_REPLAY_SEGMENT_LIMIT];
};

BB_INLINE const struct bb_planned_object *bb_plan_objects(const struct bb_replay_plan *plan) {
    return (const struct bb_planned_object *)(plan + 1);
}

BB_INLINE const struct bb_step *bb_plan_steps(const struct bb_replay_plan *plan) {
    return (const struct bb_step *)(bb_plan_objects(plan) + plan->object_count);
}

BB_INLINE const uint32_t *bb_plan_loads(const struct bb_replay_plan *plan) {
    return (const uint32_t *)(bb_plan_steps(plan) + plan->step_count);
}

/* Reads the rest of an open trace, and writes the plan to `file`. Returns the end of a sentence
 * about the trace, such as "is cut short", or empty text. */
struct bb_text bb_replay_plan_write(struct bb_trace *trace, struct bb_replay_form form, int file);

/* It stays mapped until the process ends. */
const struct bb_replay_plan *bb_replay_plan_map(int file);

#endif
