/* Google Benchmark runs twice, and times nothing. Before measuring, each experiment is registered
 * with a body that only counts its calls: that shows which pass the filter, and how often they are
 * repeated. Afterwards each is registered with a body that hands over its results, for the
 * library's reports. */
#include "harness/measure/schedule.h"
#include "harness/shim/shim.h"
#include "support/memory.h"

#include <math.h>

enum {
    SELECTED_AT_ONCE = 256
};

/* What one registered benchmark stands for: an experiment's repetitions. */
struct entry {
    struct bb_job *jobs;
    size_t job_count;
    size_t calls;
};

static void count_call(void *context, struct bb_shim_run *run) {
    if (bb_shim_thread(run) == 0) {
        ++*(unsigned *)context;
    }
}

struct bb_jobs bb_schedule_select(const struct bb_experiment *experiments, size_t count) {
    unsigned *repetitions = bb_allocate(count, sizeof *repetitions);
    struct bb_jobs jobs = {0};
    for (size_t index = 0; index < count; index++) {
        bb_shim_register(experiments[index].name.chars, experiments[index].threads, count_call,
                         &repetitions[index]);
        /* In batches, since the library's time grows as the square of what is registered. */
        if ((index + 1) % SELECTED_AT_ONCE == 0 || index + 1 == count) {
            jobs.matches += bb_shim_run_registered();
        }
    }
    for (size_t index = 0; index < count; index++) {
        const struct bb_experiment *experiment = &experiments[index];
        enum bb_status status =
            experiment->obstacle.chars[0] ? BB_STATUS_SKIPPED : BB_STATUS_PENDING;
        for (unsigned repetition = 0; repetition < repetitions[index]; repetition++) {
            jobs.items = bb_grow(jobs.items, jobs.count, sizeof *jobs.items);
            jobs.items[jobs.count++] = (struct bb_job){
                .experiment = experiment,
                .repetition = repetition,
                .result = bb_result_without_figures(status, experiment->obstacle),
            };
        }
    }
    free(repetitions);
    return jobs;
}

static struct entry entry_at(struct bb_jobs jobs, size_t first) {
    struct entry entry = {.jobs = &jobs.items[first], .job_count = 1};
    while (first + entry.job_count < jobs.count && entry.jobs[entry.job_count].repetition > 0) {
        entry.job_count++;
    }
    return entry;
}

static bool has_figures(struct entry entry) {
    for (size_t index = 0; index < entry.job_count; index++) {
        const struct bb_result *result = &entry.jobs[index].result;
        if (result->status == BB_STATUS_PENDING || isnan(result->ns.difference)) {
            return false;
        }
    }
    return true;
}

static void report_entry(void *context, struct bb_shim_run *run) {
    struct entry *entry = context;
    if (bb_shim_thread(run) > 0) {
        return;
    }
    const struct bb_result *result = &entry->jobs[entry->calls++].result;
    double operations = result->kept_operations;
    bb_shim_set_totals(run, operations, result->ns.means[BB_BARRIER] * operations / 1e9);
    bb_shim_set_counter(run, "baseline_seconds", result->ns.means[BB_BASELINE] * operations / 1e9);
    bb_shim_set_counter(run, "overhead_ns", result->ns.difference);
    bb_shim_set_counter(run, "overhead_cycles", result->cycles.difference);
    bb_shim_set_label(run, bb_status_name(result->status));
}

void bb_schedule_report(struct bb_jobs jobs) {
    struct entry *entries = bb_allocate(jobs.count, sizeof *entries);
    size_t count = 0;
    for (size_t first = 0; first < jobs.count;) {
        struct entry entry = entry_at(jobs, first);
        first += entry.job_count;
        /* Google Benchmark 1.7 has no way to say "skipped", and its tools would read a zero. */
        if (has_figures(entry)) {
            entries[count] = entry;
            bb_shim_register(entry.jobs->experiment->name.chars, entry.jobs->experiment->threads,
                             report_entry, &entries[count++]);
        }
    }
    bb_shim_run_registered();
    free(entries);
}
