#include "harness/measure/statistics.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* One observation in this many is trimmed from each end. */
enum {
    OBSERVATIONS_PER_TRIMMED = 6
};

/* The correlation between neighbouring observations is estimated from a few dozen at most, so a
 * larger value would be mostly chance. */
static const double largest_correlation = 0.7;

size_t bb_stratum_of(size_t position, size_t slices_per_epoch) {
    return position * bb_min(slices_per_epoch, BB_STRATUM_LIMIT) / slices_per_epoch;
}

struct bb_strata bb_strata_for(size_t slices_per_epoch) {
    struct bb_strata strata = {.count = bb_min(slices_per_epoch, BB_STRATUM_LIMIT)};
    for (size_t position = 0; position < slices_per_epoch; position++) {
        strata.weights[bb_stratum_of(position, slices_per_epoch)] += 1.0 / (double)slices_per_epoch;
    }
    return strata;
}

void bb_sums_merge(struct bb_sums *total, const struct bb_sums *part) {
    for (enum bb_side side = 0; side < BB_SIDES; side++) {
        for (size_t stratum = 0; stratum < BB_STRATUM_LIMIT; stratum++) {
            total->slices[side][stratum] += part->slices[side][stratum];
            total->values[side][stratum] += part->values[side][stratum];
        }
    }
}

double bb_sums_pairs(const struct bb_sums *sums) {
    double counts[BB_SIDES] = {0};
    for (size_t stratum = 0; stratum < BB_STRATUM_LIMIT; stratum++) {
        counts[BB_BASELINE] += sums->slices[BB_BASELINE][stratum];
        counts[BB_BARRIER] += sums->slices[BB_BARRIER][stratum];
    }
    return fmin(counts[BB_BASELINE], counts[BB_BARRIER]);
}

double bb_sums_mean(const struct bb_sums *sums, const struct bb_strata *strata, enum bb_side side) {
    double mean = strata->count > 0 ? 0 : NAN;
    for (size_t stratum = 0; stratum < strata->count; stratum++) {
        double slices = sums->slices[side][stratum];
        mean += slices > 0 ? strata->weights[stratum] * sums->values[side][stratum] / slices : NAN;
    }
    return mean;
}

bool bb_sums_reach(const struct bb_sums *sums, const struct bb_strata *strata, double least_pairs) {
    return bb_sums_pairs(sums) >= least_pairs &&
           !isnan(bb_sums_mean(sums, strata, BB_BASELINE) + bb_sums_mean(sums, strata, BB_BARRIER));
}

/* Every observation weighs the same. Weighing by their numbers of slices would let the few forks
 * that met a quiet period decide. */
void bb_series_add(struct bb_series *series, const struct bb_sums *sums,
                   const struct bb_strata *strata, double least_pairs) {
    bb_sums_merge(&series->unfinished, sums);
    series->unfinished_processes += bb_sums_pairs(sums) > 0;
    if (series->observations == BB_OBSERVATION_LIMIT ||
        !bb_sums_reach(&series->unfinished, strata, least_pairs)) {
        return;
    }
    for (enum bb_side side = 0; side < BB_SIDES; side++) {
        series->means[series->observations][side] = bb_sums_mean(&series->unfinished, strata, side);
    }
    series->observations++;
    series->pairs += bb_sums_pairs(&series->unfinished);
    series->processes += series->unfinished_processes;
    series->unfinished = (struct bb_sums){0};
    series->unfinished_processes = 0;
}

/* Student's t at 97.5%. */
static double t_quantile(size_t freedom) {
    static const double table[] = {12.706, 4.303, 3.182, 2.776, 2.571,
                                   2.447,  2.365, 2.306, 2.262, 2.228};
    double inverse = 1 / (double)freedom;
    return freedom <= BB_LENGTH(table) ? table[freedom - 1]
                                       : 1.96 + 2.372 * inverse + 3.1 * inverse * inverse;
}

static double difference_of(const double means[BB_SIDES]) {
    return means[BB_BARRIER] - means[BB_BASELINE];
}

static int by_difference(const void *left, const void *right) {
    double excess = difference_of(left) - difference_of(right);
    return (excess > 0) - (excess < 0);
}

/* Tukey and McLaughlin's interval for a trimmed mean. It is made from all the observations, with
 * those that were trimmed moved in to the nearest one that was kept. */
static double half_width(const struct bb_series *series, size_t kept, double lowest,
                         double highest) {
    size_t count = series->observations;
    double values[BB_OBSERVATION_LIMIT];
    double mean = 0;
    for (size_t index = 0; index < count; index++) {
        values[index] = fmin(fmax(difference_of(series->means[index]), lowest), highest);
        mean += values[index] / (double)count;
    }
    double squares = 0;
    double neighbour_products = 0;
    for (size_t index = 0; index < count; index++) {
        squares += (values[index] - mean) * (values[index] - mean);
        neighbour_products += index > 0 ? (values[index] - mean) * (values[index - 1] - mean) : 0;
    }
    if (squares == 0) {
        return 0;
    }
    /* Noise that outlasts an observation shows as correlation between neighbours. Centring alone
     * gives independent observations a correlation of -1/count. */
    double correlation =
        fmin(fmax(neighbour_products / squares + 1 / (double)count, 0), largest_correlation);
    double variance = squares / (double)(kept * (kept - 1)) * (1 + correlation) / (1 - correlation);
    return t_quantile(kept - 1) * sqrt(variance);
}

struct bb_estimate bb_estimate_of(const struct bb_series *series) {
    if (series->observations < 2) {
        return (struct bb_estimate){{NAN, NAN}, NAN, NAN, 0, 0};
    }
    double sorted[BB_OBSERVATION_LIMIT][BB_SIDES];
    memcpy(sorted, series->means, sizeof sorted);
    qsort(sorted, series->observations, sizeof *sorted, by_difference);
    size_t first = series->observations / OBSERVATIONS_PER_TRIMMED;
    size_t kept = series->observations - 2 * first;
    struct bb_estimate estimate = {.pairs = series->pairs, .processes = series->processes};
    for (size_t index = first; index < first + kept; index++) {
        estimate.means[BB_BASELINE] += sorted[index][BB_BASELINE] / (double)kept;
        estimate.means[BB_BARRIER] += sorted[index][BB_BARRIER] / (double)kept;
    }
    estimate.difference = difference_of(estimate.means);
    estimate.half_width = half_width(series, kept, difference_of(sorted[first]),
                                     difference_of(sorted[first + kept - 1]));
    return estimate;
}

static int by_value(const void *left, const void *right) {
    double difference = *(const double *)left - *(const double *)right;
    return (difference > 0) - (difference < 0);
}

double bb_median(double *values, size_t count) {
    if (count == 0) {
        return NAN;
    }
    qsort(values, count, sizeof *values, by_value);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

double bb_rounded_half_width(double half_width, int decimals) {
    double scale = pow(10, decimals);
    return ceil(half_width * scale) / scale;
}
