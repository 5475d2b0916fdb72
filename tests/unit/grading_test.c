/* Made-up rounds, from their probes to the row's status. */
#include "harness/measure/round.h"
#include "harness/support/memory.h"
#include "tests/unit/unit.h"

#include <math.h>
#include <stdlib.h>

enum {
    SLICES = 8,
    OPERATIONS = 1000,
    ROUNDS_PER_CLUSTER = 20
};

static const float cycle_ns = 0.5F;

/* One round as the core was, in cycles. */
struct spell {
    float probe;
    float baseline;
    float barrier;
    float first_slice_extra;
    bool descheduled;
};

static const struct spell quiet = {1.1F, 1, 3, 0, false};
static const struct spell busy = {2.2F, 2, 7, 0, false};

struct bench {
    struct bb_topology topology;
    struct bb_counter_plan counters;
    struct bb_experiment experiment;
    struct bb_session session;
    struct bb_floor floor;
    struct bb_job job;
    struct bb_round round;
};

static int open_bench(void **state) {
    struct bench *bench = *state = bb_allocate(1, sizeof *bench);
    bench->topology.cpu_count = 1;
    bench->experiment =
        (struct bb_experiment){.threads = 1, .cpu_count = 1, .topology = &bench->topology};
    bench->session.counters = &bench->counters;
    bench->session.floors[0] = &bench->floor;
    bench->job.experiment = &bench->experiment;
    bench->job.evidence = bb_evidence_create((struct bb_pace){.slice_operations = OPERATIONS,
                                                              .slices_per_epoch = SLICES,
                                                              .core_bound = true},
                                             &bench->counters);
    return 0;
}

static int close_bench(void **state) {
    struct bench *bench = *state;
    bb_evidence_destroy(bench->job.evidence);
    free(bench);
    return 0;
}

static void add_round(struct bench *bench, struct spell spell) {
    struct bb_round *round = &bench->round;
    round->reading_count = BB_SIDES * SLICES + 1;
    for (size_t index = 0; index < round->reading_count; index++) {
        round->readings[index] =
            (struct bb_reading){cycle_ns, cycle_ns, spell.probe * cycle_ns, spell.descheduled};
    }
    for (size_t index = 0; index < BB_SIDES * SLICES; index++) {
        size_t position = index % SLICES;
        float cycles = index < SLICES
                           ? spell.baseline
                           : spell.barrier + (position == 0 ? spell.first_slice_extra : 0);
        round->slices[index / SLICES][position] =
            (struct bb_slice){.ns = cycles * cycle_ns * OPERATIONS,
                              .pause_ns = NAN,
                              .operations = OPERATIONS,
                              .reading = (uint16_t)index,
                              .stratum = (uint16_t)position};
    }
    bb_rounds_fold(&bench->session, &bench->job, &round, SLICES, 0);
}

/* A cluster in which the first `share` rounds are `first`, and the rest `second`. */
static struct bb_result add_cluster(struct bench *bench, struct spell first, size_t share,
                                    struct spell second) {
    bb_evidence_add_cluster(bench->job.evidence);
    for (size_t index = 0; index < ROUNDS_PER_CLUSTER; index++) {
        add_round(bench, index < share ? first : second);
    }
    return bb_evidence_judge(bench->job.evidence,
                             bb_session_conditions(&bench->session, &bench->experiment));
}

static struct bb_result measure(struct bench *bench, struct spell first, size_t share,
                                struct spell second) {
    struct bb_result result;
    do {
        result = add_cluster(bench, first, share, second);
    } while (result.status == BB_STATUS_PENDING);
    return result;
}

static void a_steady_case_stops_early(void **state) {
    struct bench *bench = *state;
    struct bb_result result = measure(bench, quiet, 0, quiet);
    assert_int_equal(result.status, BB_STATUS_OK);
    assert_in_range(bench->job.evidence->cluster_count, 4, 5);
    assert_float_equal(result.cycles.difference, 2, 1e-4);
    assert_float_equal(result.ns.difference, 1, 1e-4);
    assert_true(isnan(result.collector_ns) &&
                isnan(result.counters[BB_METRIC_INSTRUCTIONS][BB_BARRIER]));
}

static void busy_slices_are_dropped_though_they_are_most(void **state) {
    struct bb_result result = measure(*state, quiet, 7, busy);
    assert_int_equal(result.status, BB_STATUS_OK);
    assert_float_equal(result.cycles.difference, 2, 1e-4);
    assert_float_equal(result.ns.pairs / result.timed_pairs, 0.35, 1e-4);
}

static void a_slow_slice_between_quiet_probes_is_kept(void **state) {
    struct spell stalled = quiet;
    stalled.first_slice_extra = 1600;
    struct bb_result result = measure(*state, stalled, 1, quiet);
    assert_float_equal(result.cycles.difference, 12, 1e-3);
}

static void a_slice_that_lost_the_cpu_is_dropped(void **state) {
    struct bb_result result = measure(*state, (struct spell){1.1F, 1, 900, 0, true}, 3, quiet);
    assert_int_equal(result.status, BB_STATUS_OK);
    assert_float_equal(result.cycles.difference, 2, 1e-4);
}

static void a_core_that_is_never_quiet_gives_a_noisy_estimate(void **state) {
    struct bench *bench = *state;
    struct bb_result result = measure(bench, busy, 0, busy);
    assert_int_equal(result.status, BB_STATUS_NOISY);
    assert_int_equal(bench->job.evidence->cluster_count, BB_CLUSTER_LIMIT);
    assert_non_null(strstr(result.reason.chars, "never quiet"));
    assert_float_equal(result.cycles.difference, 5, 1e-4);
}

static void clusters_from_before_the_floor_fell_do_not_count(void **state) {
    struct spell slightly_busy = {1.25F, 1.3F, 4, 0, false};
    for (size_t cluster = 0; cluster < 3; cluster++) {
        add_cluster(*state, slightly_busy, 0, slightly_busy);
    }
    struct bb_result result = measure(*state, quiet, 0, quiet);
    assert_int_equal(result.status, BB_STATUS_OK);
    assert_float_equal(result.cycles.difference, 2, 1e-4);
}

static void a_cost_that_keeps_changing_is_noisy(void **state) {
    struct bb_result result = {.status = BB_STATUS_PENDING};
    for (size_t cluster = 0; result.status == BB_STATUS_PENDING; cluster++) {
        struct spell spell = quiet;
        spell.barrier += 1.5F * (float)(cluster % 2);
        result = add_cluster(*state, spell, 0, spell);
    }
    assert_int_equal(result.status, BB_STATUS_NOISY);
    assert_non_null(strstr(result.reason.chars, "kept changing"));
    assert_true(strtod(strstr(result.reason.chars, "+/-") + 3, NULL) >= result.cycles.half_width);
    assert_float_equal(result.cycles.difference, 2.75, 1e-4);
}

TEST(an_interrupted_chain_does_not_shorten_the_slice_in_cycles) {
    struct bb_reading readings[6];
    for (size_t index = 0; index < BB_LENGTH(readings); index++) {
        readings[index] = (struct bb_reading){.chain_ns = index == 2 ? 9 : cycle_ns};
    }
    bb_readings_smooth(readings, BB_LENGTH(readings));
    for (size_t index = 0; index < BB_LENGTH(readings); index++) {
        assert_float_equal(readings[index].cycle_ns, cycle_ns, 0);
    }
}

#define ON_BENCH(test) cmocka_unit_test_setup_teardown(test, open_bench, close_bench)

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_BENCH(a_steady_case_stops_early),
        ON_BENCH(busy_slices_are_dropped_though_they_are_most),
        ON_BENCH(a_slow_slice_between_quiet_probes_is_kept),
        ON_BENCH(a_slice_that_lost_the_cpu_is_dropped),
        ON_BENCH(a_core_that_is_never_quiet_gives_a_noisy_estimate),
        ON_BENCH(clusters_from_before_the_floor_fell_do_not_count),
        ON_BENCH(a_cost_that_keeps_changing_is_noisy),
        cmocka_unit_test(an_interrupted_chain_does_not_shorten_the_slice_in_cycles),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
