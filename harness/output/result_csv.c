#include "harness/output/result_csv.h"

#include "harness/cases/case.h"
#include "harness/output/slowdown.h"
#include "harness/plug_ins/registry.h"
#include "support/memory.h"

#include <inttypes.h>
#include <math.h>

void bb_barrier_case_columns(struct bb_csv *csv, const struct bb_job *job) {
    const struct bb_case *item = job->experiment->spec;
    bb_csv_text(csv, "barrier", item->barrier->name);
    for (enum bb_axis axis = 0; axis < BB_AXES; axis++) {
        const struct bb_axis_info *info = &bb_axes[axis];
        if (axis == BB_AXIS_STORE_RATE) {
            bb_csv_number(csv, info->column, bb_case_stores_per_us(item));
        } else if (info->kind == BB_WORD || info->kind >= BB_DECIMAL) {
            bb_csv_text(csv, info->column, bb_axis_value_text(axis, item->values[axis]).chars);
        } else {
            bb_csv_integer(csv, info->column, item->values[axis]);
        }
        if (axis == BB_AXIS_IMPL) {
            bb_csv_text(csv, "workload", item->workload->name);
        }
    }
    const struct bb_kernel *kernel = bb_case_kernel(item, item->barrier);
    bb_csv_text(csv, "kernel",
                kernel && job->result.status != BB_STATUS_SKIPPED ? kernel->symbol : "");
    const char *path = item->barrier->plug_in_path;
    bb_csv_text(csv, "plug_in", path ? basename(path) : "");
    bb_csv_text(csv, "plug_in_compiler", path ? item->barrier->plug_in_compiler : "");
    struct bb_text options = {""};
    for (size_t index = 0; index < bb_barrier_option_count(item->barrier); index++) {
        bb_append(&options, "%s%s=%" PRIu64, index ? " " : "", item->barrier->options[index].name,
                  item->options[index]);
    }
    bb_csv_text(csv, "options", options.chars);
    struct bb_slowdown slowdown = bb_slowdown_of(item, &job->result);
    bb_csv_number(csv, "slowdown_percent", slowdown.percent);
    bb_csv_number(csv, "slowdown_percent_low", slowdown.low_percent);
    bb_csv_number(csv, "slowdown_percent_high", slowdown.high_percent);
    bb_csv_text(csv, "promises", bb_barrier_promises(item->barrier).chars);
}

static void write_identity(struct bb_csv *csv, const struct bb_provenance *provenance) {
    bb_csv_integer(csv, "schema_version", BB_SCHEMA_VERSION);
    bb_csv_text(csv, "host", provenance->host.chars);
    bb_csv_text(csv, "cpu_model", provenance->cpu_model.chars);
    bb_csv_text(csv, "compiler", bb_compiler);
    bb_csv_integer(csv, "seed", (int64_t)provenance->seed);
}

static void write_origin(struct bb_csv *csv, const struct bb_provenance *provenance) {
    bb_csv_text(csv, "started", provenance->started.chars);
    bb_csv_text(csv, "commit", bb_commit);
    bb_csv_text(csv, "os_kernel", provenance->os_kernel.chars);
    char *command = bb_provenance_command(provenance);
    bb_csv_text(csv, "command", command);
    free(command);
}

static void write_interval(struct bb_csv *csv, const char *name,
                           const struct bb_estimate *estimate) {
    bb_csv_number(csv, name, estimate->difference);
    bb_csv_number(csv, bb_format("%s_low", name).chars,
                  estimate->difference - estimate->half_width);
    bb_csv_number(csv, bb_format("%s_high", name).chars,
                  estimate->difference + estimate->half_width);
}

static void write_times(struct bb_csv *csv, const struct bb_result *result) {
    const struct bb_estimate *ns = &result->ns;
    const struct bb_estimate *cycles = &result->cycles;
    bb_csv_number(csv, "ns_per_op", ns->means[BB_BARRIER]);
    bb_csv_number(csv, "baseline_ns_per_op", ns->means[BB_BASELINE]);
    write_interval(csv, "overhead_ns", ns);
    bb_csv_number(csv, "collector_ns_per_op", result->collector_ns);
    bb_csv_number(csv, "baseline_collector_ns_per_op", result->baseline_collector_ns);
    bb_csv_number(csv, "longest_pause_ns", result->longest_pause_ns);
    bb_csv_number(csv, "cycles_per_op", cycles->means[BB_BARRIER]);
    bb_csv_number(csv, "baseline_cycles_per_op", cycles->means[BB_BASELINE]);
    write_interval(csv, "overhead_cycles", cycles);
    const char *source = result->cycles_from_pmu ? "pmu" : "calibrated";
    bb_csv_text(csv, "cycles_source", isnan(cycles->difference) ? "" : source);
    bb_csv_number(csv, "slices_timed", result->timed_pairs);
    bb_csv_number(csv, "slices_kept", ns->pairs);
}

static int by_falling_count(const void *left, const void *right) {
    const struct bb_exit *first = left;
    const struct bb_exit *second = right;
    return first->count != second->count ? (first->count < second->count) * 2 - 1
                                         : strcmp(first->name, second->name);
}

double bb_events_per_operation(const struct bb_result *result, enum bb_event event) {
    return result->counts.operations > 0
               ? (double)result->counts.tally.events[event] / result->counts.operations
               : NAN;
}

static void write_software_counts(struct bb_csv *csv, const struct bb_result *result) {
    static const char *const columns[BB_EVENT_KINDS] = {
        [BB_SLOW_PATHS] = "slow_path_per_op",    [BB_ATOMICS] = "atomics_per_op",
        [BB_FENCES] = "fences_per_op",           [BB_COUNT_UPDATES] = "count_updates_per_op",
        [BB_CAS_RETRIES] = "cas_retries_per_op", [BB_OBJECTS_FREED] = "objects_freed_per_op",
    };
    for (enum bb_event event = 0; event < BB_EVENT_KINDS; event++) {
        bb_csv_number(csv, columns[event], bb_events_per_operation(result, event));
    }
    bb_csv_number(csv, "peak_unreclaimed_bytes", result->counts.peak_unreclaimed_bytes);
    bb_csv_number(csv, "leaked_bytes_per_op",
                  result->counts.leaked_bytes / result->counts.operations);
    struct bb_exit exits[BB_EXIT_LIMIT];
    size_t count = result->counts.tally.exit_count;
    memcpy(exits, result->counts.tally.exits, sizeof exits);
    qsort(exits, count, sizeof *exits, by_falling_count);
    char *text = NULL;
    for (size_t index = 0; index < count; index++) {
        bb_join(&text, " ", "%s=%.6g", exits[index].name,
                (double)exits[index].count / result->counts.operations);
    }
    bb_csv_text(csv, "exits", text);
    free(text);
}

static void write_counters(struct bb_csv *csv, const struct bb_result *result,
                           const struct bb_counter_plan *plan, size_t first, size_t end) {
    for (size_t index = first; index < end; index++) {
        const char *name = plan->counters[index].name;
        bb_csv_number(csv, bb_format("%s_per_op", name).chars, result->counters[index][BB_BARRIER]);
        bb_csv_number(csv, bb_format("baseline_%s_per_op", name).chars,
                      result->counters[index][BB_BASELINE]);
    }
}

static void write_cpus(struct bb_csv *csv, const struct bb_job *job) {
    static const char *const extents[] = {"", "none", "some", "all"};
    static const char *const columns[BB_SHARING_LEVELS] = {NULL, "cpus_share_core",
                                                           "cpus_share_llc", "cpus_share_node"};
    const struct bb_experiment *experiment = job->experiment;
    unsigned count = job->result.status == BB_STATUS_SKIPPED ? 0 : experiment->cpu_count;
    char *list = NULL;
    for (unsigned index = 0; index < count; index++) {
        bb_join(&list, " ", "%d", experiment->topology->cpus[index].id);
    }
    bb_csv_text(csv, "cpus", list);
    free(list);
    for (enum bb_sharing level = BB_SHARES_CORE; level < BB_SHARING_LEVELS; level++) {
        bb_csv_text(csv, columns[level],
                    extents[bb_topology_sharing(experiment->topology, count, level)]);
    }
}

static void write_row(struct bb_csv *csv, const struct bb_results *results,
                      const struct bb_job *job, const char *counter_events) {
    const struct bb_result *result = &job->result;
    const struct bb_counter_plan *counters = results->provenance->counters;
    write_identity(csv, results->provenance);
    results->case_columns(csv, job);
    bb_csv_text(csv, "status", bb_status_name(result->status));
    bb_csv_text(csv, "reason", result->reason.chars);
    write_times(csv, result);
    write_software_counts(csv, result);
    write_counters(csv, result, counters, BB_METRIC_INSTRUCTIONS, BB_METRICS);
    bb_csv_number(csv, "page_faults", result->page_faults);
    struct bb_text failure = bb_format("no hardware counters: %s", result->counter_failure.chars);
    bb_csv_text(csv, "counter_events",
                result->counter_failure.chars[0] ? failure.chars : counter_events);
    write_cpus(csv, job);
    bb_csv_text(csv, "name", job->experiment->name.chars);
    bb_csv_integer(csv, "repetition", job->repetition);
    bb_csv_text(csv, "version", bb_version);
    bb_csv_text(csv, "build_flags", bb_build_flags);
    bb_csv_number(csv, "processes", result->ns.processes ? (double)result->ns.processes : NAN);
    bb_csv_number(csv, "kernel_copies",
                  result->kernel_copies ? (double)result->kernel_copies : NAN);
    write_interval(csv, "barrier_only_ns", &result->barrier_only_ns);
    write_interval(csv, "layout_ns", &result->layout_ns);
    write_origin(csv, results->provenance);
    write_interval(csv, "with_collector_ns", &result->with_collector_ns);
    write_counters(csv, result, counters, BB_METRICS, counters->counter_count);
    bb_csv_end_row(csv);
}

void bb_write_results(FILE *stream, const void *context) {
    const struct bb_results *results = context;
    struct bb_csv csv = bb_csv_begin(stream);
    char *counter_events = bb_counter_plan_describe(results->provenance->counters);
    write_row(&csv, results, &results->jobs.items[0], counter_events);
    for (size_t index = 0; index < results->jobs.count; index++) {
        const struct bb_job *job = &results->jobs.items[index];
        if (results->with_pending || job->result.status != BB_STATUS_PENDING) {
            write_row(&csv, results, job, counter_events);
        }
    }
    free(counter_events);
}
