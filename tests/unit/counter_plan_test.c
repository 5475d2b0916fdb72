/* The choice of events and passes, on an imaginary PMU. This file defines what event_set.c and
 * known_work.c do, so the linker takes neither from the library. */
#include "harness/counters/plan.h"
#include "tests/unit/unit.h"

#include <stdlib.h>
#include <string.h>

enum {
    UNITS = 1000
};

struct fake_event {
    const char *name;
    enum bb_known_work work;
    double per_unit;
};

struct fake_pmu {
    struct fake_event events[12];
    size_t opens_up_to;     /* a larger group is refused */
    size_t schedules_up_to; /* a larger group opens and never counts */
    bool has_one_cpu;
};

static struct fake_pmu pmu;
static const struct fake_event *running[BB_GROUP_LIMIT];
static long long totals[BB_GROUP_LIMIT];
static size_t running_count;
static int open_sets;

static const struct fake_event *find(const char *name) {
    const struct fake_event *event = pmu.events;
    while (event->name && strcmp(event->name, name) != 0) {
        event++;
    }
    return event->name ? event : NULL;
}

struct bb_text bb_papi_start(void) {
    return (struct bb_text){""};
}

bool bb_papi_knows(const char *event) {
    return find(event);
}

const char *bb_event_set_open(struct bb_event_set *set, const char *const *events, size_t count) {
    assert_int_equal(open_sets++, 0);
    assert_in_range(count, 1, BB_GROUP_LIMIT);
    set->running = count <= pmu.opens_up_to;
    for (running_count = 0; running_count < count; running_count++) {
        running[running_count] = find(events[running_count]);
        set->running &= running[running_count] != NULL;
    }
    return set->running ? NULL : "refused";
}

bool bb_event_set_read(const struct bb_event_set *set, long long values[BB_GROUP_LIMIT]) {
    memcpy(values, totals, sizeof totals);
    return set->running;
}

void bb_event_set_close(struct bb_event_set *set) {
    set->running = false;
    open_sets--;
}

struct bb_workbench *bb_workbench_create(const struct bb_topology *topology) {
    (void)topology;
    return NULL;
}

void bb_workbench_destroy(struct bb_workbench *bench) {
    (void)bench;
}

bool bb_known_work_prepare(struct bb_workbench *bench, enum bb_known_work work) {
    (void)bench;
    return work != BB_WORK_STOLEN_LINES || !pmu.has_one_cpu;
}

size_t bb_known_work_run(struct bb_workbench *bench, enum bb_known_work work) {
    (void)bench;
    for (size_t index = 0; running_count <= pmu.schedules_up_to && index < running_count; index++) {
        if (running[index]->work == work) {
            totals[index] += (long long)(UNITS * running[index]->per_unit);
        }
    }
    return UNITS;
}

static struct bb_counter_plan plan;

static void plan_with(const char *user_event) {
    static struct bb_topology topology;
    bb_topology_read(&topology);
    bb_counter_plan_init(&plan, &(struct bb_counter_request){true, {user_event}, !!user_event, 0},
                         &topology);
    assert_int_equal(open_sets, 0);
}

static void assert_described(const char *part) {
    char *text = bb_counter_plan_describe(&plan);
    if (!strstr(text, part)) {
        fail_msg("'%s' is not in '%s'", part, text);
    }
    free(text);
}

static int use_sound_pmu(void **state) {
    (void)state;
    pmu = (struct fake_pmu){.events = {{"PAPI_TOT_CYC", BB_WORK_CHAIN_CYCLES, 1},
                                       {"PAPI_TOT_INS", BB_WORK_CHAIN_INSTRUCTIONS, 1},
                                       {"PAPI_L1_DCM", BB_WORK_MISSING_LOADS, 1},
                                       {"PAPI_L2_DCM", BB_WORK_MISSING_LOADS, 1},
                                       {"PAPI_L3_TCM", BB_WORK_MISSING_LOADS, 1},
                                       {"PAPI_BR_MSP", BB_WORK_RANDOM_BRANCHES, 0.5},
                                       {"perf::PAGE-FAULTS", BB_WORK_PAGE_FAULTS, 1}},
                            .opens_up_to = BB_GROUP_LIMIT,
                            .schedules_up_to = BB_GROUP_LIMIT};
    return 0;
}

static void add_event(struct fake_event event) {
    struct fake_event *end = pmu.events;
    while (end->name && strcmp(end->name, event.name) != 0) {
        end++;
    }
    *end = event;
}

static void assert_passes(const char *expected) {
    struct bb_text text = {""};
    for (size_t pass = 0; pass < plan.pass_count; pass++) {
        for (size_t index = 0; index < plan.passes[pass].count; index++) {
            bb_append(&text, "%s ", plan.counters[plan.passes[pass].counters[index]].name);
        }
        bb_append(&text, "| ");
    }
    assert_string_equal(text.chars, expected);
}

TEST(cycles_are_alone_in_the_timed_pass) {
    plan_with(NULL);
    assert_passes("cycles | instructions l1d_misses l2_misses llc_misses branch_misses | ");
    assert_string_equal(plan.missing_hardware.chars, "");
    assert_described("stall_cycles: no event opens");
}

static const char in_pairs[] =
    "cycles | instructions l1d_misses | l2_misses llc_misses | branch_misses | ";

TEST(events_that_do_not_open_together_get_further_passes) {
    pmu.opens_up_to = 2;
    plan_with(NULL);
    assert_passes(in_pairs);
}

TEST(events_that_open_together_but_stop_counting_get_further_passes) {
    pmu.schedules_up_to = 2;
    plan_with(NULL);
    assert_passes(in_pairs);
}

TEST(silent_and_implausible_events_are_refused) {
    add_event((struct fake_event){"PAPI_L1_DCM", BB_WORK_MISSING_LOADS, 0});
    add_event((struct fake_event){"PAPI_TOT_INS", BB_WORK_CHAIN_INSTRUCTIONS, 2});
    add_event((struct fake_event){"PAPI_BR_MSP", BB_WORK_RANDOM_BRANCHES, 0.01});
    plan_with(NULL);
    assert_passes("cycles | l2_misses llc_misses | ");
    assert_described("l1d_misses: PAPI_L1_DCM opens but counted nothing");
    assert_described("instructions: PAPI_TOT_INS counted 2 where 0.99 to 1.05 was expected");
    assert_described("branch_misses: PAPI_BR_MSP counted 0.01 where");
}

TEST(a_later_candidate_stands_in_for_a_refused_one) {
    add_event((struct fake_event){"PAPI_L1_DCM", BB_WORK_MISSING_LOADS, 0});
    add_event((struct fake_event){"L1D_CACHE_REFILL", BB_WORK_MISSING_LOADS, 1});
    plan_with(NULL);
    assert_described("l1d_misses=L1D_CACHE_REFILL;");
}

TEST(an_event_that_cannot_be_checked_is_not_trusted) {
    add_event((struct fake_event){"MEM_LOAD_L3_HIT_RETIRED:XSNP_HITM", BB_WORK_STOLEN_LINES, 1});
    plan_with(NULL);
    assert_true(bb_counter_is_counted(&plan.counters[BB_METRIC_OTHER_CORE_LINES]));
    pmu.has_one_cpu = true;
    plan_with(NULL);
    assert_described("XSNP_HITM could not be checked");
}

TEST(a_users_event_must_count_something) {
    add_event((struct fake_event){"LOUD", BB_WORK_ATOMIC_ADDS, 7});
    add_event((struct fake_event){"SILENT", BB_WORK_ATOMIC_ADDS, 0});
    plan_with("LOUD");
    assert_described("LOUD=LOUD");
    plan_with("SILENT");
    assert_described("SILENT opens but counted nothing");
    plan_with("MISSPELLED");
    assert_string_equal(plan.unknown_event.chars, "MISSPELLED");
}

TEST(a_pmu_that_counts_nothing_is_no_pmu) {
    pmu.schedules_up_to = 0;
    plan_with(NULL);
    assert_passes("| ");
    assert_described("no hardware counters: ");
    assert_true(plan.remedy.chars[0]);
}

#define ON_SOUND_PMU(test) cmocka_unit_test_setup(test, use_sound_pmu)

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_SOUND_PMU(cycles_are_alone_in_the_timed_pass),
        ON_SOUND_PMU(events_that_do_not_open_together_get_further_passes),
        ON_SOUND_PMU(events_that_open_together_but_stop_counting_get_further_passes),
        ON_SOUND_PMU(silent_and_implausible_events_are_refused),
        ON_SOUND_PMU(a_later_candidate_stands_in_for_a_refused_one),
        ON_SOUND_PMU(an_event_that_cannot_be_checked_is_not_trusted),
        ON_SOUND_PMU(a_users_event_must_count_something),
        ON_SOUND_PMU(a_pmu_that_counts_nothing_is_no_pmu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
