#include "harness/bulk/bulk.h"
#include "harness/output/result_table.h"
#include <barrierbench/bulk.h>

#include <math.h>

/* A byte of the bitmap covers four objects. */
enum {
    NONE_MARKED = 0x00,
    HALF_MARKED = 0xf0,
    ALL_MARKED = 0xff
};

const struct bb_bulk_case bb_bulk_cases[] = {
    {"card-scan", "memchr", "16K-table", &bb_card_scan_subject, 16 << 10, .against_memchr = true},
    {"card-scan", "memchr", "256K-table", &bb_card_scan_subject, 256 << 10, .against_memchr = true},
    {"card-scan", "memchr", "4M-table", &bb_card_scan_subject, 4 << 20, .against_memchr = true},
    {"card-scan", "scalar", "256K-table", &bb_card_scan_subject, .table_bytes = 256 << 10},
    {"satb-range", "element-loop", "logging-only", &bb_range_logging_subject, .hands_over = false},
    {"satb-range", "element-loop", "with-filter", &bb_range_logging_subject, .hands_over = true},
    {"satb-drain", "plain-loop", "none-marked", &bb_draining_subject, .marks = NONE_MARKED},
    {"satb-drain", "plain-loop", "half-marked", &bb_draining_subject, .marks = HALF_MARKED},
    {"satb-drain", "plain-loop", "all-marked", &bb_draining_subject, .marks = ALL_MARKED},
    {"enqueue", "bare-log", "satb", &bb_enqueuing_subject, .barrier = "satb"},
    {"enqueue", "bare-log", "satb-hoisted", &bb_enqueuing_subject, .barrier = "satb-hoisted"},
    {"enqueue", "bare-log", "satb-old-only", &bb_enqueuing_subject, .barrier = "satb-old-only"},
    {"enqueue-all", "bare-log", "satb", &bb_enqueuing_subject, .barrier = "satb",
     .hands_over = true},
    {"enqueue-all", "bare-log", "satb-hoisted", &bb_enqueuing_subject, .barrier = "satb-hoisted",
     .hands_over = true},
    {"enqueue-all", "bare-log", "satb-old-only", &bb_enqueuing_subject, .barrier = "satb-old-only",
     .hands_over = true},
};
const size_t bb_bulk_case_count = BB_LENGTH(bb_bulk_cases);

struct bb_experiment bb_bulk_experiment(const struct bb_bulk_case *item,
                                        const struct bb_topology *topology) {
    return (struct bb_experiment){
        .name = bb_format("%s/%s/%s", item->routine, item->reference, item->setting),
        .threads = 1,
        .cpu_count = 1,
        .topology = topology,
        .subject = item->subject,
        .spec = item,
        .obstacle = bb_format("%s", bb_has_vectors() ? "" : "this CPU has no AVX2"),
    };
}

/* `widths` is how many half-widths of the paired difference to add to the tuned routine's time. */
static double speedup(const struct bb_result *result, double widths) {
    double tuned_ns = result->ns.means[BB_BARRIER] + (widths ? widths * result->ns.half_width : 0);
    return tuned_ns > 0 ? result->ns.means[BB_BASELINE] / tuned_ns : NAN;
}

void bb_bulk_case_columns(struct bb_csv *csv, const struct bb_job *job) {
    const struct bb_bulk_case *item = job->experiment->spec;
    bb_csv_text(csv, "routine", item->routine);
    bb_csv_text(csv, "reference", item->reference);
    bb_csv_text(csv, "setting", item->setting);
    bb_csv_number(csv, "speedup", speedup(&job->result, 0));
    bb_csv_number(csv, "speedup_low", speedup(&job->result, 1));
    bb_csv_number(csv, "speedup_high", speedup(&job->result, -1));
}

void bb_print_bulk_table(FILE *stream, struct bb_jobs jobs,
                         const struct bb_provenance *provenance) {
    bb_print_provenance(stream, provenance);
    fprintf(stream, "\n  %-12s%-14s%-14s%10s%14s%9s\n", "routine", "setting", "reference",
            "tuned ns", "reference ns", "speedup");
    for (size_t index = 0; index < jobs.count; index++) {
        const struct bb_job *job = &jobs.items[index];
        const struct bb_bulk_case *item = job->experiment->spec;
        const struct bb_result *result = &job->result;
        if (result->status == BB_STATUS_PENDING) {
            continue;
        }
        fprintf(stream, "%s%-12s%-14s%-14s", result->status == BB_STATUS_NOISY ? "~ " : "  ",
                item->routine, item->setting, item->reference);
        if (bb_has_figure(&result->ns)) {
            /* An interval of the tuned time that reaches zero leaves the speedup unbounded. */
            double highest = speedup(result, -1);
            fprintf(stream, "%10s%14s%9s  (%s %s)",
                    bb_figure_text(result->ns.means[BB_BARRIER], 2).chars,
                    bb_figure_text(result->ns.means[BB_BASELINE], 2).chars,
                    bb_figure_text(speedup(result, 0), 2).chars,
                    bb_figure_text(speedup(result, 1), 2).chars,
                    isnan(highest) ? "or more"
                                   : bb_format("to %s", bb_figure_text(highest, 2).chars).chars);
        } else if (result->status == BB_STATUS_NOISY) {
            fprintf(stream, "%10s", bb_no_figure);
        }
        fputc('\n', stream);
        bb_print_job_notes(stream, job, provenance->counters);
    }
    fputc('\n', stream);
    bb_print_wrapped(stream, "", 0,
                     "card-scan: for each 256 cards, of which one in 4,096 is dirty. satb-range: "
                     "for each element of a 1,024-element range. satb-drain: for each entry "
                     "filtered and marked against a bitmap of twice the last-level cache. "
                     "enqueue: for each store while marking, on the fast path alone; enqueue-all: "
                     "with the slow path. "
                     "Intervals are 95%. ~: noisy.");
}
