/* The queues of all threads, the buffers that they fill, and the consumer's side of them.
 * It knows nothing of what an entry means. All of its memory is given at the start. */
#ifndef BB_QUEUE_SET_H
#define BB_QUEUE_SET_H

#include <barrierbench/queue.h>

/* Fills downward: the live entries are [first, buffer_entries), newest lowest. */
struct bb_buffer {
    struct bb_buffer *next;
    size_t first;
    void *entries[];
};

/* JDK 8: a FIFO of completed buffers under one mutex and a LIFO of free ones under another. */
extern const struct bb_queue_design bb_locked_design;

/* JDK 17 and later: lock-free stacks, with released buffers held back for a grace period. */
extern const struct bb_queue_design bb_lock_free_design;

struct bb_queue_set_options {
    const struct bb_queue_design *design;
    size_t buffer_entries;
    size_t buffer_count;                /* bb_runtime_queue_set fills in this and the next */
    size_t queue_limit;                 /* attached at one time */
    size_t process_threshold;           /* completed buffers, beyond which it wants draining */
    unsigned enqueue_threshold_percent; /* a filtered buffer that is fuller is handed over */
    bool starts_active;
    /* Optional: compacts entries [first, capacity) upward and returns the new first index. */
    size_t (*filter)(void *context, void **entries, size_t first, size_t capacity);
    /* Optional: how a producer disposes of its own entries when no buffer is free. Any thread
     * may call it. Without it, running out of buffers is fatal. */
    void (*assist)(void *context, void **entries, size_t count, struct bb_tally *tally);
    void *context;
};

struct bb_runtime;

/* Sizes a set for `entries` outstanding entries, within a limit of 64 MiB. Beyond the limit,
 * mutators assist; a set without `assist` is refused. Null on failure. */
struct bb_queue_set *bb_runtime_queue_set(struct bb_runtime *runtime,
                                          struct bb_queue_set_options options, size_t entries);

const struct bb_queue_set_options *bb_queue_set_options_of(const struct bb_queue_set *set);

/* A queue that joins an active set starts active. */
void bb_queue_attach(struct bb_queue *queue, struct bb_queue_set *set, struct bb_tally *tally);

/* Flushes the queue, then leaves the set. */
void bb_queue_detach(struct bb_queue *queue);

/* Filters the partial buffer and hands it over. For the queue's owner, or at a safepoint. */
void bb_queue_flush(struct bb_queue *queue);

/* The consumer's side, for one thread at a time. */

typedef void bb_consume_entries(void *context, void **entries, size_t count);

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
