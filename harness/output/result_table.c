#include "harness/output/result_table.h"

#include "harness/output/case_labels.h"
#include "harness/output/result_csv.h"
#include "harness/output/slowdown.h"
#include "harness/plug_ins/registry.h"
#include "support/memory.h"

#include <math.h>

enum {
    LABEL_COLUMNS = 22,
    EXIT_COLUMNS = 15,
    NOTE_INDENT = 6
};

static int64_t workload_rank(const struct bb_job *job, const struct bb_jobs *jobs) {
    size_t index = 0;
    while (bb_case_of(&jobs->items[index])->workload != bb_case_of(job)->workload) {
        index++;
    }
    return (int64_t)index;
}

static int64_t value_of(const struct bb_job *job, enum bb_axis axis) {
    return bb_case_value_or_usual(bb_case_of(job), axis);
}

/* Zero when the two rows have the same baseline. */
static int compare_baselines(const struct bb_job *left, const struct bb_job *right,
                             const struct bb_jobs *jobs) {
    int64_t difference = bb_case_of(left)->workload == bb_case_of(right)->workload
                             ? 0
                             : workload_rank(left, jobs) - workload_rank(right, jobs);
    for (enum bb_axis axis = 0; difference == 0 && axis < BB_AXES; axis++) {
        if (bb_axes[axis].shapes_baseline) {
            difference = value_of(left, axis) - value_of(right, axis);
        }
    }
    return (difference > 0) - (difference < 0);
}

static bool is_variant(const struct bb_job *job) {
    return bb_barrier_variant(bb_case_of(job)->barrier) != NULL;
}

static int by_baseline(const void *left, const void *right, void *jobs) {
    const struct bb_job *first = *(const struct bb_job *const *)left;
    const struct bb_job *second = *(const struct bb_job *const *)right;
    int order = compare_baselines(first, second, jobs);
    order = order != 0 ? order : is_variant(first) - is_variant(second);
    return order != 0 ? order : (first > second) - (first < second);
}

static void print_heading(FILE *stream, const struct bb_job *const *rows, size_t count) {
    const struct bb_case *item = bb_case_of(rows[0]);
    struct bb_text facts = bb_baseline_label(item);
    double *ns = bb_allocate(3 * count, sizeof *ns);
    double *cycles = ns + count;
    double *collector_ns = cycles + count;
    size_t measured = 0;
    for (size_t index = 0; index < count; index++) {
        if (rows[index]->result.status == BB_STATUS_OK) {
            ns[measured] = rows[index]->result.ns.means[BB_BASELINE];
            collector_ns[measured] = rows[index]->result.baseline_collector_ns;
            cycles[measured++] = rows[index]->result.cycles.means[BB_BASELINE];
        }
    }
    double stores_per_us = bb_case_stores_per_us(item);
    if (item->workload == &bb_trace_workload &&
        item->values[BB_AXIS_STORE_RATE] == BB_NOT_APPLICABLE) {
        bb_append(&facts,
                  isnan(stores_per_us) ? "; it was not timed, so give --store-rate for a slowdown"
                                       : "; %.3g stores a microsecond",
                  stores_per_us);
    }
    if (measured > 0) {
        bb_append(&facts, "; with no barrier, %s ns or %s cycles",
                  bb_figure_text(bb_median(ns, measured), 2).chars,
                  bb_figure_text(bb_median(cycles, measured), 2).chars);
    }
    if (measured > 0 && item->workload->plan_cells) {
        bb_append(&facts, ", and %s GC ns",
                  bb_figure_text(bb_median(collector_ns, measured), 2).chars);
    }
    free(ns);
    fprintf(stream, "\n%s: %s\n", item->workload->name, item->workload->summary);
    bb_print_wrapped(stream, "", 0, facts.chars);
    fprintf(stream, "  %-*s%8s%8s%8s%8s %6s %7s %6s %6s  %s\n", LABEL_COLUMNS - 2, "barrier", "+ns",
            "", "+cycles", "", "slow", "atomics", "fences", "GC ns", "usual exit");
}

/* A count in at most five columns, which is "0" only if it never happened. */
static struct bb_text rate_text(double rate) {
    if (rate == 0) {
        return bb_format("0");
    }
    return rate < 0.0005 ? bb_format("<.001") : bb_figure_text(rate, rate < 0.0995 ? 3 : 2);
}

/* The last of the most frequent, since a barrier in two parts names its pre barrier's exit first.
 */
static struct bb_text usual_exit(const struct bb_result *result) {
    const struct bb_exit *usual = NULL;
    for (size_t index = 0; index < result->counts.tally.exit_count; index++) {
        const struct bb_exit *candidate = &result->counts.tally.exits[index];
        usual = !usual || candidate->count * 100 >= usual->count * 95 ? candidate : usual;
    }
    const char *name = usual ? usual->name : "-";
    bool fits = strlen(name) <= EXIT_COLUMNS;
    return bb_format("%.*s%s", fits ? EXIT_COLUMNS : EXIT_COLUMNS - 2, name, fits ? "" : "..");
}

static void print_counters(FILE *stream, const struct bb_result *result,
                           const struct bb_counter_plan *counters) {
    char *text = NULL;
    for (size_t index = BB_METRIC_INSTRUCTIONS; index < counters->counter_count; index++) {
        double extra = result->counters[index][BB_BARRIER] - result->counters[index][BB_BASELINE];
        if (!isnan(extra)) {
            bb_join(&text, " ", "%s=%+.3g", counters->counters[index].name,
                    round(extra * 1000) / 1000 + 0.0);
        }
    }
    if (text) {
        bb_print_wrapped(stream, bb_format("%*s", NOTE_INDENT, "").chars, NOTE_INDENT, text);
    }
    free(text);
}

void bb_print_job_notes(FILE *stream, const struct bb_job *job,
                        const struct bb_counter_plan *counters) {
    const struct bb_result *result = &job->result;
    print_counters(stream, result, counters);
    if (result->reason.chars[0]) {
        bb_print_wrapped(
            stream, bb_format("%*s%s: ", NOTE_INDENT, "", bb_status_name(result->status)).chars,
            NOTE_INDENT, result->reason.chars);
    }
}

/* For a workload that allocates. */
static void print_reclamation(FILE *stream, const struct bb_result *result) {
    const struct bb_exact_counts *counts = &result->counts;
    if (isnan(counts->peak_unreclaimed_bytes)) {
        return;
    }
    struct bb_text garbage =
        counts->leaked_bytes > 0
            ? bb_format("%s bytes leaked",
                        rate_text(counts->leaked_bytes / counts->operations).chars)
            : bb_format("up to %.0f KiB unreclaimed", ceil(counts->peak_unreclaimed_bytes / 1024));
    fprintf(stream, "%*s%s count updates, %s freed, %s; longest pause %s ms\n", NOTE_INDENT, "",
            rate_text(bb_events_per_operation(result, BB_COUNT_UPDATES)).chars,
            rate_text(bb_events_per_operation(result, BB_OBJECTS_FREED)).chars, garbage.chars,
            bb_figure_text(result->longest_pause_ns / 1e6, 2).chars);
}

static void print_parts(FILE *stream, const struct bb_result *result) {
    if (bb_has_figure(&result->layout_ns)) {
        fprintf(stream, "%*s%-*s%s\n", NOTE_INDENT, "", LABEL_COLUMNS - NOTE_INDENT,
                "barrier alone", bb_interval_text(&result->barrier_only_ns).chars);
        fprintf(stream, "%*s%-*s%s\n", NOTE_INDENT, "", LABEL_COLUMNS - NOTE_INDENT,
                "allocator, layout", bb_interval_text(&result->layout_ns).chars);
    }
}

static void print_slowdown(FILE *stream, const struct bb_job *job) {
    struct bb_slowdown slowdown = bb_slowdown_of(bb_case_of(job), &job->result);
    if (!isnan(slowdown.low_percent)) {
        fprintf(stream, "%*sslowdown %+.1f%% (%+.1f to %+.1f)%s\n", NOTE_INDENT, "",
                slowdown.percent, slowdown.low_percent, slowdown.high_percent,
                bb_slowdown_is_too_small(slowdown) ? ": too small to predict" : "");
    }
}

static void print_row(FILE *stream, const struct bb_job *job,
                      const struct bb_counter_plan *counters) {
    const struct bb_result *result = &job->result;
    struct bb_text label = bb_row_label(bb_case_of(job));
    const char *mark = result->status == BB_STATUS_NOISY ? "~ " : "  ";
    bool was_measured = bb_was_measured(result);
    if (!was_measured || strlen(label.chars) > LABEL_COLUMNS - 1) {
        bb_print_wrapped(stream, mark, 4, label.chars);
        label.chars[0] = '\0';
    }
    if (was_measured) {
        struct bb_text figures = bb_interval_text(&result->ns);
        /* The first figure has room to spare, which a long label may use. */
        int spare = (int)bb_min(strspn(figures.chars, " "), 2);
        fprintf(stream, "%s%-*s%s%s %6s %7s %6s %6s  %s\n", mark, LABEL_COLUMNS - 2 + spare,
                label.chars, figures.chars + spare, bb_interval_text(&result->cycles).chars,
                rate_text(bb_events_per_operation(result, BB_SLOW_PATHS)).chars,
                rate_text(bb_events_per_operation(result, BB_ATOMICS)).chars,
                rate_text(bb_events_per_operation(result, BB_FENCES)).chars,
                bb_figure_text(result->collector_ns, 2).chars, usual_exit(result).chars);
    }
    print_slowdown(stream, job);
    print_parts(stream, result);
    print_reclamation(stream, result);
    bb_print_job_notes(stream, job, counters);
}

void bb_print_result_table(FILE *stream, struct bb_jobs jobs,
                           const struct bb_provenance *provenance) {
    const struct bb_job **rows = bb_allocate(jobs.count, sizeof(const struct bb_job *));
    size_t count = 0;
    for (size_t index = 0; index < jobs.count; index++) {
        if (jobs.items[index].result.status != BB_STATUS_PENDING) {
            rows[count++] = &jobs.items[index];
        }
    }
    qsort_r(rows, count, sizeof(const struct bb_job *), by_baseline, &jobs);

    bb_print_provenance(stream, provenance);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && compare_baselines(rows[first], rows[end], &jobs) == 0) {
            end++;
        }
        print_heading(stream, rows + first, end - first);
        for (size_t index = first; index < end; index++) {
            if (is_variant(rows[index]) && (index == first || !is_variant(rows[index - 1]))) {
                bb_print_variants_heading(stream);
            }
            print_row(stream, rows[index], provenance->counters);
        }
    }
    bb_print_variant_caveats(stream, rows, count);
    free(rows);
    fputc('\n', stream);
    bb_print_wrapped(stream, "", 0,
                     "Figures are per operation and per thread. +ns and +cycles: the mutator's "
                     "cost over no barrier, with its 95% interval. slow: calls out of line. GC ns: "
                     "all of the collector's time, with nothing subtracted. ~: noisy.");
    if (!bb_counter_is_counted(&provenance->counters->counters[BB_METRIC_CYCLES])) {
        fputs("Cycles are calibrated against a chain of dependent instructions, not counted.\n",
              stream);
    }
}
