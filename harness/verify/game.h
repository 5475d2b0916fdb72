/* What the mutators of a trial do, and what is checked when they stop. */
#ifndef BB_HARNESS_VERIFY_GAME_H
#define BB_HARNESS_VERIFY_GAME_H

#include "harness/verify/verify.h"

enum {
    BB_MOST_ACTIONS_PER_EPOCH = 96,
    BB_REGIONS_PER_MUTATOR = 9
};

struct bb_game {
    /* The most stores that a thread makes from one collection to the next. */
    size_t epoch_operations;
    /* Claims regions in a runtime that has not started. Its pages say if that failed. */
    void *(*open)(const struct bb_trial_plan *, struct bb_runtime *, uint64_t seed,
                  struct bb_coverage *);
    void (*close)(void *game);
    /* With the runtime paused: before the first epoch, and after each. The second ends the epoch
     * and starts the next, and returns what went wrong, or empty text. */
    void (*begin)(void *game);
    struct bb_text (*check_and_collect)(void *game, bool thorough);
    /* On the mutator's own thread. */
    void (*act)(void *game, unsigned thread);
};

/* Stores, copies and allocation, against the snapshot and the remembered set. */
extern const struct bb_game bb_tracing_game;

/* Also locals, weak references, freeing and reuse, against the counts. */
extern const struct bb_game bb_counting_game;

static inline const struct bb_game *bb_game_for(const struct bb_barrier *barrier) {
    return barrier->counting ? &bb_counting_game : &bb_tracing_game;
}

#endif
