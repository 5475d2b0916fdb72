/* The cases of `barrierbench bulk`: a tuned routine against a reference that does the same job.
 * The reference takes the engine's baseline side. */
#ifndef BB_HARNESS_BULK_BULK_H
#define BB_HARNESS_BULK_BULK_H

#include "harness/output/result_csv.h"

struct bb_bulk_case {
    const char *routine;
    const char *reference;
    const char *setting;
    const struct bb_subject *subject;
    /* Each subject reads its own. */
    size_t table_bytes;
    bool against_memchr;
    bool hands_over;
    uint8_t marks; /* every byte of the bitmap */
    const char *barrier;
};

extern const struct bb_subject bb_card_scan_subject;
extern const struct bb_subject bb_range_logging_subject;
extern const struct bb_subject bb_draining_subject;
extern const struct bb_subject bb_enqueuing_subject;

extern const struct bb_bulk_case bb_bulk_cases[];
extern const size_t bb_bulk_case_count;

/* The topology must outlive the experiment. */
struct bb_experiment bb_bulk_experiment(const struct bb_bulk_case *item,
                                        const struct bb_topology *topology);

bb_case_columns bb_bulk_case_columns;

void bb_print_bulk_table(FILE *stream, struct bb_jobs jobs, const struct bb_provenance *provenance);

#endif
