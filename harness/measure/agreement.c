#include "harness/measure/agreement.h"

#include <math.h>

enum {
    /* The median of one or two rows is mostly the row being judged, so it would always agree. */
    FEWEST_OVERHEADS = 3
};

double bb_reference_overhead(double *overheads, size_t count) {
    return count < FEWEST_OVERHEADS ? NAN : bb_median(overheads, count);
}

bool bb_interval_holds(const struct bb_estimate *estimate, double reference) {
    return fabs(estimate->difference - reference) <= estimate->half_width;
}

enum bb_agreement bb_agreement_with(double reference_cycles, double overhead_cycles) {
    if (isnan(reference_cycles)) {
        return BB_UNJUDGED;
    }
    double tolerance_cycles = fmax(0.1, 0.03 * fabs(reference_cycles));
    return fabs(overhead_cycles - reference_cycles) <= tolerance_cycles ? BB_AGREES : BB_DISAGREES;
}
