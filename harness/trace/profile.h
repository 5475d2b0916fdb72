/* Counts over all of a trace's windows. docs/recording.md defines the figures made of them. */
#ifndef BB_HARNESS_TRACE_PROFILE_H
#define BB_HARNESS_TRACE_PROFILE_H

#include "harness/trace/reader.h"

enum {
    /* Class k has the copies of 4^k to 4^(k+1) - 1 elements, and the last all that are longer. */
    BB_COPY_LENGTH_CLASSES = 6
};

/* Of single stores. A CAS that failed counts with the value that it offered. */
enum bb_store_share {
    BB_SHARE_NULL,
    BB_SHARE_YOUNG_TO_YOUNG,
    BB_SHARE_YOUNG_TO_OLD,
    BB_SHARE_OLD_TO_YOUNG,
    BB_SHARE_OLD_TO_OLD,
    BB_SHARE_CROSS_REGION,
    BB_SHARE_INITIALISING,
    BB_SHARE_OVERWRITING,
    BB_SHARE_FRESH_HOLDER,
    BB_SHARE_CONSTANT_NULL,
    BB_SHARE_VOLATILE,
    BB_SHARE_FAILED_CAS,
    /* As the thread's store before. */
    BB_SHARE_SAME_CARD,
    BB_SHARE_SAME_OBJECT,
    /* As any earlier store in the epoch. */
    BB_SHARE_REPEATED_CARD,
    BB_SHARE_REPEATED_OBJECT,
    BB_SHARE_REPEATED_SLOT,
    /* The last store to it, in the epoch, was another thread's. */
    BB_SHARE_SHARED_OBJECT,
    BB_SHARE_SHARED_CARD,
    BB_SHARE_SHARED_CARD_LINE,
    BB_SHARES
};

struct bb_site_profile {
    size_t site;
    int64_t stores;
    int64_t fresh_holders;
    int64_t old_holders;
};

struct bb_profile {
    int64_t epochs;
    int64_t collections;
    int64_t kinds[BB_TRACE_KINDS];
    int64_t stores;
    int64_t shares[BB_SHARES];
    int64_t allocated_bytes;
    int64_t storing_threads;
    int64_t busiest_thread_stores;
    int64_t copies[BB_COPY_LENGTH_CLASSES];
    int64_t copied_elements[BB_COPY_LENGTH_CLASSES];

    /* The cards that G1's barrier turns from clean to dirty, if nothing refines them; and those of
     * them that a collection in the same window then found. */
    int64_t g1_dirtied_cards;
    int64_t g1_collected_cards;

    /* Accesses to a slot whose value the trace had implied, and those that found another. */
    int64_t checked_accesses;
    int64_t unexplained_values;

    struct bb_site_profile *sites; /* those that store, hottest first */
    size_t site_count;
};

/* Reads the rest of the trace, which may then have a fault. The caller frees `sites`. */
struct bb_profile bb_profile_trace(struct bb_trace *trace);

#endif
