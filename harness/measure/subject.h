/* A subject is what the engine measures: two loops, called its sides, that differ by one thing.
 * That may be a barrier, an atomic operation, or a tuned bulk routine. The engine knows them only
 * through struct bb_subject. */
#ifndef BB_HARNESS_MEASURE_SUBJECT_H
#define BB_HARNESS_MEASURE_SUBJECT_H

#include "harness/machine/topology.h"
#include "harness/measure/statistics.h"
#include <barrierbench/tally.h>

/* What a subject tells the engine about how to run it. */
struct bb_pace {
    size_t slice_operations;
    size_t slices_per_epoch;
    size_t pass_operations;    /* after this many, a side has touched all of its memory */
    size_t counted_operations; /* how many to run for the exact counts */
    size_t step_operations;    /* a slice may be cut to a multiple of this; zero if it may not */
    size_t kernel_copies;      /* see moved_kernel.h; zero if the subject makes none */
    bool never_negative;       /* the barrier's side does all that the baseline does, and more */
    bool needs_shared_cache;   /* its memory outgrows L2, but not the last-level cache */
    bool outgrows_caches;      /* so that there is no point in warming them */
    bool core_bound;           /* one thread, in L1: held to the tighter precision */
    /* If its slices differ widely, as a recorded program's do, a slice is kept only if the other
     * side's is too, and the turns are long. One epoch is then one pass, with pauses of its own. */
    bool is_uneven;
    double pauses_per_epoch; /* that are charged to its operations; zero means one */
};

/* The choices that the engine makes anew for each fork. */
struct bb_draw {
    uint64_t seed;
    enum bb_side built_first; /* the order decides which pages each side gets */
    bool same_layout;         /* the baseline's objects are to lie where the barrier's do */
};

/* Counts from the counting build: a copy of the kernel, never timed, that tallies every exit,
 * atomic operation and fence. Every barrier has one, whether or not it counts references. */
struct bb_exact_counts {
    struct bb_tally tally;
    double operations; /* zero until it has run */
    /* NaN unless the workload allocates. */
    double peak_unreclaimed_bytes;
    double leaked_bytes; /* that even a thorough collection left */
};

static inline const void *bb_shifted(const void *pointer, ptrdiff_t shift_bytes) {
    return pointer ? (const void *)((uintptr_t)pointer + (uintptr_t)shift_bytes) : NULL;
}

/* `run` and `before_slice` are called by every thread. The rest are called by thread 0 while the
 * others wait. Those after `close` are optional. */
struct bb_subject {
    /* The spec, which holds the subject's parameters, is copied into each fork. The binary is
     * loaded `shift_bytes` further on there, and `move_spec` must add that to each pointer in the
     * spec. They may point only at the binary's static data. A spec that is itself static needs
     * neither field. */
    size_t spec_bytes;
    void (*move_spec)(void *spec, ptrdiff_t shift_bytes);
    /* Builds both sides. On failure returns null, with the reason for skipping the case. */
    void *(*open)(const void *spec, const struct bb_topology *, struct bb_draw, struct bb_pace *,
                  struct bb_text *obstacle);
    /* Returns how many operations it did. Zero operations must be allowed. */
    size_t (*run)(void *state, enum bb_side, unsigned thread, size_t operations);
    void (*close)(void *state);
    void (*begin_turn)(void *state, enum bb_side);
    /* Work that nobody is charged for. `is_timed` is of the slice that follows. */
    void (*before_slice)(void *state, enum bb_side, unsigned thread, bool is_timed);
    /* Before end_epoch, untimed: waits until a concurrent collector is between two steps. It may
     * have lost its CPU in the middle of one, and that wait is no part of a pause. */
    void (*hold_collector)(void *state);
    /* For any thread: whether there is a pause after so many slices of an epoch, and not only at
     * its end. */
    bool (*pauses_after)(const void *state, size_t slices);
    /* False if that side has no collector. */
    bool (*end_epoch)(void *state, enum bb_side);
    /* After end_epoch: the harness's own housekeeping, which nobody is charged for. */
    void (*tidy)(void *state, enum bb_side);
    /* CPU time that a concurrent collector has used so far. */
    int64_t (*background_ns)(void *state);
    /* Between these two, the barrier's side runs its counting build. */
    void (*begin_counting)(void *state);
    void (*end_counting)(void *state, struct bb_exact_counts *counts);
};

#endif
