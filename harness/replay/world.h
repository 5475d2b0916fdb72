/* A world that replays a plan: its heap, and the move from one segment to the next. */
#ifndef BB_HARNESS_REPLAY_WORLD_H
#define BB_HARNESS_REPLAY_WORLD_H

#include "harness/replay/plan.h"
#include "harness/workloads/workload.h"

/* For bb_world_build. It leaves the world before its first segment. */
const char *bb_replay_build(struct bb_world *world, const struct bb_world_plan *plan);

/* Each is for one thread to call while the others wait. In this order, they take a world from the
 * end of a segment to the first timed slice of the next, which after the last is the first again.
 */
void bb_replay_next_segment(struct bb_world *world, const struct bb_kernel *kernel);
void bb_replay_warm(struct bb_world *world, const struct bb_kernel *kernel);

/* Runs each thread's next slice, or other run of steps, on the calling thread. */
void bb_replay_run_slice(struct bb_world *world, const struct bb_kernel *kernel);

/* Whether a segment ends after so many timed slices of a pass. */
bool bb_replay_ends_segment(const struct bb_replay_plan *replay, size_t slices);

#endif
