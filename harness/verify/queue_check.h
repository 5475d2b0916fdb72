#ifndef BB_HARNESS_VERIFY_QUEUE_CHECK_H
#define BB_HARNESS_VERIFY_QUEUE_CHECK_H

#include "queues/queue_set.h"
#include "support/text.h"

/* Threads push numbered entries, exit and start again while a consumer drains a few small buffers.
 * Each entry must arrive once, or be filtered out once. Returns what went wrong, or empty text. */
struct bb_text bb_check_queues(const struct bb_queue_design *design, uint64_t seed,
                               uint64_t *entries_checked);

#endif
