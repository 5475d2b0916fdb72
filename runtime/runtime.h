/* One barrier's small world: a heap, mutator threads, and the collector halves.
 *
 * Life cycle: bb_runtime_create; claim regions; bb_runtime_start; then epochs, each ended by
 * bb_runtime_collect; bb_runtime_destroy. A safepoint is any time at which the caller knows that
 * no mutator is inside a kernel, a poll, an attach or a detach. */
#ifndef BB_RUNTIME_RUNTIME_H
#define BB_RUNTIME_RUNTIME_H

#include "barrierbench/barrier.h"
#include "runtime/heap/remembered_set.h"

#include <pthread.h>

enum bb_cycle_collection {
    BB_CYCLES_NONE,
    BB_CYCLES_TRACE,      /* a backup mark and sweep, when free cells run short */
    BB_CYCLES_TRIAL,      /* trial deletion from the buffered candidates, every epoch */
    BB_CYCLES_CONCURRENT, /* the same, by the concurrent collector, on its sliding view */
};

struct bb_settings {
    unsigned threads;
    size_t epoch_operations; /* per thread */
    bool marking;
    bool narrow;
    bool vector; /* bulk routines use vectors, and the marker prefetches; needs bb_has_vectors */
    bool concurrent; /* some thread calls bb_runtime_work */
    enum bb_cycle_collection cycles;
    unsigned card_shift;
    unsigned region_shift;
    size_t satb_buffer_entries;
    unsigned satb_threshold_percent;
    size_t log_buffer_entries;         /* zero: what the scheme uses in production */
    uint64_t options[BB_OPTION_LIMIT]; /* the barrier's own */
};

extern const struct bb_settings bb_default_settings;

typedef void bb_handshake_action(void *state, struct bb_thread *);

struct bb_runtime {
    const struct bb_barrier *barrier;
    struct bb_settings settings;
    struct bb_pages pages;
    struct bb_heap heap;
    struct bb_constants constants; /* reach the threads at each epoch's start and each handshake */
    struct bb_thread **threads;
    void *collector_states[BB_COLLECTOR_LIMIT];
    /* What the collector halves found. Null when the barrier makes no such promise. */
    struct bb_marker *marker;
    struct bb_remembered_set *remembered;
    struct bb_cells *cells;         /* null unless the workload allocates */
    struct bb_reclaimer *reclaimer; /* a counting barrier's */
    struct bb_tally collector_tally;
    bb_handshake_action *handshake_action;
    void *handshake_state;
    /* Held for each concurrent step, each pause, and each thread's start and exit. */
    pthread_mutex_t lock;
    unsigned lock_waiters;
};

/* `pages` gives the placement policy. Returns null only when malloc fails; after this and
 * bb_runtime_start, runtime->pages.error says whether the runtime may be used. */
struct bb_runtime *bb_runtime_create(const struct bb_barrier *barrier, struct bb_settings settings,
                                     struct bb_pages pages, size_t generation_bytes);

/* Creates the collector halves, attaches every thread and starts the first epoch. */
bool bb_runtime_start(struct bb_runtime *runtime);
void bb_runtime_destroy(struct bb_runtime *runtime);

/* Zeroed memory that lives as long as the runtime, or null. */
void *bb_runtime_allocate(struct bb_runtime *runtime, size_t bytes);

void bb_thread_attach(struct bb_thread *thread);
void bb_thread_detach(struct bb_thread *thread);

/* Mutators call this between kernel calls. */
void bb_thread_poll(struct bb_thread *thread);

/* At a safepoint: ends the epoch and starts the next. */
void bb_runtime_collect(struct bb_runtime *runtime);

/* At a safepoint, after a collection. If a counting barrier has leaked so much that the next epoch
 * could not allocate, sweeps the leak up. This is the harness's work, not the barrier's. */
void bb_runtime_sweep_leaks(struct bb_runtime *runtime);

/* bb_runtime_collect in its parts, for callers that look at the heap in between. Pausing stops the
 * concurrent collector. */
void bb_runtime_pause(struct bb_runtime *runtime);
void bb_runtime_end_epoch(struct bb_runtime *runtime, bool thorough);
void bb_runtime_abandon_marking(struct bb_runtime *runtime);
void bb_runtime_start_epoch(struct bb_runtime *runtime);
void bb_runtime_resume(struct bb_runtime *runtime);

/* One step of each collector half, beside the mutators. False when none had work. */
bool bb_runtime_work(struct bb_runtime *runtime);

/* For collector halves, within `work`; one handshake at a time. Once it is done, every thread has
 * the current constants and has seen all that the collector wrote before it began, and the
 * collector sees every store that was made before that. Each thread also runs `action`, which may
 * be null. A pause completes it. */
void bb_handshake_begin(struct bb_runtime *runtime, bb_handshake_action *action, void *state);
bool bb_handshake_is_done(const struct bb_runtime *runtime);

/* At a safepoint: does what is pending on the threads' behalf. */
void bb_handshake_complete(struct bb_runtime *runtime);

/* Every thread's locals as one array of threads x BB_LOCALS, at a safepoint. */
BB_INLINE struct bb_local *bb_runtime_local(const struct bb_runtime *runtime, size_t index) {
    return &runtime->threads[index / BB_LOCALS]->locals[index % BB_LOCALS];
}

/* The most operations that all threads do in one epoch. */
BB_INLINE size_t bb_runtime_epoch_operations(const struct bb_runtime *runtime) {
    return runtime->settings.epoch_operations * runtime->settings.threads;
}

#endif
