/* How much other work goes between a replay's stores. */
#ifndef BB_HARNESS_REPLAY_WORK_H
#define BB_HARNESS_REPLAY_WORK_H

#include "harness/workloads/workload.h"

/* Makes the baseline take as long for each store as the program did, as far as it can: by caching
 * its objects if it is too slow, and then by work if it is too fast. It replays the plan once or
 * twice to find out, and leaves the world before its first segment. Returns the value for
 * bb_replay_cursor.work_per_share. */
size_t bb_match_program(struct bb_world *baseline, const struct bb_kernel *kernel,
                        double program_ns);

void bb_set_work(struct bb_world *world, size_t work_per_share);

/* The value of bb_replay_cursor.work_per_share that takes so long on this core. */
size_t bb_work_per_share(double ns);

#endif
