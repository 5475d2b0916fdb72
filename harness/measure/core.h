/* What a run has learnt of one CPU's core. When the probe seldom reads as quiet, either the host is
 * busy or the probe misreads this kind of core, and the user needs to know which. So a survey times
 * a test loop between readings. If the loop slows whenever the probe leaves its floor, something
 * else is using the core. If it keeps its speed, the probe is wrong. */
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
    double runs_floor_level; /* the floor by which the runs were sorted into those two */
};

/* Probes the CPU that the calling thread is pinned to, and whose prober has been calibrated.
 * Returns the share of that time for which the core was quiet. */
double bb_core_survey(struct bb_core *core, double seconds);

/* The arithmetic of a survey, apart from its timing so that tests can feed it. `loop_ns[index]` was
 * taken between the readings at `index` and the next, which have been smoothed. Returns how many of
 * the runs were quiet. */
size_t bb_core_add_runs(struct bb_core *core, const struct bb_reading *readings,
                        const double *loop_ns, size_t run_count);

/* Why the probe seldom finds this core quiet, and what to do. */
struct bb_diagnosis {
    struct bb_text cause;
    const char *remedy;
};

struct bb_diagnosis bb_core_diagnosis(const struct bb_core *core);

#endif
