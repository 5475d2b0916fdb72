/* For the self-check, which measures each case in several runs: whether one run's overhead agrees
 * with the median of them all, which serves as the case's reference. */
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

/* An overhead agrees if it is within 3% or 0.1 cycle of the reference. */
enum bb_agreement bb_agreement_with(double reference_cycles, double overhead_cycles);

/* Whether the estimate's interval holds the reference. False if there is none. */
bool bb_interval_holds(const struct bb_estimate *estimate, double reference);

#endif
