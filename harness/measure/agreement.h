/* Whether a case's overhead agrees with what fresh processes found for it. */
#ifndef BB_HARNESS_MEASURE_AGREEMENT_H
#define BB_HARNESS_MEASURE_AGREEMENT_H

#include "harness/measure/statistics.h"

enum bb_agreement {
    BB_AGREES,
    BB_DISAGREES,
    BB_UNJUDGED, /* the case has no reference */
    BB_AGREEMENTS
};

/* The median of a case's `ok` overheads, which it sorts. NaN if they are too few. */
double bb_reference_overhead(double *overheads, size_t count);

enum bb_agreement bb_agreement_with(double reference_cycles, double overhead_cycles);

/* Whether the estimate's interval holds the reference. False if there is none. */
bool bb_interval_holds(const struct bb_estimate *estimate, double reference);

#endif
