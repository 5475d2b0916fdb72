/* What `run`, `atomics` and `bulk` share: select the jobs, measure them, and write the results. */
#include "harness/cli/benchmark_flags.h"
#include "harness/cli/commands.h"
#include "harness/cli/complete_build.h"
#include "harness/cli/source_options.h"
#include "harness/cli/values.h"
#include "harness/measure/round.h"
#include "harness/output/terminal.h"
#include "support/memory.h"

#include <inttypes.h>

static const double default_case_seconds = 0.3;
static const double benchmark_dry_run_seconds = 0.001;

/* Refuses outputs that cannot be written, before any time is spent. Returns whether standard output
 * is left free for the table. */
static bool check_outputs(const struct bb_options *options) {
    const char *const names[] = {"csv", "slices", "benchmark_out", "benchmark_format"};
    const char *const paths[] = {options->csv_path, options->slices_path,
                                 options->benchmark.out_path,
                                 options->benchmark.library.display_format ? "-" : NULL};
    bool table_is_wanted = true;
    for (size_t index = 0; index < BB_LENGTH(paths); index++) {
        if (!paths[index]) {
            continue;
        }
        bb_require_writable(names[index], paths[index]);
        table_is_wanted &= bb_leaves_standard_output(paths[index]);
        for (size_t earlier = 0; earlier < index; earlier++) {
            if (paths[earlier] && bb_output_is_same(paths[earlier], paths[index])) {
                bb_refuse("--%s and --%s would both write to '%s'", names[earlier], names[index],
                          paths[index]);
            }
        }
    }
    return table_is_wanted;
}

static struct bb_jobs select_jobs(const struct bb_options *options,
                                  const struct bb_measurement *measurement) {
    bb_start_benchmark_library(&options->benchmark);
    struct bb_jobs jobs = bb_schedule_select(measurement->experiments, measurement->count);
    if (jobs.matches == 0) {
        bb_refuse("--benchmark_filter is malformed or matches no selected case "
                  "(--benchmark_list_tests shows their names)");
    }
    if (jobs.count > BB_CASE_LIMIT) {
        bb_refuse("the selection has more than %d cases, counting repetitions; shorten a list, or "
                  "use 'barrierbench sweep'",
                  BB_CASE_LIMIT);
    }
    return jobs;
}

/* False if counters were required and are missing. */
static bool report_missing_counters(const struct bb_options *options,
                                    const struct bb_counter_plan *plan) {
    bool complete = !plan->missing_hardware.chars[0];
    if (!complete && options->counters.enabled) {
        warnx("no hardware counters: %s; %s", plan->missing_hardware.chars, plan->remedy.chars);
    }
    for (size_t index = BB_METRICS; index < plan->counter_count; index++) {
        const struct bb_counter *counter = &plan->counters[index];
        if (!bb_counter_is_counted(counter)) {
            warnx("%s will be empty: %s", counter->name,
                  counter->reason.chars[0] ? counter->reason.chars : "PAPI is not available");
            complete = false;
        }
    }
    return complete || !options->counters_required;
}

static bool save_csv(const struct bb_options *options, const struct bb_measurement *measurement,
                     struct bb_jobs jobs, const struct bb_provenance *provenance) {
    struct bb_results results = {jobs, provenance, measurement->case_columns, options->dry_run};
    return bb_save(options->csv_path, bb_write_results, &results);
}

static bool write_benchmark_reports(const struct bb_options *options, struct bb_jobs jobs) {
    if (!options->benchmark.out_path && !options->benchmark.library.display_format) {
        return true;
    }
    bb_shim_add_context("barrierbench_version", bb_version);
    bb_shim_add_context("barrierbench_compiler", bb_compiler);
    bb_shim_add_context("barrierbench_build_flags", bb_build_flags);
    bb_shim_add_context("barrierbench_seed", bb_format("%" PRIu64, options->seed).chars);
    bb_schedule_report(jobs);
    bool saved = bb_save(options->benchmark.out_path, bb_shim_write_file, NULL);
    bb_shim_display();
    return saved;
}

static size_t count_jobs(struct bb_jobs jobs, enum bb_status status) {
    size_t count = 0;
    for (size_t index = 0; index < jobs.count; index++) {
        count += jobs.items[index].result.status == status;
    }
    return count;
}

static void print_plan(struct bb_jobs jobs) {
    for (size_t index = 0; index < jobs.count; index++) {
        const struct bb_experiment *experiment = jobs.items[index].experiment;
        printf("%s/threads:%u%s%s\n", experiment->name.chars, experiment->threads,
               experiment->obstacle.chars[0] ? "  skipped: " : "", experiment->obstacle.chars);
    }
}

static int run_jobs(const struct bb_options *options, const struct bb_measurement *measurement,
                    struct bb_jobs jobs, const struct bb_provenance *provenance,
                    bool table_is_wanted) {
    struct bb_output_file slices = {0};
    double seconds = options->seconds > 0 ? options->seconds : default_case_seconds;
    if (options->slices_path) {
        if (!bb_open_or_warn(&slices, options->slices_path)) {
            return BB_EXIT_FAILED;
        }
        bb_slices_write_header(slices.stream);
    }
    struct bb_session session = {
        .case_seconds = options->benchmark.dry_run ? benchmark_dry_run_seconds : seconds,
        .limit_seconds = measurement->limit_seconds,
        .seed = options->seed,
        .counters = provenance->counters,
        .slices = slices.stream,
        .interrupted = &bb_interrupted,
    };
    bb_catch_interruptions();
    bb_schedule_run(&session, jobs, bb_show_progress);
    bb_clear_progress();

    /* Save the files before printing: if standard output is a closed pipe, printing ends the
     * process. */
    bool saved = !options->slices_path || bb_commit_or_warn(&slices);
    size_t pending = count_jobs(jobs, BB_STATUS_PENDING);
    bool has_news = pending == 0 || pending + count_jobs(jobs, BB_STATUS_SKIPPED) < jobs.count;
    if (has_news) {
        saved &= save_csv(options, measurement, jobs, provenance);
        saved &= write_benchmark_reports(options, jobs);
        if (table_is_wanted) {
            measurement->print_table(stdout, jobs, provenance);
        }
    }
    if (bb_interrupted) {
        warnx("interrupted with %zu of %zu cases unfinished%s", pending, jobs.count,
              has_news ? "" : "; no results were written");
        return BB_EXIT_INTERRUPTED;
    }
    return saved && count_jobs(jobs, BB_STATUS_FAILED) == 0 ? BB_EXIT_OK : BB_EXIT_FAILED;
}

static unsigned most_threads(struct bb_jobs jobs) {
    size_t most = 1;
    for (size_t index = 0; index < jobs.count; index++) {
        if (jobs.items[index].result.status == BB_STATUS_PENDING) {
            most = bb_max(most, jobs.items[index].experiment->threads);
        }
    }
    return (unsigned)most;
}

int bb_measure(struct bb_options *options, const struct bb_measurement *measurement) {
    bool table_is_wanted = check_outputs(options);
    struct bb_jobs jobs = select_jobs(options, measurement);
    int status = BB_EXIT_OK;
    if (jobs.count > 0) {
        struct bb_counter_plan counters;
        options->counters.threads = most_threads(jobs);
        bb_plan_counters(options, &counters);
        struct bb_provenance provenance = bb_provenance_here(options->seed, &counters);
        provenance.command_line = options->command_line;
        if (options->dry_run) {
            if (table_is_wanted) {
                print_plan(jobs);
            }
            status =
                save_csv(options, measurement, jobs, &provenance) ? BB_EXIT_OK : BB_EXIT_FAILED;
        } else if (measurement->needs_complete_build) {
            bb_restart_in_complete_build(options);
        } else {
            /* This takes seconds, so it comes after every quick reason to refuse. */
            if (measurement->cases) {
                bb_prepare_replays(measurement->cases);
            }
            status = report_missing_counters(options, &counters)
                         ? run_jobs(options, measurement, jobs, &provenance, table_is_wanted)
                         : BB_EXIT_FAILED;
        }
    }
    free(jobs.items);
    return status;
}
