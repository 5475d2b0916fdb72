/* The columns of the result files. docs/csv.md describes them. */
#ifndef BB_HARNESS_OUTPUT_RESULT_CSV_H
#define BB_HARNESS_OUTPUT_RESULT_CSV_H

#include "harness/measure/schedule.h"
#include "harness/output/csv.h"
#include "harness/output/provenance.h"

enum {
    BB_SCHEMA_VERSION = 1
};

/* The columns that say which case a job is; they differ between barriers and atomics. */
typedef void bb_case_columns(struct bb_csv *csv, const struct bb_job *job);

bb_case_columns bb_barrier_case_columns;

struct bb_results {
    struct bb_jobs jobs;
    const struct bb_provenance *provenance;
    bb_case_columns *case_columns;
    bool with_pending; /* as in a dry run; otherwise unfinished jobs are left out */
};

/* `results` is a struct bb_results with at least one job. */
void bb_write_results(FILE *stream, const void *results);

/* NaN if the counting build did not run. */
double bb_events_per_operation(const struct bb_result *result, enum bb_event event);

#endif
