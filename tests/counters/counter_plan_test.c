/* The choice of events and passes, and the causes given for their absence, on an imaginary PMU. */
#include "tests/counters/imaginary_pmu.h"
#include "tests/support/made_up_files.h"

#include <stdlib.h>
#include <sys/resource.h>

enum {
    CPUS = 4
};

#define ADD_EVENT(name, ...) add_event((struct imaginary_event){name, {__VA_ARGS__}})

static struct bb_counter_plan plan;
static struct bb_topology topology;

static void add_event(struct imaginary_event event) {
    struct imaginary_event *end = pmu.events;
    while (end->name && strcmp(end->name, event.name) != 0) {
        end++;
    }
    *end = event;
}

static int use_sound_pmu(void **state) {
    (void)state;
    made_up_file_count = 0;
    group = (struct imaginary_group){0};
    pmu = (struct imaginary_pmu){.opens_up_to = BB_GROUP_LIMIT, .schedules_up_to = BB_GROUP_LIMIT};
    ADD_EVENT("PAPI_TOT_CYC", [BB_WORK_CHAIN_CYCLES] = 1);
    ADD_EVENT("PAPI_TOT_INS", [BB_WORK_CHAIN_INSTRUCTIONS] = 1);
    ADD_EVENT("PAPI_L1_DCM", [BB_WORK_MISSING_LOADS] = 1);
    ADD_EVENT("PAPI_L2_DCM", [BB_WORK_MISSING_LOADS] = 1);
    ADD_EVENT("PAPI_L3_TCM", [BB_WORK_MISSING_LOADS] = 1);
    ADD_EVENT("PAPI_BR_MSP", [BB_WORK_RANDOM_BRANCHES] = 0.5);
    return 0;
}

/* Numbered as in perf_event_open(2). */
static void add_generic_events(void) {
    ADD_EVENT("0/0", [BB_WORK_CHAIN_CYCLES] = 1);
    ADD_EVENT("0/1", [BB_WORK_CHAIN_INSTRUCTIONS] = 1);
    ADD_EVENT("0/3", [BB_WORK_MISSING_LOADS] = 1);
    ADD_EVENT("0/5", [BB_WORK_RANDOM_BRANCHES] = 0.5);
    ADD_EVENT("3/10000", [BB_WORK_MISSING_LOADS] = 1);
}

static void plan_on(int first_cpu, unsigned threads, const char *user_event) {
    topology = (struct bb_topology){.cpu_count = CPUS};
    for (int index = 0; index < CPUS; index++) {
        int id = (first_cpu + index) % CPUS;
        bool small = is_efficiency_core(id);
        topology.cpus[index] =
            (struct bb_cpu){.id = id, .kind = small, .is_efficiency_core = small};
        CPU_SET(id, &topology.allowed);
    }
    struct bb_counter_request request = {true, {user_event}, !!user_event, threads};
    bb_counter_plan_init(&plan, &request, &topology);
    assert_int_equal(group.count, 0);
}

static void plan_with(const char *user_event) {
    plan_on(0, 0, user_event);
}

static void assert_holds(const char *text, const char *part) {
    if (!strstr(text, part)) {
        fail_msg("'%s' is not in '%s'", part, text);
    }
}

static void assert_described(const char *part) {
    char *text = bb_counter_plan_describe(&plan);
    assert_holds(text, part);
    free(text);
}

static void assert_obstacle(unsigned threads, const char *expected) {
    struct bb_text obstacle = bb_counter_plan_obstacle(&plan, &topology, threads);
    assert_string_equal(obstacle.chars, expected);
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
    assert_obstacle(CPUS, "");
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
    ADD_EVENT("PAPI_L1_DCM", 0);
    ADD_EVENT("PAPI_TOT_INS", [BB_WORK_CHAIN_INSTRUCTIONS] = 2);
    ADD_EVENT("PAPI_BR_MSP", [BB_WORK_RANDOM_BRANCHES] = 0.01);
    plan_with(NULL);
    assert_passes("cycles | l2_misses llc_misses | ");
    assert_described("l1d_misses: PAPI_L1_DCM opens but counted nothing");
    assert_described("instructions: PAPI_TOT_INS counted 2 where 0.99 to 1.05 was expected");
    assert_described("branch_misses: PAPI_BR_MSP counted 0.01 where");
}

TEST(a_native_name_comes_first_and_a_preset_stands_in_for_it) {
    ADD_EVENT("L1D_CACHE_REFILL", [BB_WORK_MISSING_LOADS] = 1);
    ADD_EVENT("L2D_CACHE_REFILL", 0);
    plan_with(NULL);
    assert_described("l1d_misses=L1D_CACHE_REFILL; l2_misses=PAPI_L2_DCM;");
}

TEST(front_end_stalls_do_not_include_the_back_ends) {
    ADD_EVENT("PAPI_STL_ICY", [BB_WORK_RANDOM_BRANCHES] = 6, [BB_WORK_MISSING_LOADS] = 250);
    ADD_EVENT("0/7", [BB_WORK_RANDOM_BRANCHES] = 6, [BB_WORK_MISSING_LOADS] = 250);
    plan_with(NULL);
    assert_described("frontend_stall_cycles: kernel::stalled-cycles-frontend counted 250 where");
    ADD_EVENT("STALL_FRONTEND", [BB_WORK_RANDOM_BRANCHES] = 5);
    plan_with(NULL);
    assert_described("frontend_stall_cycles=STALL_FRONTEND;");
}

TEST(tlb_misses_do_not_include_second_level_hits) {
    ADD_EVENT("PAPI_TLB_DM", [BB_WORK_MISSING_LOADS] = 1, [BB_WORK_MAPPED_LOADS] = 1);
    ADD_EVENT("3/10003", [BB_WORK_MISSING_LOADS] = 1, [BB_WORK_MAPPED_LOADS] = 1);
    plan_with(NULL);
    assert_described("dtlb_misses: kernel::dTLB-load-misses counted 1 where 0 to 0.25");
    ADD_EVENT("DTLB_WALK", [BB_WORK_MISSING_LOADS] = 1, [BB_WORK_MAPPED_LOADS] = 0.02);
    plan_with(NULL);
    assert_described("dtlb_misses=DTLB_WALK;");
}

TEST(lines_from_another_socket_are_counted_where_that_can_be_checked) {
    ADD_EVENT("MEM_LOAD_L3_HIT_RETIRED:XSNP_HITM", [BB_WORK_STOLEN_LINES] = 1);
    ADD_EVENT("MEM_LOAD_L3_MISS_RETIRED:REMOTE_HITM", [BB_WORK_REMOTE_LINES] = 1);
    plan_with(NULL);
    assert_described("other_core_lines=MEM_LOAD_L3_HIT_RETIRED:XSNP_HITM; "
                     "other_socket_lines=MEM_LOAD_L3_MISS_RETIRED:REMOTE_HITM");
    pmu.has_one_socket = true;
    plan_with(NULL);
    assert_described("REMOTE_HITM could not be checked: it takes a second socket");
}

TEST(a_users_event_must_count_something) {
    ADD_EVENT("LOUD", [BB_WORK_ATOMIC_ADDS] = 7);
    ADD_EVENT("SILENT", 0);
    plan_with("LOUD");
    assert_described("LOUD=LOUD");
    plan_with("SILENT");
    assert_described("SILENT opens but counted nothing");
    const char *const misspelled[] = {"MISSPELLED", "kernel::cycle", "kernel::r", "kernel::r4g",
                                      "kernel::r10000000000000000"};
    for (size_t index = 0; index < BB_LENGTH(misspelled); index++) {
        plan_with(misspelled[index]);
        assert_string_equal(plan.unknown_event.chars, misspelled[index]);
    }
}

TEST(the_kernels_events_stand_in_when_papi_does_not_know_the_cpu) {
    pmu.papi_is_disabled = true;
    add_generic_events();
    ADD_EVENT("0/7", [BB_WORK_RANDOM_BRANCHES] = 5);
    ADD_EVENT("0/8", [BB_WORK_MISSING_LOADS] = 250);
    ADD_EVENT("3/10002", [BB_WORK_MISSING_LOADS] = 1);
    ADD_EVENT("4/40004a3", [BB_WORK_MISSING_LOADS] = 250);
    plan_with("kernel::r40004a3");
    assert_described(
        "cycles=kernel::cycles; instructions=kernel::instructions; "
        "l1d_misses=kernel::L1-dcache-load-misses; l2_misses: no event opens without PAPI; "
        "llc_misses=kernel::LLC-load-misses; branch_misses=kernel::branch-misses; "
        "stall_cycles=kernel::stalled-cycles-backend;");
    assert_described("frontend_stall_cycles=kernel::stalled-cycles-frontend;");
    assert_described("kernel::r40004a3=kernel::r40004a3; page_faults=getrusage");
    assert_holds(plan.papi_failure.chars, "no default PMU found");
    plan_with("PAPI_TOT_INS");
    assert_described("PAPI_TOT_INS: PAPI is not available");
}

TEST(the_kernels_cache_misses_go_to_the_level_that_the_vendor_means) {
    pmu.papi_is_disabled = true;
    add_generic_events();
    plan_with(NULL);
    assert_passes("cycles | instructions l1d_misses branch_misses | ");
    make_up_file("/proc/cpuinfo", "vendor_id\t: AuthenticAMD");
    plan_with(NULL);
    assert_passes("cycles | instructions l1d_misses l2_misses branch_misses | ");
    make_up_file("/proc/cpuinfo", "vendor_id\t: GenuineIntel");
    plan_with(NULL);
    assert_passes("cycles | instructions l1d_misses llc_misses branch_misses | ");
}

TEST(a_metric_that_papi_has_no_name_for_gets_a_pass_with_the_kernels_events) {
    add_generic_events();
    ADD_EVENT("PAPI_L1_DCM", 0);
    ADD_EVENT("PAPI_BR_MSP", 0);
    plan_with(NULL);
    assert_passes("cycles | instructions l2_misses llc_misses | l1d_misses branch_misses | ");
}

TEST(a_counter_held_by_the_watchdog_causes_no_multiplexing) {
    pmu.papi_is_disabled = true;
    add_generic_events();
    ADD_EVENT("3/10002", [BB_WORK_MISSING_LOADS] = 1);
    ADD_EVENT("0/1", 0);
    pmu.schedules_up_to = 2;
    plan_with(NULL);
    assert_passes("cycles | l1d_misses llc_misses | branch_misses | ");

    struct bb_event_set set;
    long long values[BB_GROUP_LIMIT];
    assert_false(bb_counter_pass_open(&plan, 1, &set).chars[0]);
    assert_true(bb_event_set_read(&set, values));
    pmu.schedules_up_to = 1;
    assert_false(bb_event_set_read(&set, values));
    bb_event_set_close(&set);
}

TEST(cores_on_which_nothing_counts_are_an_obstacle) {
    pmu.is_hybrid = true;
    plan_with(NULL);
    assert_described("cycles=PAPI_TOT_CYC");
    assert_obstacle(2, "");
    assert_obstacle(3, "the events do not count on CPU 2, an efficiency core");
    plan_on(3, 0, NULL);
    assert_obstacle(1, "the events do not count on CPU 3, an efficiency core");
    plan_on(3, 1, NULL);
    assert_described("no hardware counters: no event counts on CPU 3, an efficiency core");

    pmu.is_hybrid = false;
    pmu.dead_cpu = 3;
    plan_with(NULL);
    assert_obstacle(3, "");
    assert_obstacle(4, "the events do not count on CPU 3");
}

TEST(a_run_on_both_kinds_of_core_takes_events_and_groups_that_suit_both) {
    pmu.is_hybrid = true;
    pmu.efficiency_counters = 2;
    add_generic_events();
    for (int first_cpu = 0; first_cpu < CPUS; first_cpu++) {
        plan_on(first_cpu, 0, NULL);
        assert_described("cycles=kernel::cycles;");
        assert_described("l2_misses: PAPI_L2_DCM opens but counted nothing (on CPU");
        assert_passes("cycles | instructions l1d_misses | branch_misses | ");
        assert_obstacle(CPUS, "");
    }
    plan_on(0, 2, NULL);
    assert_described("l2_misses=PAPI_L2_DCM");
    assert_obstacle(3, "the events do not count on CPU 2, an efficiency core");
}

TEST(a_fresh_process_starts_papi_only_for_papis_events) {
    add_generic_events();
    plan_with(NULL);
    bb_counter_plan_attach(&plan);
    assert_int_equal(pmu.papi_starts, 2);
    pmu.papi_is_disabled = true;
    plan_with(NULL);
    bb_counter_plan_attach(&plan);
    assert_int_equal(pmu.papi_starts, 3);
}

TEST(file_descriptors_are_asked_for_and_their_lack_is_named) {
    struct rlimit files;
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &files), 0);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){16, files.rlim_max}), 0);
    add_generic_events();
    for (int disabled = 0; disabled <= 1; disabled++) {
        pmu.papi_is_disabled = disabled;
        pmu.open_error = 0;
        plan_with(NULL);
        pmu.open_error = EMFILE;
        struct bb_event_set set;
        struct bb_text failure = bb_counter_pass_open(&plan, 1, &set);
        assert_holds(failure.chars, "ulimit -n");
        assert_false(bb_event_set_read(&set, (long long[BB_GROUP_LIMIT]){0}));
        bb_event_set_close(&set);
    }
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &files), 0);
    assert_int_equal(files.rlim_cur, files.rlim_max);
}

static void assert_absence(const char *cause, const char *remedy) {
    plan_with(NULL);
    assert_passes("| ");
    assert_described(bb_format("no hardware counters: %s", cause).chars);
    assert_holds(plan.remedy.chars, remedy);
    assert_obstacle(CPUS, "");
    assert_true(bb_counter_plan_page_faults(&plan) > 0);
}

TEST(the_cause_of_having_no_counters_is_the_kernels) {
    pmu.papi_is_disabled = true;
    make_up_file("/proc/sys/kernel/perf_event_paranoid", "3");
    assert_absence("no PMU is exposed", "bare metal");
    ADD_EVENT("0/0", 0);
    assert_absence("the PMU's events open, but none counts truly", "bare metal");
    pmu.schedules_up_to = 0;
    assert_absence("another user has the PMU's counters", "nmi_watchdog");
    pmu.open_error = EPERM;
    assert_absence("the system denies perf_event_open", "seccomp");
    pmu.open_error = EACCES;
    assert_absence("kernel.perf_event_paranoid is 3", "sysctl");
    make_up_file("/proc/sys/kernel/perf_event_paranoid", "2");
    assert_absence("the system denies perf_event_open", "security policy");
}

#define ON_SOUND_PMU(test) cmocka_unit_test_setup(test, use_sound_pmu)

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_SOUND_PMU(cycles_are_alone_in_the_timed_pass),
        ON_SOUND_PMU(events_that_do_not_open_together_get_further_passes),
        ON_SOUND_PMU(events_that_open_together_but_stop_counting_get_further_passes),
        ON_SOUND_PMU(silent_and_implausible_events_are_refused),
        ON_SOUND_PMU(a_native_name_comes_first_and_a_preset_stands_in_for_it),
        ON_SOUND_PMU(front_end_stalls_do_not_include_the_back_ends),
        ON_SOUND_PMU(tlb_misses_do_not_include_second_level_hits),
        ON_SOUND_PMU(lines_from_another_socket_are_counted_where_that_can_be_checked),
        ON_SOUND_PMU(a_users_event_must_count_something),
        ON_SOUND_PMU(the_kernels_events_stand_in_when_papi_does_not_know_the_cpu),
        ON_SOUND_PMU(the_kernels_cache_misses_go_to_the_level_that_the_vendor_means),
        ON_SOUND_PMU(a_metric_that_papi_has_no_name_for_gets_a_pass_with_the_kernels_events),
        ON_SOUND_PMU(a_counter_held_by_the_watchdog_causes_no_multiplexing),
        ON_SOUND_PMU(cores_on_which_nothing_counts_are_an_obstacle),
        ON_SOUND_PMU(a_run_on_both_kinds_of_core_takes_events_and_groups_that_suit_both),
        ON_SOUND_PMU(a_fresh_process_starts_papi_only_for_papis_events),
        ON_SOUND_PMU(file_descriptors_are_asked_for_and_their_lack_is_named),
        ON_SOUND_PMU(the_cause_of_having_no_counters_is_the_kernels),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
