#ifndef BB_HARNESS_OUTPUT_RESULT_TABLE_H
#define BB_HARNESS_OUTPUT_RESULT_TABLE_H

#include "harness/output/terminal.h"

/* The finished jobs, whose specs are cases: one block for each baseline, within 100 columns. */
void bb_print_result_table(FILE *stream, struct bb_jobs jobs,
                           const struct bb_provenance *provenance);

/* Under a job's row: its counters if it has any, and its reason if it has one. */
void bb_print_job_notes(FILE *stream, const struct bb_job *job,
                        const struct bb_counter_plan *counters);

#endif
