/* Work whose events are known in advance, to find out whether a counter tells the truth. */
#ifndef BB_HARNESS_COUNTERS_KNOWN_WORK_H
#define BB_HARNESS_COUNTERS_KNOWN_WORK_H

#include "harness/machine/topology.h"

/* Each is named for its unit. */
enum bb_known_work {
    BB_WORK_CHAIN_CYCLES,
    BB_WORK_CHAIN_INSTRUCTIONS,
    BB_WORK_MISSING_LOADS,  /* dependent, each to a flushed line on another page */
    BB_WORK_MISSING_STORES, /* to flushed lines, enough to fill the store queue */
    BB_WORK_RANDOM_BRANCHES,
    BB_WORK_ATOMIC_ADDS,
    BB_WORK_STOLEN_LINES, /* loads of lines that another CPU has just written */
    BB_WORK_PAGE_FAULTS,
    BB_KNOWN_WORKS
};

struct bb_workbench *bb_workbench_create(const struct bb_topology *topology);
void bb_workbench_destroy(struct bb_workbench *bench);

/* The part that must not be counted. False if the work cannot be done on this machine. */
bool bb_known_work_prepare(struct bb_workbench *bench, enum bb_known_work work);

/* Returns how many units it did. */
size_t bb_known_work_run(struct bb_workbench *bench, enum bb_known_work work);

#endif
