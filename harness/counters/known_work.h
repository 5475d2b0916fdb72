/* Work whose events are known in advance, to find out whether a counter tells the truth. */
#ifndef BB_HARNESS_COUNTERS_KNOWN_WORK_H
#define BB_HARNESS_COUNTERS_KNOWN_WORK_H

#include "harness/machine/topology.h"

/* Each is named for its unit. */
enum bb_known_work {
    BB_WORK_CHAIN_CYCLES,
    BB_WORK_CHAIN_INSTRUCTIONS,
    BB_WORK_MISSING_LOADS,  /* dependent, each to a flushed line on another page */
    BB_WORK_MAPPED_LOADS,   /* over more pages than the first-level TLB holds, and fewer than the
                               second */
    BB_WORK_MISSING_STORES, /* to flushed lines, enough to fill the store queue */
    BB_WORK_RANDOM_BRANCHES,
    BB_WORK_ATOMIC_ADDS,
    BB_WORK_STOLEN_LINES, /* loads of lines that another core of this socket has just written */
    BB_WORK_REMOTE_LINES, /* the same, from another socket */
    BB_WORK_PAGE_FAULTS,
    BB_KNOWN_WORKS
};

struct bb_workbench *bb_workbench_create(const struct bb_topology *topology);
void bb_workbench_destroy(struct bb_workbench *bench);

/* The part that must not be counted. Returns null, or why the work cannot be done on this CPU. */
const char *bb_known_work_prepare(struct bb_workbench *bench, enum bb_known_work work);

/* Returns how many units it did. */
size_t bb_known_work_run(struct bb_workbench *bench, enum bb_known_work work);

#endif
