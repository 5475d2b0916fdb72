/* A counting barrier brings its own allocator, and so its own layout. That changes an allocating
 * workload's time as much as the counting does, and can make the whole look cheaper than no
 * barrier.
 *
 * A mirror separates the two. It is a baseline with no barrier whose every object lies where the
 * barrier's would. Before each epoch, a scout world with the real barrier gives the mirror its live
 * objects, and then runs that epoch ahead of it, untimed, noting where it allocates. */
#ifndef BB_HARNESS_MEASURE_LAYOUT_MIRROR_H
#define BB_HARNESS_MEASURE_LAYOUT_MIRROR_H

#include "harness/cases/case.h"

struct bb_layout_mirror {
    struct bb_world scout;
    struct bb_world *world; /* the baseline's, which must never be collected */
    const struct bb_kernel *scout_kernel;
    const struct bb_kernel *kernel; /* for `world` */
    struct bb_slicing slicing;      /* in which it must be run */
    uintptr_t *decisions;           /* an epoch's worth for each thread */
    size_t decisions_per_thread;
};

/* `world` was built with no barrier, from the same plan. Returns null, or why it failed. Destroy
 * the scout in either case. */
const char *bb_layout_mirror_build(struct bb_layout_mirror *mirror, const struct bb_case *item,
                                   struct bb_world_plan plan, struct bb_world *world);

/* At the end of each of the world's epochs. */
void bb_layout_mirror_advance(struct bb_layout_mirror *mirror);

#endif
