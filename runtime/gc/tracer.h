/* A stop-the-world mark and sweep of the cells. It collects the old generation for the tracing
 * barriers, and is the counting barriers' backup. */
#ifndef BB_RUNTIME_GC_TRACER_H
#define BB_RUNTIME_GC_TRACER_H

#include "runtime/heap/cells.h"

/* Lists in cells->traced, and flags, the pinned objects and all that they or a local lead to.
 * Returns how many of those are cells. */
size_t bb_trace(struct bb_runtime *runtime);

/* After bb_trace: frees the old cells that it did not reach. */
void bb_sweep_cells(struct bb_runtime *runtime);

/* Ends a trace. */
void bb_forget_trace(struct bb_runtime *runtime);

/* The collection that ends a tracing barrier's epoch. The nursery's roots are the remembered slots.
 * The old generation is marked and swept when it runs short. */
void bb_collect_generations(struct bb_runtime *runtime);

/* Of the objects that are dead and not yet freed, at a safepoint. Leaks count for ever. */
uint64_t bb_unreclaimed_bytes(struct bb_runtime *runtime);

#endif
