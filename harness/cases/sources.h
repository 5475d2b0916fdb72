/* The traces and the mixes that the options named. A case's value on either axis is an index here.
 */
#ifndef BB_HARNESS_CASES_SOURCES_H
#define BB_HARNESS_CASES_SOURCES_H

#include "harness/replay/plan.h"
#include "harness/workloads/workload.h"

struct bb_source {
    struct bb_text name; /* a trace's name, or a mix as it was given */
    struct bb_mix mix;
    const char *path; /* null for a mix */
    struct bb_trace_summary summary;
};

/* Returns its index, which is that of an earlier one with the same name and path if there is one.
 */
int64_t bb_source_add(const struct bb_source *source);
const struct bb_source *bb_source_at(int64_t index);

/* How many of the recorded program's threads ran at once, on average; at least one. */
double bb_source_parallelism(const struct bb_source *trace);

/* A file with the trace's plan for this form, which is made when first asked for. On failure
 * returns -1, with the end of a sentence about the trace in `fault`. */
int bb_source_plan_file(int64_t index, struct bb_replay_form form, struct bb_text *fault);

#endif
