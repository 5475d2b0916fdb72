/* A queue set's insides, and how one is made. barrierbench/queue_set.h says how it is used. */
#ifndef BB_QUEUES_QUEUE_SET_H
#define BB_QUEUES_QUEUE_SET_H

#include "queues/buffer_lists.h"

struct bb_queue_set {
    struct bb_queue_set_options options;
    bool active;
    pthread_mutex_t members_lock;
    struct bb_queue *members;
    pthread_mutex_t shared_lock;
    struct bb_queue shared_queue;
    struct bb_tally own_tally; /* stays disabled */
    struct bb_reader *consumer;
    struct bb_buffer_lists lists;
};

size_t bb_queue_set_buffer_bytes(const struct bb_queue_set_options *options);
size_t bb_queue_set_bytes(const struct bb_queue_set_options *options);

/* `storage` is bb_queue_set_bytes of zeroed memory, aligned to BB_SEPARATE_BYTES. */
struct bb_queue_set *bb_queue_set_create(void *storage, const struct bb_queue_set_options *options);

/* Buffers enough for `entries` outstanding entries, however `queue_count` queues share them. */
size_t bb_queue_set_buffers_for(size_t entries, size_t buffer_entries, size_t queue_count);

/* For threads that have no queue. Does nothing while the set is inactive. */
void bb_queue_set_push_shared(struct bb_queue_set *set, void *entry);

#endif
