/* The binary's half of `tuning --part assembly`. Each selected case runs with its own C in the
 * baseline's place, and again with its rival's if one is loaded. A row gives a few forks' readings
 * as they are, and `tuning` asks for more until it can decide. */
#include "harness/cli/commands.h"
#include "harness/cli/complete_build.h"
#include "harness/measure/barrier_subject.h"
#include "harness/plug_ins/registry.h"
#include "support/memory.h"

static void write_columns(struct bb_csv *csv, const struct bb_job *job) {
    static const char *const columns[BB_SIDES] = {"c_readings_cycles", "readings_cycles"};
    const struct bb_case *item = job->experiment->spec;
    const struct bb_barrier *in_c = bb_case_baseline(item);
    bb_barrier_case_columns(csv, job);
    bb_csv_text(csv, "c_compiler", in_c->plug_in_path ? in_c->plug_in_compiler : bb_compiler);
    for (enum bb_side side = 0; side < BB_SIDES; side++) {
        char *text = NULL;
        for (size_t index = 0; index < job->result.reading_count; index++) {
            bb_join(&text, " ", "%.4f", job->result.readings_cycles[index][side]);
        }
        bb_csv_text(csv, columns[side], text);
        free(text);
    }
}

static struct bb_experiment experiment_of(const struct bb_case *item,
                                          const struct bb_topology *topology) {
    struct bb_experiment experiment = bb_case_experiment(item, topology);
    bb_append(&experiment.name, "/versus:%s", item->versus == BB_VERSUS_RIVAL ? "rival" : "c");
    experiment.has_own_layout = false;
    experiment.needs_plug_ins |= item->versus == BB_VERSUS_RIVAL;
    experiment.wants_only_readings = true;
    if (bb_case_settings(item).concurrent || bb_case_loop(item) == BB_LOOP_REPLAY) {
        experiment.obstacle = bb_format("a replay or a concurrent collector has only one side");
    } else if (!experiment.obstacle.chars[0] && !bb_case_baseline_kernel(item)) {
        experiment.obstacle = bb_format("the rival has no such kernel");
    }
    return experiment;
}

int bb_command_versus(struct bb_options *options) {
    struct bb_cases cases = bb_expand_or_refuse(options);
    struct bb_case *items = bb_allocate(2 * cases.count, sizeof *items);
    struct bb_experiment *experiments = bb_allocate(2 * cases.count, sizeof *experiments);
    size_t count = 0;
    bool needs_complete_build = false;
    for (size_t index = 0; index < cases.count; index++) {
        struct bb_case item = cases.items[index];
        for (item.versus = BB_VERSUS_C; item.versus <= BB_VERSUS_RIVAL; item.versus++) {
            if (bb_case_baseline(&item)) {
                items[count] = item;
                experiments[count] = experiment_of(&items[count], &options->topology);
                count++;
            }
        }
        needs_complete_build |= bb_barrier_needs_complete_build(item.barrier);
    }
    options->csv_path = "-";
    int status =
        bb_measure(options, &(struct bb_measurement){.experiments = experiments,
                                                     .count = count,
                                                     .needs_complete_build = needs_complete_build,
                                                     .case_columns = write_columns});
    free(experiments);
    free(items);
    free(cases.items);
    return status;
}
