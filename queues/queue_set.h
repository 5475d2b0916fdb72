/* The queues of all threads, the buffers that they fill, and the consumer's side of them.
 * It knows nothing of what an entry means. All of its memory is given at the start. */
#ifndef BB_QUEUES_QUEUE_SET_H
#define BB_QUEUES_QUEUE_SET_H

#include "barrierbench/queue.h"
#include "queues/buffer_lists.h"

struct bb_queue_set_options {
    const struct bb_queue_design *design;
    size_t buffer_entries;
    size_t buffer_count;
    size_t queue_limit; /* attached at one time */
    size_t process_threshold;
    unsigned enqueue_threshold_percent;
    bool starts_active;
    /* Optional: compacts entries [first, capacity) upward and returns the new first index. */
    size_t (*filter)(void *context, void **entries, size_t first, size_t capacity);
    /* Optional: how a producer disposes of its own entries when no buffer is free. Any thread
     * may call it. Without it, running out of buffers is fatal. */
    void (*assist)(void *context, void **entries, size_t count, struct bb_tally *tally);
    void *context;
};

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

typedef void bb_consume_entries(void *context, void **entries, size_t count);

size_t bb_queue_set_buffer_bytes(const struct bb_queue_set_options *options);
size_t bb_queue_set_bytes(const struct bb_queue_set_options *options);

/* `storage` is bb_queue_set_bytes of zeroed memory, aligned to BB_SEPARATE_BYTES. */
struct bb_queue_set *bb_queue_set_create(void *storage, const struct bb_queue_set_options *options);

/* Buffers enough for `entries` outstanding entries, however `queue_count` queues share them. */
size_t bb_queue_set_buffers_for(size_t entries, size_t buffer_entries, size_t queue_count);

/* A queue that joins an active set starts active. */
void bb_queue_attach(struct bb_queue *queue, struct bb_queue_set *set, struct bb_tally *tally);

/* Flushes the queue, then leaves the set. */
void bb_queue_detach(struct bb_queue *queue);

/* Filters the partial buffer and hands it over. For the queue's owner, or at a safepoint. */
void bb_queue_flush(struct bb_queue *queue);

/* For threads that have no queue. Does nothing while the set is inactive. */
void bb_queue_set_push_shared(struct bb_queue_set *set, void *entry);

/* The consumer's side, for one thread at a time. */

bool bb_queue_set_wants_draining(const struct bb_queue_set *set);

/* A completed buffer, or null. The caller passes it to bb_queue_set_release. */
struct bb_buffer *bb_queue_set_take(struct bb_queue_set *set);
void bb_queue_set_release(struct bb_queue_set *set, struct bb_buffer *buffer);

/* Takes, consumes and releases one completed buffer. False if there was none. */
bool bb_queue_set_consume_one(struct bb_queue_set *set, bb_consume_entries *consume, void *context);

/* The rest need a safepoint: no producer may run. */

/* Consumes every completed buffer, then each partial one in place. */
void bb_queue_set_consume_all(struct bb_queue_set *set, bb_consume_entries *consume, void *context);

void bb_queue_set_flush_all(struct bb_queue_set *set);

/* Deactivating empties every queue. */
void bb_queue_set_activate(struct bb_queue_set *set, bool active);

/* Discards every entry. Queues keep their buffers and stay as active as they were. */
void bb_queue_set_abandon(struct bb_queue_set *set);

#endif
