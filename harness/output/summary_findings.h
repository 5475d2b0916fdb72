/* What a run shows, in a few sentences. Only rows that are ok count, the experimental variants are
 * left out, and two rows differ only if their intervals do not overlap. */
#ifndef BB_HARNESS_OUTPUT_SUMMARY_FINDINGS_H
#define BB_HARNESS_OUTPUT_SUMMARY_FINDINGS_H

#include "harness/output/summary_grid.h"

enum {
    BB_SUMMARY_FINDING_LIMIT = 4
};

struct bb_summary_findings {
    struct bb_text sentences[BB_SUMMARY_FINDING_LIMIT];
    size_t count;
};

struct bb_summary_findings bb_summary_findings_of(struct bb_jobs jobs, const struct bb_grid *grid);

#endif
