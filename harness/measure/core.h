/* What a run knows of one CPU's core, and whether a lack of quiet is the host's doing or the
 * probe's. To tell, a survey times a test loop between readings. If the loop slows whenever the
 * probe leaves its floor, something else is using the core; if it does not, the probe is wrong. */
#ifndef BB_HARNESS_MEASURE_CORE_H
#define BB_HARNESS_MEASURE_CORE_H

#include "harness/measure/floor.h"
#include "harness/measure/probe.h"
#include "support/text.h"

struct bb_test_loop_runs {
    double count;
    double speed_sum; /* of speeds, not times, so that an interrupted run weighs little */
};

struct bb_core {
    struct bb_prober prober;
    struct bb_floor floor;
    struct bb_test_loop_runs at_floor;
    struct bb_test_loop_runs off_floor;
    double runs_floor_level; /* what divided those two */
};

/* Probes the CPU that the calling thread is pinned to, and whose prober has been calibrated.
 * Returns the share of that time for which the core was quiet. */
double bb_core_survey(struct bb_core *core, double seconds);

/* The part of a survey that follows the timing. `loop_ns[index]` was taken between the readings at
 * `index` and the next, which have been smoothed. Returns how many of the runs were quiet. */
size_t bb_core_add_runs(struct bb_core *core, const struct bb_reading *readings,
                        const double *loop_ns, size_t run_count);

/* Why the probe seldom finds this core quiet, and what to do. */
struct bb_diagnosis {
    struct bb_text cause;
    const char *remedy;
};

struct bb_diagnosis bb_core_diagnosis(const struct bb_core *core);

#endif
