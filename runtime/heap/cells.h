/* The runtime's side of barrierbench/cells.h. A cell's size is a power of two. */
#ifndef BB_RUNTIME_HEAP_CELLS_H
#define BB_RUNTIME_HEAP_CELLS_H

#include "runtime/runtime.h"

#include <barrierbench/cells.h>
#include <barrierbench/counting.h>

/* The top bits of a serial number are its thread's index. */
enum {
    BB_SERIAL_THREAD_SHIFT = 54
};

/* Per thread. */
struct bb_cell_plan {
    struct bb_shape shape;
    size_t live;                 /* the most that are ever reachable */
    size_t per_epoch;            /* the most that one epoch allocates */
    size_t stores_per_operation; /* at most, over an epoch */
    bool has_weak_references;
};

struct bb_cell_space {
    char *old_begin;
    char *old_end;
    char *nursery_begin;
    char *nursery_end;
    /* Freed by a collector: first a bit for each, then a list that waits for bb_cells_hand_back. */
    uint64_t *freed_bits;
    size_t ungathered_count;
    struct bb_object *returned;
    struct bb_object *returned_last;
    size_t returned_count; /* gathered or not */
};

struct bb_cells {
    struct bb_cell_plan plan;
    size_t cell_bytes;
    struct bb_object_list traced;
    struct bb_object_list promoted;
    uint64_t freed;                /* by collectors; each thread counts its own */
    bool sweeping_leaks;           /* what is freed meanwhile does not count as freed */
    struct bb_cell_space spaces[]; /* by thread */
};

/* For the workload, once for each thread, with the same plan. */
bool bb_cells_claim(struct bb_runtime *runtime, struct bb_cell_plan plan, unsigned thread);

/* The most that one thread's cells need, old and nursery together. */
size_t bb_cells_bytes(struct bb_cell_plan plan, bool concurrent);

/* For the runtime, once the threads exist. */
bool bb_cells_start(struct bb_runtime *runtime);

/* Whether some thread might run out in the next epoch. */
bool bb_cells_are_short(const struct bb_runtime *runtime);

/* Objects freed so far, by anyone but the sweeper of leaks. */
uint64_t bb_cells_freed(const struct bb_runtime *runtime);

#endif
