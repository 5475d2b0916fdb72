/* The cards that G1's post barrier, as it was before JEP 522, dirties on a trace, if nothing
 * refines them between collections. G1 logs the same count, which makes it a check of the recorder.
 */
#ifndef BB_HARNESS_TRACE_G1_CARDS_H
#define BB_HARNESS_TRACE_G1_CARDS_H

#include "harness/trace/trace.h"

enum {
    BB_G1_CARD_BYTES = 512
};

/* Start it zeroed. */
struct bb_g1_cards {
    int64_t dirtied;
    int64_t collected; /* those that a collection in the same window found */

    /* Ranges, since one event can copy over millions of cards. */
    struct bb_card_range *marks;
    size_t mark_count;
};

/* Whether a store's value is not null, and in another region than its slot. */
bool bb_crosses_regions(const struct bb_trace_summary *summary, const struct bb_trace_epoch *epoch,
                        const struct bb_trace_event *store);

void bb_g1_cards_run_epoch(struct bb_g1_cards *cards, const struct bb_trace_summary *summary,
                           const struct bb_trace_epoch *epoch);

/* Completes the counts, and frees the rest. */
void bb_g1_cards_finish(struct bb_g1_cards *cards);

#endif
