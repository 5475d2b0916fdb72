/* Made-up readings of a core: its floor, its clock, a lost CPU, and who is to blame for noise. */
#include "harness/measure/core.h"
#include "support/random.h"
#include "tests/support/unit.h"
#include <barrierbench/arch.h>

#include <string.h>

#include BB_ARCH_FILE(support/arch/probe)

static double between(struct bb_random *random, double lowest, double highest) {
    return lowest + (highest - lowest) * (double)bb_random_next(random) / 0x1p64;
}

/* `share` of the readings come in bursts, each at one level from that range. */
struct mixture {
    double usual;
    double share;
    size_t burst_readings;
    double lowest;
    double highest;
};

static struct bb_floor floor_of(struct mixture mixture) {
    struct bb_floor floor = {0};
    struct bb_random random = {3};
    for (size_t burst = 0; burst < 1000000 / mixture.burst_readings; burst++) {
        double level = between(&random, 0, 1) < mixture.share
                           ? between(&random, mixture.lowest, mixture.highest)
                           : mixture.usual;
        for (size_t index = 0; index < mixture.burst_readings; index++) {
            bb_floor_add(&floor, level * between(&random, 0.995, 1.005));
        }
    }
    bb_floor_update(&floor);
    return floor;
}

static void assert_floor(struct mixture mixture, double level) {
    struct bb_floor floor = floor_of(mixture);
    assert_true(bb_floor_is_credible(&floor));
    assert_float_equal(floor.level, level, 0.01);
}

/* Whether a floor is credible depends on the processor, and 1.1 is so on all. */
TEST(low_readings_do_not_capture_the_floor_however_long_the_run) {
    const double shares[] = {0.001, 0.01, 0.05};
    for (size_t index = 0; index < BB_LENGTH(shares); index++) {
        assert_floor((struct mixture){1.1, shares[index], 1, 0.96, 0.96}, 1.1);
        assert_floor((struct mixture){1.1, shares[index], 1, 0.55, 1.045}, 1.1);
        assert_floor((struct mixture){1.1, shares[index], 5, 0.55, 1.045}, 1.1);
    }
}

TEST(a_core_that_is_quiet_one_time_in_a_hundred_still_shows_its_floor) {
    assert_floor((struct mixture){2.05, 0.01, 20, 1.02, 1.02}, 1.02);
    assert_floor((struct mixture){1.02, 0.99, 20, 1.1, 2.1}, 1.02);
}

TEST(readings_with_no_peak_or_only_a_high_one_give_no_floor) {
    struct bb_floor smeared = floor_of((struct mixture){0, 1, 20, 1.05, 2.1});
    struct bb_floor halved = floor_of((struct mixture){2.05, 0, 20, 0, 0});
    assert_false(bb_floor_is_credible(&smeared));
    assert_false(bb_floor_is_credible(&halved));
}

TEST(the_chains_length_is_found_from_a_chain_of_adds) {
    const double add_ns = 0.4;
    for (int link_cycles = BB_CHAIN_ITERATION_CYCLES / BB_CHAIN_ITERATION_LINKS; link_cycles <= 5;
         link_cycles++) {
        double iteration_cycles = link_cycles * BB_CHAIN_ITERATION_LINKS;
        assert_float_equal(bb_chain_iteration_cycles(iteration_cycles * add_ns * 1.03, add_ns),
                           iteration_cycles, 0);
    }
    /* A sibling that halved the adds' speed. */
    assert_float_equal(bb_chain_iteration_cycles(BB_CHAIN_ITERATION_CYCLES * add_ns, 2 * add_ns),
                       BB_CHAIN_ITERATION_CYCLES, 0);
}

static bool lost_cpu(struct bb_probe_state after) {
    return bb_was_descheduled(&(struct bb_probe_state){0}, &after);
}

TEST(an_interrupt_in_a_long_slice_is_not_a_lost_cpu) {
    assert_false(lost_cpu((struct bb_probe_state){.now_ns = 1000000, .off_cpu_ns = 6000}));
    assert_true(lost_cpu((struct bb_probe_state){1000000, 6000, .preemptions = 1}));
    assert_true(lost_cpu((struct bb_probe_state){.now_ns = 1000000, .off_cpu_ns = 200000}));
    assert_false(lost_cpu((struct bb_probe_state){1000000, 200000, .sleeps = 1}));
    assert_false(lost_cpu((struct bb_probe_state){.now_ns = 5000, .off_cpu_ns = 2000}));
}

TEST(a_stop_is_a_lost_cpu_though_linux_counts_it_as_a_sleep) {
    assert_true(lost_cpu((struct bb_probe_state){1000000, 200000, .sleeps = 1, .stops = 1}));
}

TEST(only_a_rival_that_takes_much_of_the_time_shares_the_cpu) {
    const struct bb_probe_state start = {0};
    assert_true(bb_shared_its_cpu(&start, &(struct bb_probe_state){1000, 500, .preemptions = 2}));
    assert_false(bb_shared_its_cpu(&start, &(struct bb_probe_state){1000, 50, .preemptions = 2}));
    assert_false(bb_shared_its_cpu(&start, &(struct bb_probe_state){1000, 500, .sleeps = 2}));
}

/* The probe is at `floor_level` for one stretch in twenty, and otherwise at `other_level`. */
static struct bb_diagnosis diagnose(float floor_level, float other_level, double other_loop_ns) {
    enum {
        RUNS = 40
    };
    struct bb_core core = {0};
    for (size_t stretch = 0; stretch < 200; stretch++) {
        bool at_floor = stretch % 20 == 0;
        struct bb_reading readings[RUNS + 1];
        double loop_ns[RUNS + 1];
        for (size_t index = 0; index <= RUNS; index++) {
            readings[index] =
                (struct bb_reading){1, 1, at_floor ? floor_level : other_level, false};
            loop_ns[index] = at_floor ? 1000 : other_loop_ns;
        }
        bb_core_add_runs(&core, readings, loop_ns, RUNS);
    }
    return bb_core_diagnosis(&core);
}

static void assert_starts(struct bb_diagnosis diagnosis, const char *start) {
    assert_memory_equal(diagnosis.cause.chars, start, strlen(start));
}

TEST(a_busy_host_is_told_from_a_probe_that_misreads_the_core) {
    assert_starts(diagnose(1.02F, 2, 1700), "the host is busy: ");
    assert_starts(diagnose(1.02F, 1.3F, 1010), "the probe misreads this core");
    assert_starts(diagnose(2, 2, 1000), "the probe never read as a quiet core does");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(low_readings_do_not_capture_the_floor_however_long_the_run),
        cmocka_unit_test(a_core_that_is_quiet_one_time_in_a_hundred_still_shows_its_floor),
        cmocka_unit_test(readings_with_no_peak_or_only_a_high_one_give_no_floor),
        cmocka_unit_test(the_chains_length_is_found_from_a_chain_of_adds),
        cmocka_unit_test(an_interrupt_in_a_long_slice_is_not_a_lost_cpu),
        cmocka_unit_test(a_stop_is_a_lost_cpu_though_linux_counts_it_as_a_sleep),
        cmocka_unit_test(only_a_rival_that_takes_much_of_the_time_shares_the_cpu),
        cmocka_unit_test(a_busy_host_is_told_from_a_probe_that_misreads_the_core),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
