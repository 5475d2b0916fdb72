/* How the tables name a case: its barrier's part in a row, and its baseline's part in a heading. */
#ifndef BB_HARNESS_OUTPUT_CASE_LABELS_H
#define BB_HARNESS_OUTPUT_CASE_LABELS_H

#include "harness/cases/case.h"
#include "harness/measure/schedule.h"

static inline const struct bb_case *bb_case_of(const struct bb_job *job) {
    return job->experiment->spec;
}

/* "satb, marking": the barrier, and those of its own options that are not the usual. */
struct bb_text bb_row_label(const struct bb_case *item);

/* "2 threads, 32K, oops narrow": what a case has in common with its baseline. */
struct bb_text bb_baseline_label(const struct bb_case *item);

/* Above the rows of the experimental variants, which follow all the others. */
void bb_print_variants_heading(FILE *stream);

/* Under a table: a caveat for each variant among these jobs. */
void bb_print_variant_caveats(FILE *stream, const struct bb_job *const *jobs, size_t count);

#endif
