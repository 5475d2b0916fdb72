/* From sums of paired slices to a mean and a 95% interval.
 *
 * Neighbouring slices are correlated, so the unit of evidence is the cluster: all that one spell of
 * measuring gave. Slices early and late in an epoch take different paths, so they are averaged
 * within strata by position, and dropping more of one kind cannot tilt the result. Means, never
 * medians: a barrier's rare costs are part of its cost. */
#ifndef BB_HARNESS_MEASURE_STATISTICS_H
#define BB_HARNESS_MEASURE_STATISTICS_H

#include "queues/compiler.h"

enum {
    BB_STRATUM_LIMIT = 8,
    BB_CLUSTER_LIMIT = 30
};

enum bb_side {
    BB_BASELINE,
    BB_BARRIER,
    BB_SIDES
};

struct bb_cell {
    double pairs;
    double sums[BB_SIDES];
};

struct bb_strata {
    size_t count;
    double weights[BB_STRATUM_LIMIT];
};

/* Every figure is NaN where the evidence is too little to give it. */
struct bb_estimate {
    double means[BB_SIDES];
    double difference;
    double half_width;
    double pairs;
    double effective_clusters; /* fewer than there are, when a few hold most of the pairs */
    bool covers_epoch;         /* every stratum has a pair */
};

struct bb_strata bb_strata_for(size_t slices_per_epoch);
size_t bb_stratum_of(size_t position, size_t slices_per_epoch);

static inline void bb_cell_add(struct bb_cell *cell, double baseline, double barrier) {
    cell->pairs++;
    cell->sums[BB_BASELINE] += baseline;
    cell->sums[BB_BARRIER] += barrier;
}

/* `clusters` are in order of time, at most BB_CLUSTER_LIMIT; each is one cell for each stratum. */
struct bb_estimate bb_estimate_of(const struct bb_cell *const *clusters, size_t cluster_count,
                                  const struct bb_strata *strata);

/* Sorts the values. NaN if there are none. */
double bb_median(double *values, size_t count);

/* For printing: rounded up, so that no interval looks narrower than it is. */
double bb_rounded_half_width(double half_width, int decimals);

#endif
