/* Which of a run's cases fit on one screen: barriers down the side, and workloads across. */
#ifndef BB_HARNESS_OUTPUT_SUMMARY_GRID_H
#define BB_HARNESS_OUTPUT_SUMMARY_GRID_H

#include "harness/output/case_labels.h"

enum {
    BB_GRID_ROW_LIMIT = 16,
    BB_GRID_COLUMN_LIMIT = 5
};

struct bb_grid {
    const struct bb_job *rows[BB_GRID_ROW_LIMIT]; /* a job of each; the variants come last */
    size_t row_count;
    struct bb_case columns[BB_GRID_COLUMN_LIMIT]; /* only the baseline's part of each counts */
    size_t column_count;
    const struct bb_job *cells[BB_GRID_ROW_LIMIT][BB_GRID_COLUMN_LIMIT]; /* null if not measured */
};

/* Every finished case if they all fit; otherwise the main barriers and the summary's workloads. */
struct bb_grid bb_grid_of(struct bb_jobs jobs);

/* Whether a summary may use the job: it has finished, and is its case's first repetition. */
static inline bool bb_is_summarised(const struct bb_job *job) {
    return job->result.status != BB_STATUS_PENDING && job->repetition == 0;
}

#endif
