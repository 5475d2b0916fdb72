/* A script is a small scenario written out in full: every step of every thread, where each is
 * interrupted, and which stores wait in a store buffer. Playing it twice gives the same result, so
 * it can be varied systematically, shrunk, and told to the barrier's author. */
#ifndef BB_HARNESS_VERIFY_SCRIPT_H
#define BB_HARNESS_VERIFY_SCRIPT_H

#include "harness/verify/kernel_calls.h"
#include "harness/verify/scheduler.h"
#include "harness/verify/verify.h"

enum {
    BB_SCRIPT_STEP_LIMIT = 160,
    BB_SCRIPT_MUTATORS = BB_SCHEDULED_THREADS - 1,
    BB_COLLECTOR_THREAD = BB_SCRIPT_MUTATORS,
    BB_SET_UP_STEPS = 11,
    BB_COPY_LAYOUTS = 5,
    BB_BURSTS = 2,
};

enum bb_step_kind {
    /* A model gives these their meaning. Those from BB_STEP_COPY on may race. */
    BB_STEP_SET_UP, /* part `seed % BB_SET_UP_STEPS` of the heap's first graph */
    BB_STEP_FILL_DESTINATION,
    BB_STEP_FILL_SOURCE,
    BB_STEP_WRITE_AROUND_GAP,  /* to each slot that the copy will write, but for one run of them */
    BB_STEP_COPY,              /* of exactly the script's copy_length */
    BB_STEP_BURST,             /* of stores to the destination; the threads' slots alternate */
    BB_STEP_WRITE_AT_FRONTIER, /* of a BB_STEP_COPY that has been interrupted; only if tracing */
    BB_STEP_HOLD_ELEMENTS, /* of either array, in every local; this and the next only if counting */
    BB_STEP_RELEASE_LOCALS,
    BB_STEP_MUTATE,
    /* The same for every model. */
    BB_STEP_POLL,
    BB_STEP_EXIT,     /* the thread starts again before its next step */
    BB_STEP_WORK,     /* one step of the concurrent collector */
    BB_STEP_CONTINUE, /* another turn for a step that was interrupted, or for a store buffer */
    BB_STEP_PAUSE,
    BB_STEP_THOROUGH_PAUSE,
    BB_STEP_ABANDONING_PAUSE,
};

/* Each script favours one slot. Operations that are to race are aimed at it, so that they collide.
 */
enum bb_aim {
    BB_AIM_ANYWHERE,
    BB_AIM_AT_SLOT,
    BB_AIM_BESIDE_SLOT,
    BB_AIM_AT_SOURCE, /* of a copy that is aimed at the slot */
};

struct bb_step {
    enum bb_step_kind kind;
    enum bb_aim aim;
    struct bb_turn turn;
    bool races_next; /* on real threads; the scheduler takes the two in order */
    uint64_t seed;   /* its operands, which do not depend on the other steps */
};

/* A thorough pause follows the last step. */
struct bb_scenario_script {
    uint64_t seed;      /* of the settings and the heap */
    size_t copy_length; /* the longest, in elements */
    /* Which arrays a BB_STEP_COPY uses. From 1 to BB_COPY_LAYOUTS, of which the last two overlap,
     * upward and downward. Zero leaves it to the seed. */
    unsigned copy_layout;
    unsigned burst_shift; /* log 2 of the distance from one thread's slot to the other's */
    bool is_starved;      /* of queue buffers */
    size_t step_count;
    struct bb_step steps[BB_SCRIPT_STEP_LIMIT];
};

struct bb_script_model {
    /* Claims regions in a runtime that has not started. Its pages say if that failed. */
    void *(*open)(const struct bb_scenario_plan *, const struct bb_scenario_script *,
                  struct bb_runtime *, struct bb_coverage *);
    void (*close)(void *model);
    void (*begin)(void *model);
    void (*perform)(void *model, const struct bb_step *);
    /* Ends the epoch and starts the next. Returns what went wrong, or empty text. */
    struct bb_text (*pause)(void *model, const struct bb_step *);
};

extern const struct bb_script_model bb_tracing_script_model;
extern const struct bb_script_model bb_counting_script_model;

/* A script that is being played, on a heap of its own. There is one at a time. */
struct bb_stage {
    const struct bb_scenario_script *script;
    const struct bb_script_model *model;
    void *state;
    struct bb_runtime *runtime;
    size_t next_step;
    struct bb_text complaint; /* once there is one, no more is played */
};

void bb_stage_open(struct bb_stage *stage, const struct bb_scenario_plan *plan,
                   const struct bb_scenario_script *script, struct bb_coverage *coverage);

/* Under the scheduler, up to but not including step `end`. */
void bb_stage_play(struct bb_stage *stage, size_t end);

/* One step that is no pause, whole and at once, on the calling thread. */
void bb_stage_perform(struct bb_stage *stage, const struct bb_step *step);

/* Plays the rest. Returns what went wrong, or empty text. */
struct bb_text bb_stage_close(struct bb_stage *stage);

/* For the models. */

/* The slots of an array that has room for the longest copy, and for moving it along. */
size_t bb_script_array_slots(const struct bb_scenario_script *script);

/* Places pinned objects side by side, before any claim. The second lies across the boundary of a
 * region or of a card, at a random alignment. */
bool bb_place_across_boundary(struct bb_heap *heap, struct bb_random *random,
                              const struct bb_shape shapes[3], struct bb_object *objects[3]);

struct bb_copy_offsets {
    size_t to;
    size_t from;
};

/* Where a BB_STEP_COPY begins in its two arrays, which are the same one if `*overlaps`. */
struct bb_copy_offsets bb_script_copy_offsets(const struct bb_scenario_script *script,
                                              bool *overlaps);

/* The slots of the destination from `first` up to `end`, less those from `gap` up to `gap_end`. */
struct bb_gapped_range {
    size_t first;
    size_t gap;
    size_t gap_end;
    size_t end;
};

/* What a BB_STEP_WRITE_AROUND_GAP writes, which this also tells. */
struct bb_gapped_range bb_script_gapped_range(const struct bb_scenario_script *script,
                                              const struct bb_step *step,
                                              const struct bb_heap *heap,
                                              const struct bb_object *destination);

void bb_tell_burst(const struct bb_scenario_script *script, unsigned thread,
                   const struct bb_heap *heap, const struct bb_object *destination);

static inline size_t bb_burst_stride(const struct bb_scenario_script *script) {
    return (size_t)1 << script->burst_shift;
}

static inline bool bb_is_in_gap(struct bb_gapped_range range, size_t index) {
    return index >= range.gap && index < range.gap_end;
}

#endif
