/* What the mutators of a scenario do, and what is checked when they stop. */
#ifndef BB_HARNESS_VERIFY_MODEL_H
#define BB_HARNESS_VERIFY_MODEL_H

#include "harness/verify/verify.h"

enum {
    BB_MOST_ACTIONS_PER_EPOCH = 96,
    BB_REGIONS_PER_MUTATOR = 12
};

struct bb_model {
    /* The most stores that a thread makes from one collection to the next. */
    size_t epoch_operations;
    /* Claims regions in a runtime that has not started. Its pages say if that failed. */
    void *(*open)(const struct bb_scenario_plan *, struct bb_runtime *, uint64_t seed,
                  struct bb_coverage *);
    void (*close)(void *model);
    /* With the runtime paused: before the first epoch, and after each. The second ends the epoch
     * and starts the next, and returns what went wrong, or empty text. */
    void (*begin)(void *model);
    struct bb_text (*check_and_collect)(void *model, bool thorough);
    /* On the mutator's own thread. */
    void (*act)(void *model, unsigned thread);
};

/* Stores, copies and allocation, against the snapshot and the remembered set. */
extern const struct bb_model bb_tracing_model;

/* Also locals, weak references, freeing and reuse, against the counts. */
extern const struct bb_model bb_counting_model;

static inline const struct bb_model *bb_model_for(const struct bb_barrier *barrier) {
    return barrier->counting ? &bb_counting_model : &bb_tracing_model;
}

#endif
