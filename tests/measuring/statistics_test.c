/* The estimator, on synthetic series whose true mean is known. */
#include "harness/measure/statistics.h"
#include "support/random.h"
#include "tests/support/unit.h"

#include <math.h>

/* Each element is what one process measured. */
struct series {
    struct bb_sums processes[BB_OBSERVATION_LIMIT];
    size_t count;
};

static void add_pair(struct bb_sums *sums, size_t stratum, double baseline, double barrier) {
    bb_sums_add(sums, BB_BASELINE, stratum, baseline);
    bb_sums_add(sums, BB_BARRIER, stratum, barrier);
}

static struct bb_estimate estimate(const struct series *series, size_t slices_per_epoch) {
    struct bb_strata strata = bb_strata_for(slices_per_epoch);
    struct bb_series observations = {0};
    for (size_t index = 0; index < series->count; index++) {
        bb_series_add(&observations, &series->processes[index], &strata, 1);
    }
    return bb_estimate_of(&observations);
}

static double normal(struct bb_random *random) {
    double radius = ((double)bb_random_next(random) + 1) / 0x1p64;
    return sqrt(-2 * log(radius)) * cos(2 * M_PI * (double)bb_random_next(random) / 0x1p64);
}

TEST(independent_observations_give_students_interval) {
    const double differences[] = {1, 5, 2, 4, 3};
    struct series series = {.count = 5};
    for (size_t index = 0; index < series.count; index++) {
        add_pair(&series.processes[index], 0, 10, 10 + differences[index]);
    }
    struct bb_estimate result = estimate(&series, 1);
    assert_float_equal(result.means[BB_BASELINE], 10, 1e-6);
    assert_float_equal(result.difference, 3, 1e-6);
    assert_float_equal(result.half_width, 2.776 * sqrt(2.5 / 5), 1e-5);
    assert_int_equal(result.processes, 5);
}

TEST(what_has_no_interval_has_no_figure) {
    struct series series = {.count = 3};
    assert_true(isnan(estimate(&series, 1).difference));
    add_pair(&series.processes[1], 0, 1, 3);
    add_pair(&series.processes[1], 0, 1, 5);
    assert_true(isnan(estimate(&series, 1).difference));
    add_pair(&series.processes[2], 0, 1, 6);
    assert_float_equal(estimate(&series, 1).difference, 4, 1e-6);
    assert_float_equal(estimate(&series, 1).half_width, 12.706, 1e-6);
    assert_true(isnan(estimate(&series, 2).difference));
}

TEST(processes_that_each_saw_part_of_an_epoch_make_an_observation_together) {
    struct series series = {.count = 4};
    for (size_t index = 0; index < series.count; index++) {
        add_pair(&series.processes[index], index % 2, 1, index % 2 ? 2 : 6);
    }
    struct bb_estimate result = estimate(&series, 2);
    assert_float_equal(result.difference, 3, 1e-6);
    assert_int_equal(result.processes, 4);
}

TEST(a_process_weighs_the_same_however_many_slices_it_had) {
    struct series series = {.count = 2};
    add_pair(&series.processes[0], 0, 1, 2);
    for (size_t slice = 0; slice < 1000; slice++) {
        add_pair(&series.processes[1], 0, 1, 4);
    }
    assert_float_equal(estimate(&series, 1).difference, 2, 1e-6);
}

TEST(one_unlucky_process_moves_neither_the_figure_nor_its_interval) {
    struct series series = {.count = 8};
    for (size_t index = 0; index < series.count; index++) {
        add_pair(&series.processes[index], 0, index == 3 ? 2.4 : 1.2, 1.5);
    }
    assert_float_equal(estimate(&series, 1).difference, 0.3, 1e-6);
    assert_float_equal(estimate(&series, 1).means[BB_BASELINE], 1.2, 1e-6);
    assert_true(estimate(&series, 1).half_width < 1e-6);
}

TEST(a_rare_long_slice_stays_in_the_mean) {
    struct series series = {.count = 10};
    for (size_t slice = 0; slice < 10000; slice++) {
        add_pair(&series.processes[slice / 1000], 0, 1, slice % 500 == 0 ? 1001 : 1);
    }
    assert_float_equal(estimate(&series, 1).difference, 2, 1e-6);
}

TEST(dropping_more_of_an_epochs_first_slices_does_not_tilt_the_mean) {
    struct series series = {.count = 4};
    for (size_t slice = 0; slice < 3200; slice++) {
        size_t position = slice % 8;
        if (position > 0 || slice % 80 == 0) {
            add_pair(&series.processes[slice / 800], bb_stratum_of(position, 8), 1,
                     position == 0 ? 17 : 1);
        }
    }
    assert_float_equal(estimate(&series, 8).difference, 2, 1e-6);
}

TEST(strata_weigh_what_they_hold) {
    for (size_t slices = 1; slices < 100; slices++) {
        struct bb_sums sums = {0};
        struct bb_strata strata = bb_strata_for(slices);
        for (size_t position = 0; position < slices; position++) {
            bb_sums_add(&sums, BB_BARRIER, bb_stratum_of(position, slices), (double)position);
        }
        assert_float_equal(bb_sums_mean(&sums, &strata, BB_BARRIER), (double)(slices - 1) / 2,
                           1e-4);
    }
}

TEST(noise_common_to_a_pair_cancels) {
    struct bb_random random = {1};
    struct series series = {.count = 8};
    for (size_t observation = 0; observation < series.count; observation++) {
        double drift = 5 * normal(&random);
        add_pair(&series.processes[observation], 0, 20 + drift, 20.5 + drift);
    }
    assert_float_equal(estimate(&series, 1).difference, 0.5, 1e-6);
    assert_true(estimate(&series, 1).half_width < 1e-6);
}

/* The share of 1,000 first-order autoregressive series whose interval holds the true mean. */
static double coverage(double slice_correlation, size_t observations, bool uneven) {
    enum {
        RUNS = 1000,
        SLICES_PER_OBSERVATION = 100
    };
    struct bb_random random = {7};
    size_t covered = 0;
    for (size_t run = 0; run < RUNS; run++) {
        struct series series = {.count = observations};
        double noise = normal(&random);
        for (size_t observation = 0; observation < observations; observation++) {
            size_t kept = uneven ? 1 + bb_random_below(&random, SLICES_PER_OBSERVATION)
                                 : SLICES_PER_OBSERVATION;
            for (size_t slice = 0; slice < SLICES_PER_OBSERVATION; slice++) {
                noise = slice_correlation * noise +
                        sqrt(1 - slice_correlation * slice_correlation) * normal(&random);
                if (slice < kept) {
                    add_pair(&series.processes[observation], 0, 1, 3 + noise);
                }
            }
        }
        struct bb_estimate result = estimate(&series, 1);
        covered += fabs(result.difference - 2) <= result.half_width;
    }
    return (double)covered / RUNS;
}

TEST(the_interval_holds_the_truth_19_times_in_20) {
    assert_in_range(1000 * coverage(0, 5, false), 935, 990);
    assert_in_range(1000 * coverage(0, 20, true), 935, 990);
    /* An interval that took these slices as independent would hold it about one time in four. */
    assert_in_range(1000 * coverage(0.95, 10, false), 935, 990);
    assert_in_range(1000 * coverage(0.95, 10, true), 935, 990);
}

TEST(noise_that_outlasts_an_observation_widens_the_interval) {
    assert_in_range(1000 * coverage(0.99, 20, false), 900, 990);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(independent_observations_give_students_interval),
        cmocka_unit_test(what_has_no_interval_has_no_figure),
        cmocka_unit_test(processes_that_each_saw_part_of_an_epoch_make_an_observation_together),
        cmocka_unit_test(a_process_weighs_the_same_however_many_slices_it_had),
        cmocka_unit_test(one_unlucky_process_moves_neither_the_figure_nor_its_interval),
        cmocka_unit_test(a_rare_long_slice_stays_in_the_mean),
        cmocka_unit_test(dropping_more_of_an_epochs_first_slices_does_not_tilt_the_mean),
        cmocka_unit_test(strata_weigh_what_they_hold),
        cmocka_unit_test(noise_common_to_a_pair_cancels),
        cmocka_unit_test(the_interval_holds_the_truth_19_times_in_20),
        cmocka_unit_test(noise_that_outlasts_an_observation_widens_the_interval),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
