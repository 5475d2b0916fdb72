#include "harness/cli/commands.h"
#include "harness/cli/complete_build.h"
#include "harness/cli/memory_check.h"
#include "harness/cli/source_options.h"
#include "harness/cli/values.h"
#include "harness/measure/barrier_subject.h"
#include "harness/output/result_table.h"
#include "harness/output/summary_table.h"
#include "support/memory.h"

/* The run with no selection promises to end within a minute, however busy the machine. */
static const double default_run_seconds = 50;
static const double default_run_case_seconds = 0.15;

/* An option that applies to no case is only warned of, since a script may pass the same options for
 * every barrier in turn. */
static void warn_of_idle_options(const struct bb_selection *selection,
                                 const struct bb_cases *cases) {
    for (enum bb_axis axis = 0; axis < BB_AXES; axis++) {
        bool is_idle = selection->axes[axis].count > 0;
        for (size_t index = 0; is_idle && index < cases->count; index++) {
            is_idle = cases->items[index].values[axis] == BB_NOT_APPLICABLE;
        }
        if (is_idle) {
            warnx("--%s applies to none of these cases, and has no effect", bb_axes[axis].option);
        }
    }
}

static bool wants_summary(const struct bb_options *options) {
    if (options->table != BB_TABLE_UNCHOSEN) {
        return options->table == BB_TABLE_SUMMARY;
    }
    return bb_selection_is_empty(&options->selection) && !options->benchmark.has_filter;
}

/* The run with no selection begins with the shipped traces, under HotSpot's three barriers. */
static struct bb_cases with_shipped_traces(struct bb_cases loops,
                                           const struct bb_topology *topology) {
    struct bb_selection *selection = bb_allocate(1, sizeof *selection);
    struct bb_cases cases = {0};
    bb_select_shipped_traces(&selection->axes[BB_AXIS_TRACE]);
    bb_parse_barriers((char[]){"card,g1,g1-jep522"}, &selection->barriers);
    bb_value_list_add(&selection->axes[BB_AXIS_MARKING], BB_MARKING_OFF);
    if (selection->axes[BB_AXIS_TRACE].count > 0) {
        bb_selection_expand(selection, topology, &cases);
    }
    cases.items =
        bb_checked(reallocarray(cases.items, cases.count + loops.count, sizeof *cases.items));
    memcpy(cases.items + cases.count, loops.items, loops.count * sizeof *loops.items);
    cases.count += loops.count;
    free(loops.items);
    free(selection);
    return cases;
}

int bb_command_run(struct bb_options *options) {
    struct bb_cases cases = bb_expand_or_refuse(options);
    if (bb_selection_is_empty(&options->selection) && !options->benchmark.has_filter) {
        cases = with_shipped_traces(cases, &options->topology);
    }
    bb_require_memory(&cases);
    warn_of_idle_options(&options->selection, &cases);
    struct bb_experiment *experiments = bb_allocate(cases.count, sizeof *experiments);
    bool needs_complete_build = false;
    for (size_t index = 0; index < cases.count; index++) {
        experiments[index] = bb_case_experiment(&cases.items[index], &options->topology);
        needs_complete_build |= bb_case_needs_complete_build(&cases.items[index]);
    }
    bool is_default_run = bb_selection_is_empty(&options->selection) && options->seconds == 0 &&
                          !options->benchmark.has_filter &&
                          options->benchmark.library.repetitions == 0;
    if (is_default_run) {
        options->seconds = default_run_case_seconds;
    }
    int status =
        bb_measure(options, &(struct bb_measurement){
                                .experiments = experiments,
                                .count = cases.count,
                                .cases = &cases,
                                .limit_seconds = is_default_run ? default_run_seconds : 0,
                                .needs_complete_build = needs_complete_build,
                                .case_columns = bb_barrier_case_columns,
                                .print_table = wants_summary(options) ? bb_print_summary_table
                                                                      : bb_print_result_table,
                            });
    free(experiments);
    free(cases.items);
    return status;
}
