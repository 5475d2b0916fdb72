/* Why a machine gives no hardware counters. */
#ifndef BB_HARNESS_COUNTERS_ABSENCE_H
#define BB_HARNESS_COUNTERS_ABSENCE_H

#include "harness/machine/topology.h"

struct bb_absence {
    struct bb_text cause;
    struct bb_text remedy;
};

/* Asks the kernel for cycles on the CPU, and leaves the thread pinned there. */
struct bb_absence bb_explain_absence(struct bb_cpu cpu);

#endif
