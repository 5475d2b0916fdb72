#include "harness/measure/statistics.h"

#include <math.h>
#include <stdlib.h>

/* A larger estimate from so few clusters would be mostly chance. */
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

/* Student's t at 97.5%, between whole degrees of freedom by interpolation. */
static double t_quantile(double freedom) {
    static const double table[] = {12.706, 4.303, 3.182, 2.776, 2.571,
                                   2.447,  2.365, 2.306, 2.262, 2.228};
    size_t whole = (size_t)freedom;
    if (whole >= BB_LENGTH(table)) {
        return 1.96 + 2.372 / freedom + 3.1 / (freedom * freedom);
    }
    return table[whole - 1] + (freedom - (double)whole) * (table[whole] - table[whole - 1]);
}

static double difference_of(const struct bb_cell *cell) {
    return cell->sums[BB_BARRIER] - cell->sums[BB_BASELINE];
}

/* `errors` are what each cluster adds to the mean's error; they sum to zero. */
static double half_width(const double *errors, size_t count, double effective_clusters) {
    if (effective_clusters < 2 - 1e-9) {
        return NAN;
    }
    double squares = 0;
    double neighbour_products = 0;
    for (size_t index = 0; index < count; index++) {
        squares += errors[index] * errors[index];
        neighbour_products += index > 0 ? errors[index] * errors[index - 1] : 0;
    }
    if (squares == 0) {
        return 0;
    }
    /* Noise that outlasts a cluster shows as correlation between neighbours. Centring alone gives
     * independent clusters a correlation of -1/count. */
    double correlation =
        fmin(fmax(neighbour_products / squares + 1 / (double)count, 0), largest_correlation);
    double variance = squares * effective_clusters / (effective_clusters - 1) * (1 + correlation) /
                      (1 - correlation);
    return t_quantile(fmax(effective_clusters - 1, 1)) * sqrt(variance);
}

struct bb_estimate bb_estimate_of(const struct bb_cell *const *clusters, size_t cluster_count,
                                  const struct bb_strata *strata) {
    struct bb_estimate estimate = {.covers_epoch = true};
    struct bb_cell totals[BB_STRATUM_LIMIT] = {{0}};
    double covered_weight = 0;
    for (size_t stratum = 0; stratum < strata->count; stratum++) {
        struct bb_cell *total = &totals[stratum];
        for (size_t cluster = 0; cluster < cluster_count; cluster++) {
            const struct bb_cell *cell = &clusters[cluster][stratum];
            total->pairs += cell->pairs;
            total->sums[BB_BASELINE] += cell->sums[BB_BASELINE];
            total->sums[BB_BARRIER] += cell->sums[BB_BARRIER];
        }
        estimate.pairs += total->pairs;
        estimate.covers_epoch &= total->pairs > 0;
        covered_weight += total->pairs > 0 ? strata->weights[stratum] : 0;
    }
    if (estimate.pairs == 0) {
        return (struct bb_estimate){{NAN, NAN}, NAN, NAN, 0, 0, false};
    }

    double errors[BB_CLUSTER_LIMIT] = {0};
    double shares[BB_CLUSTER_LIMIT] = {0};
    for (size_t stratum = 0; stratum < strata->count; stratum++) {
        const struct bb_cell *total = &totals[stratum];
        if (total->pairs == 0) {
            continue;
        }
        double pair_weight = strata->weights[stratum] / covered_weight / total->pairs;
        estimate.means[BB_BASELINE] += pair_weight * total->sums[BB_BASELINE];
        estimate.means[BB_BARRIER] += pair_weight * total->sums[BB_BARRIER];
        for (size_t cluster = 0; cluster < cluster_count; cluster++) {
            const struct bb_cell *cell = &clusters[cluster][stratum];
            errors[cluster] += pair_weight * (difference_of(cell) -
                                              cell->pairs * difference_of(total) / total->pairs);
            shares[cluster] += pair_weight * cell->pairs;
        }
    }
    double share_squares = 0;
    for (size_t cluster = 0; cluster < cluster_count; cluster++) {
        share_squares += shares[cluster] * shares[cluster];
    }
    estimate.difference = estimate.means[BB_BARRIER] - estimate.means[BB_BASELINE];
    estimate.effective_clusters = 1 / share_squares;
    estimate.half_width = half_width(errors, cluster_count, estimate.effective_clusters);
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
