/* Running one barrier's runtime.
 *
 * Life cycle: bb_runtime_create; lay out the heap; bb_runtime_start; then epochs, each ended by
 * bb_runtime_collect; bb_runtime_destroy. A safepoint is any time at which the caller knows that
 * no mutator is inside a kernel, a poll, an attach or a detach. */
#ifndef BB_RUNTIME_RUNTIME_H
#define BB_RUNTIME_RUNTIME_H

#include "runtime/barrier.h"
#include "runtime/heap/heap.h"

extern const struct bb_settings bb_default_settings;

/* `pages` gives the placement policy. Returns null only when malloc fails; after this and
 * bb_runtime_start, bb_runtime_error says whether the runtime may be used. */
struct bb_runtime *bb_runtime_create(const struct bb_barrier *barrier, struct bb_settings settings,
                                     struct bb_pages pages, size_t generation_bytes);

BB_INLINE const char *bb_runtime_error(const struct bb_runtime *runtime) {
    return runtime->heap.pages->error;
}

/* Before the start: one collector half beside the barrier's, for a workload. It has no `create`. */
void bb_runtime_add_collector(struct bb_runtime *runtime, const struct bb_collector *collector,
                              void *state);

/* Creates the collector halves, attaches every thread and starts the first epoch. */
bool bb_runtime_start(struct bb_runtime *runtime);
void bb_runtime_destroy(struct bb_runtime *runtime);

void bb_thread_attach(struct bb_thread *thread);
void bb_thread_detach(struct bb_thread *thread);

/* Mutators call this between kernel calls. */
void bb_thread_poll(struct bb_thread *thread);

/* At a safepoint: ends the epoch and starts the next. */
void bb_runtime_collect(struct bb_runtime *runtime);

/* The same, as a real young collection does it: it leaves nothing for later but a marking. */
void bb_runtime_collect_young(struct bb_runtime *runtime);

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

/* Returns once a step that is under way has ended. */
void bb_runtime_await_step(struct bb_runtime *runtime);

/* Every thread's locals as one array of threads x BB_LOCALS, at a safepoint. */
BB_INLINE struct bb_local *bb_runtime_local(const struct bb_runtime *runtime, size_t index) {
    return &runtime->threads[index / BB_LOCALS]->locals[index % BB_LOCALS];
}

#endif
