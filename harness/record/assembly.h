/* Makes a trace of the windows that a run left in its spool. */
#ifndef BB_HARNESS_RECORD_ASSEMBLY_H
#define BB_HARNESS_RECORD_ASSEMBLY_H

#include "harness/record/jvm_run.h"

#include <stdio.h>

/* The agent's summary, with the totals as they stood when the JVM ended. */
struct bb_trace_summary bb_summarise_spool(struct bb_spool *spool);

/* Chooses up to `wanted` of the windows that have any frames, so that their first stores lie as
 * evenly as they can in a run of `stores`. */
void bb_choose_windows(const struct bb_spool_window *windows, size_t count, int64_t stores,
                       size_t wanted, bool *is_chosen);

/* Fills in the summary's windows and their size. */
void bb_assemble_trace(FILE *stream, const struct bb_jvm_run *run,
                       struct bb_trace_summary *summary);

#endif
