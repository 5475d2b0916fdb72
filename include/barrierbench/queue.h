/* A thread's pointer queue: the part that a barrier's fast path sees. */
#ifndef BB_QUEUE_H
#define BB_QUEUE_H

#include <barrierbench/tally.h>

struct bb_queue {
    /* Counts down. Zero means "full" and also "no buffer yet", so one test covers both. */
    size_t index_bytes;
    void **entries;
    uint8_t active;
    struct bb_queue_set *set;
    struct bb_reader *reader;
    struct bb_queue *next_in_set;
};

/* False when the index is zero: the caller then calls bb_queue_push_slow. */
BB_INLINE bool bb_queue_try_push(struct bb_queue *queue, void *entry) {
    size_t index_bytes = queue->index_bytes;
    if (BB_UNLIKELY(index_bytes == 0)) {
        return false;
    }
    index_bytes -= sizeof(void *);
    queue->index_bytes = index_bytes;
    *(void **)((char *)queue->entries + index_bytes) = entry;
    return true;
}

/* The zero-index handler: makes room, then pushes. */
BB_SLOW_PATH void bb_queue_push_slow(struct bb_queue *queue, void *entry);

BB_INLINE void bb_queue_push(struct bb_queue *queue, void *entry) {
    if (!bb_queue_try_push(queue, entry)) {
        bb_queue_push_slow(queue, entry);
    }
}

#endif
