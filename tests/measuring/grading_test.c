/* Made-up rounds, from their probes to the row's status. */
#include "harness/measure/evidence.h"
#include "harness/measure/round.h"
#include "support/memory.h"
#include "tests/support/unit.h"

#include <math.h>
#include <stdlib.h>

enum {
    SLICES = 8,
    OPERATIONS = 8192,
    ROUNDS_PER_FORK = 20,
    MOST_FORKS = 100
};

static const float usual_cycle_ns = 0.5F;

/* One round as the core was, in cycles. */
struct weather {
    float probe;
    float baseline;
    float barrier;
    float first_slice_extra;
    bool descheduled;
    bool first_slice_ticked;
    bool flickers; /* every third reading is busy */
    bool counts_no_cycles;
};

static const struct weather quiet = {.probe = 1.1F, .baseline = 1, .barrier = 3};
static const struct weather busy = {.probe = 2.2F, .baseline = 2, .barrier = 7};

struct bench {
    struct bb_topology topology;
    struct bb_counter_plan counters;
    struct bb_experiment experiment;
    struct bb_core core;
    struct bb_cores cores;
    struct bb_pace pace;
    double surveyed_quiet_share;
    bool cache_is_taken;
    float
        clock_swing; /* every other fork's cycles are longer by this share, and the rest shorter */
    /* For each operation, in turn from fork to fork. With zeros there is no collector. */
    double collector_ns[2];
    struct bb_evidence *evidence;
    struct bb_round round;
};

static int open_bench(void **state) {
    struct bench *bench = *state = bb_allocate(1, sizeof *bench);
    bench->topology.cpu_count = 1;
    bench->experiment =
        (struct bb_experiment){.threads = 1, .cpu_count = 1, .topology = &bench->topology};
    bench->core.prober.tick_ns = 4e6;
    bench->cores.by_cpu[0] = &bench->core;
    bench->pace = (struct bb_pace){.slice_operations = OPERATIONS,
                                   .slices_per_epoch = SLICES,
                                   .step_operations = 8,
                                   .never_negative = true,
                                   .core_bound = true};
    bench->evidence = bb_evidence_create();
    return 0;
}

static int close_bench(void **state) {
    struct bench *bench = *state;
    free(bench->evidence);
    free(bench);
    return 0;
}

/* If the plan counts cycles, they are a tenth more than the calibrated ones. */
static void add_round(struct bench *bench, struct bb_fork *fork, struct weather weather) {
    struct bb_round *round = &bench->round;
    float swing = bench->evidence->forks % 2 ? bench->clock_swing : -bench->clock_swing;
    float cycle_ns = usual_cycle_ns * (1 + swing);
    round->reading_count = BB_SIDES * SLICES + 1;
    for (size_t index = 0; index < round->reading_count; index++) {
        float probe = weather.flickers && index % 3 == 0 ? busy.probe : weather.probe;
        round->readings[index] =
            (struct bb_reading){cycle_ns, cycle_ns, probe * cycle_ns, weather.descheduled};
    }
    for (size_t index = 0; index < BB_SIDES * SLICES; index++) {
        bool is_first = index == SLICES;
        float cycles = index < SLICES
                           ? weather.baseline
                           : weather.barrier + (is_first ? weather.first_slice_extra : 0);
        round->slices[index / SLICES][index % SLICES] =
            (struct bb_slice){.ns = cycles * cycle_ns * OPERATIONS,
                              .counts = {weather.counts_no_cycles ? 0 : 1.1F * cycles * OPERATIONS},
                              .pause_ns = NAN,
                              .operations = OPERATIONS,
                              .reading = (uint16_t)index,
                              .stratum = (uint16_t)(index % SLICES),
                              .ticked = is_first && weather.first_slice_ticked,
                              .first_count_stood_still = weather.counts_no_cycles};
    }
    bb_rounds_grade(fork, &round, SLICES, 0);
}

/* A fork in which the first `share` rounds are `first`, and the rest `second`. */
static struct bb_result add_fork(struct bench *bench, struct weather first, size_t share,
                                 struct weather second) {
    struct bb_fork fork = {.experiment = &bench->experiment,
                           .counters = &bench->counters,
                           .halvings = bench->evidence->halvings,
                           .cores = &bench->cores,
                           .sample = bb_sample_create()};
    fork.sample->pace = bench->pace;
    fork.sample->least_pairs = 2 * SLICES;
    fork.sample->surveys = 1;
    fork.sample->forks_with_cache_taken = bench->cache_is_taken;
    fork.sample->quiet_surveys = bench->surveyed_quiet_share;
    for (size_t index = 0; index < ROUNDS_PER_FORK; index++) {
        add_round(bench, &fork, index < share ? first : second);
    }
    double collector_ns = bench->collector_ns[bench->evidence->forks % 2];
    if (collector_ns > 0) {
        bb_sums_add(&fork.sample->sums[BB_ANY][BB_MEASURE_PAUSE_NS], BB_BARRIER, 0, 1);
        fork.sample->background_ns = (collector_ns - 1) * OPERATIONS;
        fork.sample->background_operations = OPERATIONS;
    }
    bb_evidence_add(bench->evidence, &fork);
    free(fork.sample);
    struct bb_conditions now = {.must_stop = bench->evidence->forks >= MOST_FORKS,
                                .diagnosis = bb_core_diagnosis(&bench->core)};
    return bb_evidence_judge(bench->evidence, &now);
}

static struct bb_result measure(struct bench *bench, struct weather first, size_t share,
                                struct weather second) {
    struct bb_result result;
    do {
        result = add_fork(bench, first, share, second);
    } while (result.status == BB_STATUS_PENDING);
    return result;
}

static void assert_ok(struct bb_result result, double cycles) {
    assert_int_equal(result.status, BB_STATUS_OK);
    assert_float_equal(result.cycles.difference, cycles, 1e-3);
}

static void assert_noisy(struct bb_result result, const char *words) {
    assert_int_equal(result.status, BB_STATUS_NOISY);
    assert_non_null(strstr(result.reason.chars, words));
    assert_int_equal(!isnan(result.ns.difference), !isnan(result.ns.half_width));
}

static void the_collectors_spread_is_in_the_interval_that_includes_it(void **state) {
    struct bench *bench = *state;
    bench->collector_ns[0] = 3;
    bench->collector_ns[1] = 5;
    struct bb_result result = measure(bench, quiet, 0, quiet);
    assert_float_equal(result.collector_ns, 4, 1e-3);
    assert_float_equal(result.with_collector_ns.difference, 1 + 4, 1e-3);
    assert_true(result.ns.half_width < 0.1 && result.with_collector_ns.half_width > 0.5);
}

static void a_steady_case_stops_early(void **state) {
    struct bb_result result = measure(*state, quiet, 0, quiet);
    assert_ok(result, 2);
    assert_in_range(result.cycles.processes, 5, BB_PLANNED_OBSERVATIONS - 1);
    assert_float_equal(result.ns.difference, 1, 1e-4);
    assert_float_equal(result.cycles.half_width, 0.01 * quiet.barrier, 1e-4);
    assert_true(isnan(result.collector_ns) &&
                isnan(result.counters[BB_METRIC_INSTRUCTIONS][BB_BARRIER]));
}

static void the_allowance_for_drift_does_not_keep_a_long_operation_from_being_ok(void **state) {
    struct weather long_operation = {.probe = 1.1F, .baseline = 30, .barrier = 31};
    struct bb_result result = measure(*state, long_operation, 0, long_operation);
    assert_ok(result, 1);
    assert_float_equal(result.cycles.half_width, 0.31, 1e-3);
}

static void a_wandering_clock_is_in_the_interval_of_the_time_alone(void **state) {
    struct bench *bench = *state;
    bench->clock_swing = 0.03F;
    struct bb_result result = measure(bench, quiet, 0, quiet);
    assert_ok(result, 2);
    assert_float_equal(result.cycles.half_width, 0.01 * quiet.barrier, 1e-4);
    /* The spread of eight forks' times, with the usual drift, would give 0.043. */
    assert_float_equal(result.ns.half_width, hypot(0.043, 0.032), 0.001);
}

static void a_job_that_was_never_run_has_no_zeros(void **state) {
    struct bench *bench = *state;
    struct bb_result result =
        bb_evidence_judge(bench->evidence, &(struct bb_conditions){.out_of_time = true});
    assert_noisy(result, "no figure");
    assert_true(isnan(result.counters[BB_METRIC_INSTRUCTIONS][BB_BARRIER]) &&
                isnan(result.collector_ns) && isnan(result.page_faults));
}

static void busy_slices_are_dropped_though_they_are_most(void **state) {
    struct bb_result result = measure(*state, quiet, 7, busy);
    assert_ok(result, 2);
    assert_float_equal(result.ns.pairs / result.timed_pairs, 0.35, 0.01);
}

static void a_replay_keeps_its_busy_slices(void **state) {
    struct bench *bench = *state;
    bench->pace.is_uneven = true;
    assert_ok(measure(bench, quiet, 10, busy), 3.5);
}

static void a_replay_on_a_core_that_is_hardly_ever_quiet_is_noisy(void **state) {
    struct bench *bench = *state;
    bench->pace.is_uneven = true;
    assert_noisy(measure(bench, quiet, 1, busy), "quiet in only 5%");
}

static void forks_that_a_busy_host_wasted_do_not_count_against_the_case(void **state) {
    add_fork(*state, quiet, 0, quiet);
    for (size_t fork = 0; fork < BB_OBSERVATION_LIMIT; fork++) {
        assert_int_equal(add_fork(*state, busy, 0, busy).status, BB_STATUS_PENDING);
    }
    assert_ok(measure(*state, quiet, 0, quiet), 2);
}

static void a_slow_slice_between_quiet_probes_is_kept(void **state) {
    struct weather stalled = quiet;
    stalled.first_slice_extra = 1600;
    stalled.first_slice_ticked = true;
    assert_ok(measure(*state, stalled, 1, quiet), 12);
}

static void a_short_slice_that_the_timer_interrupted_is_dropped(void **state) {
    struct weather interrupted = quiet;
    interrupted.first_slice_extra = 16;
    interrupted.first_slice_ticked = true;
    assert_ok(measure(*state, interrupted, 10, quiet), 2);
}

static void a_slice_that_lost_the_cpu_is_dropped(void **state) {
    struct weather preempted = {.probe = 1.1F, .baseline = 1, .barrier = 900, .descheduled = true};
    assert_ok(measure(*state, preempted, 3, quiet), 2);
}

static void a_core_that_is_never_quiet_gives_a_noisy_estimate(void **state) {
    struct bb_result result = measure(*state, busy, 0, busy);
    assert_noisy(result, "never read as a quiet core does");
    assert_float_equal(result.cycles.difference, 5, 1e-4);
}

static void a_case_that_spoils_the_probe_is_not_blamed_on_the_host(void **state) {
    struct bench *bench = *state;
    bench->surveyed_quiet_share = 0.9;
    assert_noisy(measure(bench, busy, 0, busy), "the probe misreads this core beside this case");
}

static void a_steady_cost_is_noisy_while_others_empty_the_shared_cache(void **state) {
    struct bench *bench = *state;
    bench->cache_is_taken = true;
    assert_noisy(measure(bench, quiet, 0, quiet), "emptying the shared cache");
}

static void a_run_that_ends_after_one_fork_gives_no_figure(void **state) {
    struct bench *bench = *state;
    add_fork(bench, quiet, 0, quiet);
    struct bb_result result =
        bb_evidence_judge(bench->evidence, &(struct bb_conditions){.out_of_time = true});
    assert_noisy(result, "no figure: the run's time ran out");
    assert_true(isnan(result.ns.difference) && isnan(result.cycles.means[BB_BARRIER]));
}

static void observations_from_before_the_floor_fell_do_not_count(void **state) {
    struct weather slightly_busy = {.probe = 1.2F, .baseline = 1.3F, .barrier = 4};
    for (size_t fork = 0; fork < 4; fork++) {
        add_fork(*state, slightly_busy, 0, slightly_busy);
    }
    assert_ok(measure(*state, quiet, 0, quiet), 2);
}

static void a_cost_that_differs_between_processes_is_noisy(void **state) {
    struct bb_result result = {.status = BB_STATUS_PENDING};
    for (size_t fork = 0; result.status == BB_STATUS_PENDING; fork++) {
        struct weather weather = quiet;
        weather.barrier += 1.5F * (float)(fork % 2);
        result = add_fork(*state, weather, 0, weather);
    }
    assert_noisy(result, "differs from process to process");
    assert_true(strtod(strstr(result.reason.chars, "+/-") + 3, NULL) >= result.cycles.half_width);
    assert_float_equal(result.cycles.difference, 2.75, 0.05);
}

static void a_cost_that_cannot_be_negative_is_never_ok_and_negative(void **state) {
    struct weather faster = {.probe = 1.1F, .baseline = 11, .barrier = 4};
    assert_noisy(measure(*state, faster, 0, faster), "below zero");
}

static void a_routine_may_be_faster_than_its_reference(void **state) {
    struct bench *bench = *state;
    struct weather faster = {.probe = 1.1F, .baseline = 11, .barrier = 4};
    bench->pace.never_negative = false;
    assert_ok(measure(bench, faster, 0, faster), -7);
}

static void slices_are_shortened_only_where_quiet_does_not_last(void **state) {
    struct bench *bench = *state;
    struct weather slow = {.probe = 1.1F, .baseline = 1, .barrier = 24};
    add_fork(bench, slow, 10, busy);
    assert_int_equal(bench->evidence->halvings, 0);
    slow.flickers = true;
    for (size_t fork = 0; fork < 6; fork++) {
        add_fork(bench, slow, 0, slow);
    }
    assert_int_equal(OPERATIONS >> bench->evidence->halvings, 1024);
}

static void count_cycles(struct bench *bench) {
    bench->counters.passes[0] = (struct bb_counter_pass){1, {BB_METRIC_CYCLES}};
}

static void counted_cycles_are_preferred(void **state) {
    count_cycles(*state);
    struct bb_result result = measure(*state, quiet, 0, quiet);
    assert_ok(result, 2.2);
    assert_true(result.cycles_from_pmu);
}

static void one_slice_of_no_cycles_leaves_the_row_calibrated_and_uncounted(void **state) {
    struct weather small_core = quiet;
    small_core.counts_no_cycles = true;
    count_cycles(*state);
    add_fork(*state, small_core, 1, quiet);
    struct bb_result result = measure(*state, quiet, 0, quiet);
    assert_ok(result, 2);
    assert_false(result.cycles_from_pmu);
    assert_true(isnan(result.counters[BB_METRIC_CYCLES][BB_BARRIER]));
    assert_string_equal(result.counter_failure.chars, "CPU 0 counted no cycles in a slice");
}

TEST(an_interrupted_chain_does_not_shorten_the_slice_in_cycles) {
    struct bb_reading readings[6];
    for (size_t index = 0; index < BB_LENGTH(readings); index++) {
        readings[index] = (struct bb_reading){.chain_ns = index == 2 ? 9 : usual_cycle_ns};
    }
    bb_readings_smooth(readings, BB_LENGTH(readings));
    for (size_t index = 0; index < BB_LENGTH(readings); index++) {
        assert_float_equal(readings[index].cycle_ns, usual_cycle_ns, 0);
    }
}

#define ON_BENCH(test) cmocka_unit_test_setup_teardown(test, open_bench, close_bench)

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_BENCH(a_steady_case_stops_early),
        ON_BENCH(the_collectors_spread_is_in_the_interval_that_includes_it),
        ON_BENCH(a_wandering_clock_is_in_the_interval_of_the_time_alone),
        ON_BENCH(the_allowance_for_drift_does_not_keep_a_long_operation_from_being_ok),
        ON_BENCH(a_job_that_was_never_run_has_no_zeros),
        ON_BENCH(busy_slices_are_dropped_though_they_are_most),
        ON_BENCH(a_replay_keeps_its_busy_slices),
        ON_BENCH(a_replay_on_a_core_that_is_hardly_ever_quiet_is_noisy),
        ON_BENCH(forks_that_a_busy_host_wasted_do_not_count_against_the_case),
        ON_BENCH(a_slow_slice_between_quiet_probes_is_kept),
        ON_BENCH(a_short_slice_that_the_timer_interrupted_is_dropped),
        ON_BENCH(a_slice_that_lost_the_cpu_is_dropped),
        ON_BENCH(a_core_that_is_never_quiet_gives_a_noisy_estimate),
        ON_BENCH(a_case_that_spoils_the_probe_is_not_blamed_on_the_host),
        ON_BENCH(a_steady_cost_is_noisy_while_others_empty_the_shared_cache),
        ON_BENCH(a_run_that_ends_after_one_fork_gives_no_figure),
        ON_BENCH(observations_from_before_the_floor_fell_do_not_count),
        ON_BENCH(a_cost_that_differs_between_processes_is_noisy),
        ON_BENCH(a_cost_that_cannot_be_negative_is_never_ok_and_negative),
        ON_BENCH(a_routine_may_be_faster_than_its_reference),
        ON_BENCH(slices_are_shortened_only_where_quiet_does_not_last),
        ON_BENCH(counted_cycles_are_preferred),
        ON_BENCH(one_slice_of_no_cycles_leaves_the_row_calibrated_and_uncounted),
        cmocka_unit_test(an_interrupted_chain_does_not_shorten_the_slice_in_cycles),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
