/* The binary's half of the causes that `explain` reports: a result row for each rerun of one case.
 * With --self-check, it reruns the planted cases for `tuning`. */
#include "harness/causes/planted.h"
#include "harness/cli/commands.h"
#include "harness/cli/complete_build.h"
#include "harness/cli/source_options.h"
#include "harness/cli/values.h"
#include "support/memory.h"

enum {
    SMALLEST_L2_BYTES = 256 << 10
};

static void write_columns(struct bb_csv *csv, const struct bb_job *job) {
    const struct bb_rerun *rerun = job->experiment->spec;
    const struct bb_plant *plant = bb_plant_of(&rerun->item);
    bb_barrier_case_columns(csv, job);
    bb_csv_text(csv, "roles", rerun->roles.chars);
    bb_csv_text(csv, "caution", rerun->caution.chars);
    bb_csv_text(csv, "plant", plant ? plant->name : "");
    bb_csv_text(csv, "planted_cause", plant ? bb_cause_names[plant->cause] : "");
}

static size_t plan_named_case(const struct bb_options *options, struct bb_rerun *reruns) {
    struct bb_case item = bb_named_case(options, "rerun");
    struct bb_text obstacle = bb_case_obstacle(&item, &options->topology);
    if (obstacle.chars[0]) {
        bb_refuse("%s", obstacle.chars);
    }
    if (bb_case_needs_complete_build(&item)) {
        bb_restart_in_complete_build(options);
    }
    bb_prepare_replays(&(struct bb_cases){&item, 1});
    return bb_plan_reruns(&item, &options->topology, reruns);
}

static bool is_selected(const struct bb_value_list *workloads, const struct bb_workload *workload) {
    bool found = workloads->count == 0;
    for (size_t index = 0; index < workloads->count; index++) {
        found |= bb_workload_at((size_t)workloads->values[index]) == workload;
    }
    return found;
}

/* Beside its reruns, each plant is measured switched on and switched off. */
static size_t plan_plants(struct bb_options *options, struct bb_rerun *reruns) {
    const struct bb_value_list workloads = options->selection.workloads;
    size_t count = 0;
    for (size_t plant = 0; plant < BB_PLANTS; plant++) {
        size_t first = count;
        options->selection = (struct bb_selection){0};
        bb_parse_barriers((char[]){"none"}, &options->selection.barriers);
        bb_parse_workloads(bb_format("%s", bb_plants[plant].workload).chars,
                           &options->selection.workloads);
        struct bb_cases cases = bb_expand_or_refuse(options);
        struct bb_case *item = &cases.items[0];
        if (bb_plants[plant].fits_l2) {
            item->values[BB_AXIS_WORKING_SET] =
                (int64_t)bb_max(options->topology.l2_bytes / 2, SMALLEST_L2_BYTES);
        }
        bb_plant_in(item, plant, false);
        reruns[count++] = (struct bb_rerun){*item, .roles = {"without:plant"}};
        bb_plant_in(item, plant, true);
        reruns[count++] = (struct bb_rerun){*item, .roles = {"with:plant"}};
        count += bb_plan_reruns(item, &options->topology, reruns + count);
        for (; first < count && !is_selected(&workloads, item->workload); first++) {
            reruns[first].obstacle = bb_format("--workload leaves it out");
        }
        free(cases.items);
    }
    return count;
}

int bb_command_rerun(struct bb_options *options) {
    struct bb_rerun *reruns = bb_allocate((size_t)BB_PLANTS * (BB_RERUN_LIMIT + 2), sizeof *reruns);
    size_t count =
        options->self_check ? plan_plants(options, reruns) : plan_named_case(options, reruns);
    struct bb_experiment *experiments = bb_allocate(count, sizeof *experiments);
    for (size_t index = 0; index < count; index++) {
        experiments[index] = bb_rerun_experiment(&reruns[index], &options->topology);
    }
    /* The files and the repetitions among its options were meant for `run`. */
    options->benchmark.library.repetitions = 1;
    options->benchmark.library.display_format = 0;
    options->benchmark.out_path = options->slices_path = NULL;
    options->csv_path = "-";
    int status = bb_measure(options, &(struct bb_measurement){.experiments = experiments,
                                                              .count = count,
                                                              .case_columns = write_columns});
    free(experiments);
    free(reruns);
    return status;
}
