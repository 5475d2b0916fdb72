/* A rerun is a case that is measured again with some causes of its cost taken away. What a cause
 * accounts for is the difference between the overheads of two reruns. docs/explain.md has the
 * method. */
#ifndef BB_HARNESS_CAUSES_RERUN_H
#define BB_HARNESS_CAUSES_RERUN_H

#include "harness/cases/case.h"
#include "harness/measure/experiment.h"

enum bb_cause {
    BB_CAUSE_FENCE,
    BB_CAUSE_BRANCHES,
    BB_CAUSE_SIDE_TABLE,
    BB_CAUSE_SHARING,
    BB_CAUSE_SLOW_PATH,
    BB_CAUSES
};

extern const char *const bb_cause_names[BB_CAUSES];

/* Sets of causes, with a bit for each. */
struct bb_treatment {
    unsigned removed;
    /* For a control: what it takes to remove these is done, all but the removal itself. */
    unsigned feigned;
};

static inline bool bb_has_cause(unsigned causes, enum bb_cause cause) {
    return causes >> cause & 1;
}

struct bb_rerun {
    struct bb_case item; /* first, so that a rerun has a case's columns */
    struct bb_treatment treatment;
    bool keeps_atomics; /* it removes only the fences, since threads race */
    /* The rest is for the reader of its row. */
    struct bb_text roles; /* such as "untreated with:sharing", or "without:sharing with:fence" */
    struct bb_text caution;
    struct bb_text obstacle;
};

enum {
    BB_RERUN_LIMIT = 2 * BB_CAUSES
};

/* Each cause gets a rerun without it, and one to compare that with; or else one with an obstacle.
 * Returns how many there are. */
size_t bb_plan_reruns(const struct bb_case *item, const struct bb_topology *topology,
                      struct bb_rerun reruns[BB_RERUN_LIMIT]);

/* The rerun and the topology must outlive the experiment. */
struct bb_experiment bb_rerun_experiment(const struct bb_rerun *rerun,
                                         const struct bb_topology *topology);

#endif
