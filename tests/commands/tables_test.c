/* The tables and the summary's findings, on made-up results. */
#include "harness/atomics/atomics.h"
#include "harness/bulk/bulk.h"
#include "harness/cli/values.h"
#include "harness/output/result_table.h"
#include "harness/output/summary_findings.h"
#include "harness/output/summary_table.h"
#include "harness/plug_ins/registry.h"
#include "support/memory.h"
#include "tests/support/unit.h"

#include <math.h>

/* Of the 60, this leaves a few for warnings on standard error. */
enum {
    SUMMARY_LINE_LIMIT = 56
};

typedef void print_table(FILE *, struct bb_jobs, const struct bb_provenance *);

static struct bb_topology topology;
static struct bb_counter_plan counters;
static struct bb_selection selection;
static struct bb_cases cases;
static struct bb_experiment *experiments;
static struct bb_jobs jobs;
static char *screen;

static void set_figure(struct bb_job *job, enum bb_status status, double ns, double half_width) {
    job->result = bb_result_without_figures(
        status, bb_format("%s", status == BB_STATUS_OK ? "" : "the host was busy"));
    job->result.ns.means[BB_BASELINE] = 1;
    job->result.ns.means[BB_BARRIER] = 1 + ns;
    job->result.ns.difference = ns;
    job->result.ns.half_width = half_width;
    job->result.cycles = job->result.ns;
}

static int forget(void **state) {
    (void)state;
    free(cases.items);
    free(experiments);
    free(jobs.items);
    free(screen);
    cases.items = NULL;
    experiments = NULL;
    jobs.items = NULL;
    screen = NULL;
    memset(&selection, 0, sizeof selection);
    return 0;
}

static void choose(enum bb_axis axis, const char *values) {
    struct bb_text text = bb_format("%s", values);
    bb_parse_axis(axis, text.chars, &topology, &selection.axes[axis]);
}

/* Every case that the CPUs can run is ok, at 1 ±0.01 ns. An empty list selects nothing. */
static void plan(const char *barriers, const char *workloads, unsigned cpus) {
    struct bb_text lists[] = {bb_format("%s", barriers), bb_format("%s", workloads)};
    bb_parse_barriers(lists[0].chars, &selection.barriers);
    bb_parse_workloads(lists[1].chars, &selection.workloads);
    bb_topology_read(&topology);
    const int ids[] = {topology.cpus[0].id, topology.cpus[0].id};
    bb_topology_choose(&topology, ids, cpus);
    assert_true(bb_selection_expand(&selection, &topology, &cases));
    experiments = bb_allocate(cases.count, sizeof *experiments);
    jobs = (struct bb_jobs){.items = bb_allocate(cases.count, sizeof *jobs.items),
                            .count = cases.count};
    for (size_t index = 0; index < cases.count; index++) {
        experiments[index] =
            (struct bb_experiment){.spec = &cases.items[index], .topology = &topology};
        jobs.items[index].experiment = &experiments[index];
        set_figure(&jobs.items[index], BB_STATUS_OK, 1, 0.01);
        struct bb_text obstacle = bb_case_obstacle(&cases.items[index], &topology);
        if (obstacle.chars[0]) {
            jobs.items[index].result = bb_result_without_figures(BB_STATUS_SKIPPED, obstacle);
        }
    }
}

/* For every case whose name has both parts. */
static void set(const char *part, const char *other_part, enum bb_status status, double ns,
                double half_width) {
    size_t count = 0;
    for (size_t index = 0; index < jobs.count; index++) {
        struct bb_text name = bb_format("/%s", bb_case_name(&cases.items[index]).chars);
        if (strstr(name.chars, part) && strstr(name.chars, other_part) &&
            jobs.items[index].result.status != BB_STATUS_SKIPPED) {
            set_figure(&jobs.items[index], status, ns, half_width);
            count++;
        }
    }
    assert_true(count > 0);
}

/* Checks what holds of every table, and leaves `screen` with each run of blanks as one space.
 * Returns the number of lines. */
static size_t show(print_table *print, struct bb_jobs shown) {
    struct bb_provenance provenance = {.cpu_model = {"Model 1"}, .counters = &counters};
    size_t length = 0;
    free(screen);
    FILE *stream = open_memstream(&screen, &length);
    print(stream, shown, &provenance);
    fclose(stream);
    size_t lines = 0;
    size_t column = 0;
    char *kept = screen;
    for (const char *at = screen; *at; at++) {
        lines += *at == '\n';
        column = *at == '\n' ? 0 : column + ((*at & 0xc0) != 0x80);
        assert_in_range(column, 0, BB_TERMINAL_COLUMNS);
        if (*at != ' ' && *at != '\n') {
            *kept++ = *at;
        } else if (kept > screen && kept[-1] != ' ') {
            *kept++ = ' ';
        }
    }
    *kept = '\0';
    assert_null(strstr(screen, "±?"));
    assert_null(strstr(screen, "±-"));
    assert_null(strstr(screen, "nan"));
    return lines;
}

static void expect(const char *words) {
    if (!strstr(screen, words)) {
        fail_msg("no '%s' in: %s", words, screen);
    }
}

static void expect_no(const char *words) {
    if (strstr(screen, words)) {
        fail_msg("'%s' in: %s", words, screen);
    }
}

static struct bb_summary_findings findings(void) {
    struct bb_grid grid = bb_grid_of(jobs);
    return bb_summary_findings_of(jobs, &grid);
}

TEST(the_first_run_fills_its_table_with_production_barriers) {
    plan("", "", 2);
    set("/satb/", "marking:on", BB_STATUS_OK, 3, 0.01);
    set("/g1-post/", "", BB_STATUS_OK, 2.5, 0.01);
    set("/g1-post/", "/mixed", BB_STATUS_OK, 6, 0.01);
    set("/card/", "/shared-card", BB_STATUS_OK, 8, 0.01);
    assert_in_range(show(bb_print_summary_table, jobs), 30, SUMMARY_LINE_LIMIT);
    expect("mixed field old-to-young shared-card shared-object 1 thread");
    expect("g1-post 6.00 ±0.01 2.50 ±0.01 2.50 ±0.01 2.50 ±0.01 2.50 ±0.01 g1-post-jep522 1.00");
    expect("Findings on Model 1");
    expect("on costs more than satb with it off in 10 of 10 cases, by a median of 2.00");
    expect("less than g1-post in 3 of 3 cases, by a median of 1.50 ns (1.50 to 5.00).");
    expect("card costs more than card-cond on shared-card, 8.00 against 1.00 ns.");
    expect("do not tell rc-atomic from rc-plain in 10 of 10 cases.");
    expect_no("g1-jep522");
    expect_no("A dash");
    expect_no("variant");
    expect_no("doctor");
}

TEST(one_cpu_gives_other_workloads_and_says_why) {
    plan("", "", 1);
    assert_in_range(show(bb_print_summary_table, jobs), 30, SUMMARY_LINE_LIMIT);
    expect("1 CPU");
    expect("mixed field old-to-young random young 1 thread");
    expect("skipped, for example: needs 2 CPUs, but 1 is allowed");
    expect_no("share a cache line");
    assert_int_equal(findings().count, BB_SUMMARY_FINDING_LIMIT);
}

TEST(with_no_ok_row_nothing_is_concluded) {
    plan("", "", 2);
    set("", "", BB_STATUS_NOISY, 1, 0.5);
    set("/card/", "", BB_STATUS_NOISY, NAN, NAN);
    set("/zgc/", "/field", BB_STATUS_FAILED, NAN, NAN);
    show(bb_print_summary_table, jobs);
    expect("card no figure no figure");
    expect("zgc ~1.00 ±0.50 failed");
    expect("0 of ");
    expect("1 failed: ");
    expect("No findings");
    expect("doctor");
}

TEST(one_loop_does_not_make_the_finding_and_exceptions_are_told) {
    plan("card,card-cond", "field,null,young,array,mixed,random", 1);
    set("/card/", "", BB_STATUS_OK, 1.2, 0.01);
    set("/card/", "/field", BB_STATUS_OK, 9, 0.01);
    set("/card/", "/random", BB_STATUS_OK, 0.5, 0.01);
    set("/card/", "/mixed", BB_STATUS_OK, 1.2, 0.3);
    assert_string_equal(
        findings().sentences[0].chars,
        "Conditional card marks: card-cond costs less than card in 4 of 6 cases, by "
        "a median of 0.20 ns (0.20 to 8.00). It costs more in 1, by 0.50 ns. The "
        "intervals overlap in 1.");
}

TEST(only_like_is_compared_with_like) {
    choose(BB_AXIS_WORKING_SET, "16K,1M");
    plan("card,card-cond", "field", 1);
    set("/card/", ":16K", BB_STATUS_NOISY, 5, 0.01);
    set("/card-cond/", ":1M", BB_STATUS_NOISY, 5, 0.01);
    set("/card/", ":1M", BB_STATUS_OK, 7, 0.01);
    show(bb_print_summary_table, jobs);
    expect("field field 1 thread 1 thread 16K 1M (the loop by itself) 1.00 1.00");
    expect("card ~5.00 ±0.01 7.00 ±0.01");
    expect("On field (1 thread, 1M), card adds 7.00 ns.");
    expect_no("Conditional");
}

TEST(a_variant_is_set_apart_and_is_in_no_finding) {
    plan("satb-hoisted,zgc,boundary,object-log", "field", 1);
    set("/satb-hoisted/", "", BB_STATUS_OK, 0.1, 0.01);
    set("/object-log/", "", BB_STATUS_OK, 2, 0.01);
    assert_string_equal(findings().sentences[0].chars,
                        "On field (1 thread, 16K), 3 rows run from 1.00 ns (boundary; tied with 1 "
                        "more) to 2.00 ns (object-log).");
    print_table *const tables[] = {bb_print_summary_table, bb_print_result_table};
    for (size_t index = 0; index < BB_LENGTH(tables); index++) {
        show(tables[index], jobs);
        expect("experimental variants, with caveats below -- satb-hoisted 0.10");
        expect("no safepoint poll or call");
        assert_true(strstr(screen, "object-log") < strstr(screen, "experimental"));
    }
}

TEST(the_variants_name_real_barriers) {
    size_t count = 0;
    for (size_t index = 0; index < bb_barrier_count(); index++) {
        const struct bb_variant *variant = bb_barrier_variant(bb_barrier_at(index));
        if (variant) {
            assert_non_null(bb_barrier_named(variant->production));
            assert_null(bb_barrier_variant(bb_barrier_named(variant->production)));
            count++;
        }
    }
    assert_int_equal(count, 8);
}

static void scramble(struct bb_random *random, uint64_t ok_percent) {
    for (struct bb_job *job = jobs.items; job < jobs.items + jobs.count; job++) {
        double ns = exp((double)bb_random_below(random, 1100) / 100 - 3) - 0.2;
        const enum bb_status others[] = {BB_STATUS_NOISY, BB_STATUS_NOISY, BB_STATUS_NOISY,
                                         BB_STATUS_FAILED, BB_STATUS_PENDING};
        if (job->result.status == BB_STATUS_SKIPPED) {
            continue;
        }
        if (bb_random_below(random, 100) < ok_percent) {
            set_figure(job, BB_STATUS_OK, ns, fabs(ns) / (double)(1 + bb_random_below(random, 20)));
        } else {
            set_figure(job, others[bb_random_below(random, BB_LENGTH(others))], ns,
                       bb_random_below(random, 2) ? fabs(ns) : NAN);
        }
    }
}

TEST(any_results_fit_the_screen_and_only_ok_rows_make_findings) {
    for (uint64_t seed = 0; seed < 200; seed++) {
        forget(NULL);
        bool is_first_run = seed % 4 != 0;
        if (!is_first_run) {
            choose(BB_AXIS_IMPL, "c,asm");
            choose(BB_AXIS_CARD_SIZE, "128,1K");
            choose(BB_AXIS_BULK, "scalar,vector");
        }
        plan(is_first_run ? "" : "g1*,satb*,card", is_first_run ? "" : "arraycopy,cycles,field",
             1 + (seed % 3 != 0));
        struct bb_random random = bb_random_for(seed, 0);
        scramble(&random, seed % 101);
        size_t lines = show(bb_print_summary_table, jobs);
        assert_true(!is_first_run || lines <= SUMMARY_LINE_LIMIT);

        struct bb_summary_findings before = findings();
        for (struct bb_job *job = jobs.items; job < jobs.items + jobs.count; job++) {
            if (job->result.status == BB_STATUS_NOISY) {
                set_figure(job, BB_STATUS_NOISY, 1000, 0.001);
            }
        }
        struct bb_summary_findings after = findings();
        assert_int_equal(before.count, after.count);
        for (size_t index = 0; index < before.count; index++) {
            assert_string_equal(before.sentences[index].chars, after.sentences[index].chars);
        }
    }
}

TEST(every_table_says_no_figure_for_a_row_with_no_interval) {
    plan("card", "field", 2);
    const struct bb_atomic_case operation = {&bb_atomic_operations[0], BB_LATENCY, BB_TRULY_SHARED};
    const struct bb_atomic_case trip = {NULL, BB_LATENCY, BB_TRULY_SHARED};
    const struct {
        print_table *print;
        const void *spec;
    } tables[] = {{bb_print_result_table, cases.items},
                  {bb_print_summary_table, cases.items},
                  {bb_print_atomics_table, &operation},
                  {bb_print_atomics_table, &trip},
                  {bb_print_bulk_table, &bb_bulk_cases[0]}};
    for (size_t index = 0; index < 2 * BB_LENGTH(tables); index++) {
        experiments[0].spec = tables[index / 2].spec;
        set_figure(jobs.items, BB_STATUS_NOISY, index % 2 ? 7.77 : NAN, NAN);
        show(tables[index / 2].print, jobs);
        expect("no figure");
        expect("the host was busy");
        expect_no("7.77");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(the_first_run_fills_its_table_with_production_barriers, forget),
        cmocka_unit_test_teardown(one_cpu_gives_other_workloads_and_says_why, forget),
        cmocka_unit_test_teardown(with_no_ok_row_nothing_is_concluded, forget),
        cmocka_unit_test_teardown(one_loop_does_not_make_the_finding_and_exceptions_are_told,
                                  forget),
        cmocka_unit_test_teardown(only_like_is_compared_with_like, forget),
        cmocka_unit_test_teardown(a_variant_is_set_apart_and_is_in_no_finding, forget),
        cmocka_unit_test(the_variants_name_real_barriers),
        cmocka_unit_test_teardown(any_results_fit_the_screen_and_only_ok_rows_make_findings,
                                  forget),
        cmocka_unit_test_teardown(every_table_says_no_figure_for_a_row_with_no_interval, forget),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
