/* Many barriers branch on whether a store is the epoch's first to its card, object or other
 * granule. Where stores fall at random, no predictor can tell. This orders one epoch's field stores
 * so that, for every size of granule, all the first stores come before all the others. Each store
 * is still the first or not, as it was, and so takes the same path. */
#ifndef BB_HARNESS_CAUSES_FIRST_STORES_H
#define BB_HARNESS_CAUSES_FIRST_STORES_H

#include "harness/workloads/workload.h"

struct bb_store_sorter;

/* The stream is that of kernels/loops.h for fields. Unless `sorts`, the sorter does the same work
 * but leaves the order as it was. */
struct bb_store_sorter *bb_store_sorter_create(const struct bb_heap *heap, struct bb_stream *stream,
                                               size_t epoch_operations, bool sorts);

/* Puts the last epoch's stores back, and orders those from the stream's cursor on. */
void bb_sort_first_stores(struct bb_store_sorter *sorter);

void bb_store_sorter_destroy(struct bb_store_sorter *sorter);

#endif
