/* A barrier's collector half: it consumes what the fast paths recorded, and arms them again.
 *
 * Mutators run in epochs, and a pause ends each one. A safepoint is any time at which no mutator is
 * inside a kernel. Where `settings.concurrent` is set, a thread also calls `work` beside the
 * mutators. No two of a barrier's collector hooks ever run at once. */
#ifndef BB_COLLECTOR_H
#define BB_COLLECTOR_H

#include <barrierbench/side_table.h>
#include <barrierbench/thread.h>

/* Every hook is optional. None of them frees anything: memory goes when the runtime does. */
struct bb_collector {
    /* Runs once the heap is laid out and the threads exist. Returns the `state` of the other hooks,
     * or null on failure. Without it, the state is the struct bb_runtime. */
    void *(*create)(struct bb_runtime *);
    /* On a thread's start and exit, while other mutators run. What an exiting thread still holds
     * must not be lost. */
    void (*attach)(void *state, struct bb_thread *);
    void (*detach)(void *state, struct bb_thread *);
    /* At a safepoint: arms the barrier. The threads then get runtime->constants afresh. */
    void (*start_epoch)(void *state);
    /* One bounded step beside running mutators. False when there is nothing to do just now. */
    bool (*work)(void *state);
    /* At a safepoint. If `thorough`, it must leave nothing to later epochs: `verify` then checks
     * what it found, and in an allocating workload the nursery's objects are about to move. */
    void (*end_epoch)(void *state, bool thorough);
    /* At a safepoint: gives up a marking that is under way. */
    void (*abandon)(void *state);
    /* In the original, `work` runs beside the mutators. So it does in a replay, by default. */
    bool is_concurrent;
};

enum bb_cycle_collection {
    BB_CYCLES_NONE,
    BB_CYCLES_TRACE,      /* a backup mark and sweep, when free cells run short */
    BB_CYCLES_TRIAL,      /* trial deletion from the buffered candidates, every epoch */
    BB_CYCLES_CONCURRENT, /* the same, by the concurrent collector, on its sliding view */
};

enum {
    BB_OPTION_LIMIT = 4,
    BB_SLOT_LOCKS = 1 << 16
};

/* What the user's options chose. */
struct bb_settings {
    unsigned threads;
    size_t epoch_operations; /* per thread */
    bool marking;
    bool narrow;
    bool vector;     /* bulk routines use vectors, and the marker prefetches */
    bool concurrent; /* some thread calls `work` */
    bool three_generations;
    enum bb_cycle_collection cycles;
    unsigned card_shift;
    unsigned region_shift;
    size_t satb_buffer_entries;
    unsigned satb_threshold_percent;
    size_t log_buffer_entries;         /* zero: what the scheme uses in production */
    uint64_t options[BB_OPTION_LIMIT]; /* the barrier's own */
    /* The barrier lacks those hooks, so it and its baseline both use the kernels' default. */
    bool locks_atomics;
    bool splits_overlaps;
};

/* One barrier's model of a virtual machine. */
struct bb_runtime {
    const struct bb_barrier *barrier;
    struct bb_settings settings;
    struct bb_heap heap;
    struct bb_constants constants; /* reach the threads at each epoch's start and each handshake */
    struct bb_thread **threads;
    struct bb_side_table tables[BB_TABLE_LIMIT]; /* those that the fast paths declare */
    /* The most that one thread does in an epoch, for sizing logs that nobody can drain early. */
    size_t epoch_stores;
    size_t epoch_allocations;
    struct bb_tally collector_tally;
    /* Each of these is null unless the barrier or the workload has one. */
    struct bb_marker *marker;
    struct bb_relocator *relocator;
    struct bb_reclaimer *reclaimer;
    struct bb_remembered_set *remembered;
    struct bb_cells *cells; /* of a workload whose objects move and die */
    bool *slot_locks;       /* for the kernels' atomic operations */
};

/* Zeroed memory that lives as long as the runtime, or null. */
void *bb_runtime_allocate(struct bb_runtime *runtime, size_t bytes);

/* The most operations that all threads do in one epoch. */
BB_INLINE size_t bb_runtime_epoch_operations(const struct bb_runtime *runtime) {
    return runtime->settings.epoch_operations * runtime->settings.threads;
}

/* How a barrier with a BB_FINDS_ trait hands over what it found: by the end of a thorough epoch, it
 * must have passed every slot that was given a reference of the promised kind. These read the slots
 * and keep those that hold one, so it is safe to pass too much. Any thread may call them. They
 * return true if some slot points to a younger generation. */

/* `count` slots of one object. */
bool bb_remember_slots(struct bb_runtime *runtime, struct bb_slot *first, size_t count);

/* The slots in a range of addresses, such as a card's. If `imprecise`, a field counts as lying
 * where its object's header does; an array's element always lies where it is. */
bool bb_remember_range(struct bb_runtime *runtime, const char *from, const char *to,
                       bool imprecise);

/* A handshake, from within `work`; one at a time. Once it is done, every thread has the current
 * constants and has seen all that the collector wrote before it began, and the collector sees every
 * store that was made before that. Each thread also runs `action`, which may be null. A pause
 * completes it, and so does bb_handshake_complete at a safepoint. */
typedef void bb_handshake_action(void *state, struct bb_thread *);

void bb_handshake_begin(struct bb_runtime *runtime, bb_handshake_action *action, void *state);
bool bb_handshake_is_done(const struct bb_runtime *runtime);
void bb_handshake_complete(struct bb_runtime *runtime);

#endif
