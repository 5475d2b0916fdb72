/* Brings the side-table entries that a thread's next stores will use into its cache and TLB. No
 * entry changes, so every store takes the path that it would have taken. */
#ifndef BB_HARNESS_CAUSES_TABLE_WARMING_H
#define BB_HARNESS_CAUSES_TABLE_WARMING_H

#include "harness/workloads/workload.h"

/* The tables whose bases are among a thread's constants, and so within its fast paths' reach. */
struct bb_fast_tables {
    struct bb_side_table items[BB_LISTED_TABLE_LIMIT];
    size_t count;
};

struct bb_fast_tables bb_fast_tables_of(const struct bb_thread *thread);

/* Reads the entries of each store's holder, slot and value. The loop is BB_LOOP_FIELD or
 * BB_LOOP_REPLAY. With no tables, it only reads the stream. */
void bb_warm_tables(const struct bb_fast_tables *tables, const struct bb_heap *heap,
                    const struct bb_stream *stream, enum bb_loop loop, size_t operations);

#endif
