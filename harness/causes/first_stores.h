/* Many barriers branch on whether a store is the epoch's first to its card, object or other
 * granule. Where stores fall at random, no predictor can tell. This orders each window of an
 * epoch's field stores so that, for every size of granule, the first stores come before the others.
 * Each store is still the first or not, as it was, and so takes the same path. */
#ifndef BB_HARNESS_CAUSES_FIRST_STORES_H
#define BB_HARNESS_CAUSES_FIRST_STORES_H

#include "harness/workloads/workload.h"

/* No store moves further than this, so the caches see much the same order as before. */
enum {
    BB_SORTED_WINDOW_STORES = 1024
};

struct bb_store_sorter;

/* The stream is that of kernels/loops.h for fields. Unless `sorts`, the sorter does the same work
 * but leaves the order as it was. */
struct bb_store_sorter *bb_store_sorter_create(const struct bb_heap *heap, struct bb_stream *stream,
                                               size_t epoch_operations, bool sorts);

/* Puts the last epoch's stores back, and orders those from the stream's cursor on. */
void bb_sort_first_stores(struct bb_store_sorter *sorter);

void bb_store_sorter_destroy(struct bb_store_sorter *sorter);

#endif
