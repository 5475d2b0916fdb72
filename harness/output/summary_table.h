#ifndef BB_HARNESS_OUTPUT_SUMMARY_TABLE_H
#define BB_HARNESS_OUTPUT_SUMMARY_TABLE_H

#include "harness/output/terminal.h"

/* One screen about the finished jobs, whose specs are cases: the machine, a table, findings in
 * words, and what to run next. */
void bb_print_summary_table(FILE *stream, struct bb_jobs jobs,
                            const struct bb_provenance *provenance);

#endif
