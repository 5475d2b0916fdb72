/* From sums of slices to a mean and a 95% interval.
 * The slices of one fork are not independent, since they share its addresses and pages. So each
 * fork gives one observation, the mean of its slices, and the interval comes from the spread
 * between observations. Forks that each found too few quiet slices make one observation together.
 *
 * Slices early and late in an epoch take different paths through the barrier. So the epoch is cut
 * into strata, each stratum is averaged by itself, and dropping more slices from one cannot tilt
 * the mean.
 *
 * An observation is a plain mean, since a barrier's rare costs are part of its cost. The estimate
 * is a trimmed mean of the observations, since about one fork in twenty gets addresses that double
 * the time of a loop. */
#ifndef BB_HARNESS_MEASURE_STATISTICS_H
#define BB_HARNESS_MEASURE_STATISTICS_H

#include <barrierbench/compiler.h>

enum {
    BB_STRATUM_LIMIT = 8,
    BB_OBSERVATION_LIMIT = 72
};

enum bb_side {
    BB_BASELINE,
    BB_BARRIER,
    BB_SIDES
};

struct bb_strata {
    size_t count;
    double weights[BB_STRATUM_LIMIT];
};

struct bb_strata bb_strata_for(size_t slices_per_epoch);
size_t bb_stratum_of(size_t position, size_t slices_per_epoch);

/* For one quantity: how many slices each side has in each stratum, and the sum of their values. */
struct bb_sums {
    double slices[BB_SIDES][BB_STRATUM_LIMIT];
    double values[BB_SIDES][BB_STRATUM_LIMIT];
};

static inline void bb_sums_add(struct bb_sums *sums, enum bb_side side, size_t stratum,
                               double value) {
    sums->slices[side][stratum]++;
    sums->values[side][stratum] += value;
}

void bb_sums_merge(struct bb_sums *total, const struct bb_sums *part);

/* How many pairs the slices make, which is the count of the side that has fewer. */
double bb_sums_pairs(const struct bb_sums *sums);

/* NaN unless every stratum has a slice. */
double bb_sums_mean(const struct bb_sums *sums, const struct bb_strata *strata, enum bb_side side);

/* Whether there are that many pairs, and both sides have a slice in every stratum. */
bool bb_sums_reach(const struct bb_sums *sums, const struct bb_strata *strata, double least_pairs);

/* The observations of one measure, in order of time. Any past the limit are left out. */
struct bb_series {
    struct bb_sums unfinished; /* too little for an observation, so far */
    size_t unfinished_processes;
    size_t observations;
    size_t processes;
    double pairs;
    double means[BB_OBSERVATION_LIMIT][BB_SIDES];
};

/* Adds what one more fork measured. That becomes an observation if, with any left unfinished by
 * earlier forks, it has `least_pairs`. */
void bb_series_add(struct bb_series *series, const struct bb_sums *sums,
                   const struct bb_strata *strata, double least_pairs);

/* Fewer than two observations give no interval, and so no figure: the means, their difference and
 * its half-width are then NaN. */
struct bb_estimate {
    double means[BB_SIDES];
    double difference;
    double half_width;
    double pairs;
    size_t processes;
};

struct bb_estimate bb_estimate_of(const struct bb_series *series);

/* Sorts the values. NaN if there are none. */
double bb_median(double *values, size_t count);

/* For printing: rounded up, so that no interval looks narrower than it is. */
double bb_rounded_half_width(double half_width, int decimals);

#endif
