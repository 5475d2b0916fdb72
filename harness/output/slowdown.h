/* From a cost for each store to the growth of a program's mutator time. */
#ifndef BB_HARNESS_OUTPUT_SLOWDOWN_H
#define BB_HARNESS_OUTPUT_SLOWDOWN_H

#include "harness/cases/case.h"
#include "harness/measure/evidence.h"

/* NaN where the case has no store rate, or its row no figure. The interval is the measurement's,
 * widened by the error that the method has shown against HotSpot. */
struct bb_slowdown {
    double percent;
    double low_percent;
    double high_percent;
};

struct bb_slowdown bb_slowdown_of(const struct bb_case *item, const struct bb_result *result);

/* Whether the interval leaves open that there is no slowdown at all. */
bool bb_slowdown_is_too_small(struct bb_slowdown slowdown);

#endif
