#include "harness/output/program_grid.h"

#include "harness/output/case_labels.h"
#include "harness/output/slowdown.h"
#include "support/memory.h"

#include <math.h>

enum {
    LABEL_COLUMNS = 24,
    CELL_COLUMNS = 24,
    MOST_PROGRAMS = 3,
    MOST_BARRIERS = 12
};

static int64_t trace_of(const struct bb_job *job) {
    return bb_case_of(job)->values[BB_AXIS_TRACE];
}

/* Without what the replay chose for itself. */
static struct bb_text label_of(const struct bb_job *job) {
    struct bb_case item = *bb_case_of(job);
    item.values[BB_AXIS_COLLECTOR] = BB_NOT_APPLICABLE;
    return bb_row_label(&item);
}

static struct bb_text cell_of(const struct bb_job *job) {
    struct bb_slowdown slowdown = bb_slowdown_of(bb_case_of(job), &job->result);
    if (isnan(slowdown.low_percent)) {
        bool lacks_rate = !isnan(job->result.ns.half_width);
        return bb_format("%s", lacks_rate ? "no store rate"
                               : job->result.status == BB_STATUS_NOISY
                                   ? "no figure"
                                   : bb_status_name(job->result.status));
    }
    const char *mark = job->result.status == BB_STATUS_NOISY ? "~" : "";
    struct bb_text cell = bb_format("%s%.1f (%.1f to %.1f)", mark, slowdown.percent,
                                    slowdown.low_percent, slowdown.high_percent);
    if (strlen(cell.chars) < CELL_COLUMNS) {
        return cell;
    }
    return bb_format("%s%.1f (%.0f to %.0f)", mark, slowdown.percent, floor(slowdown.low_percent),
                     ceil(slowdown.high_percent));
}

/* Returns how many cells it filled. */
static size_t print_row(FILE *stream, struct bb_jobs jobs, const char *label, const int64_t *traces,
                        size_t trace_count) {
    size_t filled = 0;
    fprintf(stream, "  %-*.*s", LABEL_COLUMNS, LABEL_COLUMNS, label);
    for (size_t column = 0; column < trace_count; column++) {
        const struct bb_job *job = jobs.items;
        while (job < jobs.items + jobs.count &&
               (trace_of(job) != traces[column] || strcmp(label_of(job).chars, label) != 0)) {
            job++;
        }
        bool is_found = job < jobs.items + jobs.count;
        fprintf(stream, " %*s", CELL_COLUMNS - 1, is_found ? cell_of(job).chars : "");
        filled += is_found;
    }
    fputc('\n', stream);
    return filled;
}

struct bb_jobs bb_print_program_grid(FILE *stream, struct bb_jobs jobs) {
    struct bb_jobs others = jobs;
    others.items = bb_allocate(jobs.count, sizeof *jobs.items);
    others.count = 0;
    int64_t traces[MOST_PROGRAMS];
    struct bb_text labels[MOST_BARRIERS];
    size_t trace_count = 0;
    size_t label_count = 0;
    for (const struct bb_job *job = jobs.items; job < jobs.items + jobs.count; job++) {
        if (trace_of(job) == BB_NOT_APPLICABLE) {
            others.items[others.count++] = *job;
            continue;
        }
        size_t column = 0;
        size_t row = 0;
        while (column < trace_count && traces[column] != trace_of(job)) {
            column++;
        }
        while (row < label_count && strcmp(labels[row].chars, label_of(job).chars) != 0) {
            row++;
        }
        if (column == trace_count && column < MOST_PROGRAMS) {
            traces[trace_count++] = trace_of(job);
        }
        if (row == label_count && row < MOST_BARRIERS) {
            labels[label_count++] = label_of(job);
        }
    }
    if (trace_count == 0) {
        return others;
    }
    fputs("\nPercent by which a barrier would slow a recorded Java program, with the prediction's "
          "interval\n",
          stream);
    fprintf(stream, "  %*s", LABEL_COLUMNS, "");
    for (size_t column = 0; column < trace_count; column++) {
        fprintf(stream, "%*.*s", CELL_COLUMNS, CELL_COLUMNS - 1,
                bb_axis_value_text(BB_AXIS_TRACE, traces[column]).chars);
    }
    fputc('\n', stream);
    size_t shown = 0;
    for (size_t row = 0; row < label_count; row++) {
        shown += print_row(stream, jobs, labels[row].chars, traces, trace_count);
    }
    fprintf(stream, "An interval that includes zero is too small to predict. ~: noisy.%s\n",
            shown < jobs.count - others.count ? " --table full has more rows." : "");
    return others;
}
