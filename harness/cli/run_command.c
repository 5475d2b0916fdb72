#include "harness/cli/commands.h"
#include "harness/cli/values.h"
#include "harness/machine/memory_facts.h"
#include "harness/measure/barrier_subject.h"
#include "harness/output/result_table.h"
#include "harness/support/memory.h"

/* The run with no selection promises to end within a minute, however busy the machine. */
static const double default_run_seconds = 50;
static const double default_run_case_seconds = 0.15;

/* The baseline has a heap of its own. Queues and the program itself take the rest. */
static const uint64_t fixed_memory_bytes = (uint64_t)200 << 20;

static void require_memory(const struct bb_cases *cases) {
    uint64_t available_bytes = bb_available_memory_bytes();
    for (size_t index = 0; index < cases->count; index++) {
        struct bb_world_plan plan = bb_case_world_plan(&cases->items[index]);
        if (plan.working_set_bytes < (size_t)plan.settings.threads * BB_SMALLEST_SHARE_BYTES) {
            continue;
        }
        uint64_t world_bytes = bb_max(plan.working_set_bytes, bb_world_allocation_bytes(&plan));
        uint64_t needed_bytes = 2 * world_bytes + bb_min(fixed_memory_bytes, 16 * world_bytes);
        if (needed_bytes > available_bytes) {
            bb_refuse(
                "--working-set: %s needs %llu MiB of memory%s, but only %llu MiB is available",
                bb_size_text(plan.working_set_bytes).chars,
                (unsigned long long)(needed_bytes >> 20),
                plan.workload->plan_cells ? " with this --epoch and these threads" : "",
                (unsigned long long)(available_bytes >> 20));
        }
    }
}

/* Not a refusal: a script may give the same options to every barrier in turn. */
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

int bb_command_run(struct bb_options *options) {
    struct bb_cases cases = bb_expand_or_refuse(options);
    require_memory(&cases);
    warn_of_idle_options(&options->selection, &cases);
    struct bb_experiment *experiments = bb_allocate(cases.count, sizeof *experiments);
    for (size_t index = 0; index < cases.count; index++) {
        experiments[index] = bb_case_experiment(&cases.items[index], &options->topology);
    }
    bool is_default_run = bb_selection_is_empty(&options->selection) && options->seconds == 0 &&
                          options->benchmark_flag_count == 0;
    if (is_default_run) {
        options->seconds = default_run_case_seconds;
    }
    int status = bb_measure(options, &(struct bb_measurement){
                                         .experiments = experiments,
                                         .count = cases.count,
                                         .limit_seconds = is_default_run ? default_run_seconds : 0,
                                         .case_columns = bb_barrier_case_columns,
                                         .print_table = bb_print_result_table,
                                     });
    free(experiments);
    free(cases.items);
    return status;
}
