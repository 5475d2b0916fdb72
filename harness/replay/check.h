/* Replays a plan on one thread, and holds the heap to what its steps say. */
#ifndef BB_HARNESS_REPLAY_CHECK_H
#define BB_HARNESS_REPLAY_CHECK_H

#include "harness/workloads/workload.h"
#include "support/text.h"

struct bb_replay_check {
    struct bb_text complaint; /* the first; empty if all is well */
    uint64_t written_slots;
    uint64_t remembered_slots;
    uint64_t counted_objects;
};

/* After each segment: every slot holds what was last stored in it; each reference of the kind that
 * the barrier promises to find was found; and each count equals the references to its object. Marks
 * are not checked, since every object of a replay is a root. */
struct bb_replay_check bb_check_replay(const struct bb_world_plan *plan);

#endif
