/* Where a queue set keeps its free and completed buffers: one interface, two designs. */
#ifndef BB_QUEUES_BUFFER_LISTS_H
#define BB_QUEUES_BUFFER_LISTS_H

#include "queues/grace_period.h"

#include <barrierbench/queue_set.h>
#include <pthread.h>

struct bb_locked_lists {
    pthread_mutex_t free_lock;
    struct bb_buffer *free;
    _Alignas(BB_SEPARATE_BYTES) pthread_mutex_t completed_lock;
    struct bb_buffer *oldest;
    struct bb_buffer *newest;
    size_t completed_count;
    bool wants_draining;
};

struct bb_pending_list {
    struct bb_buffer *head;
    size_t count;
};

struct bb_lock_free_lists {
    _Alignas(BB_SEPARATE_BYTES) struct bb_buffer *completed;
    _Alignas(BB_SEPARATE_BYTES) size_t count_and_flag; /* 2 x completed + "wants draining" */
    _Alignas(BB_SEPARATE_BYTES) struct bb_buffer *free;
    _Alignas(BB_SEPARATE_BYTES) bool transferring;
    unsigned active_pending;
    struct bb_pending_list pending[2];
};

struct bb_buffer_lists {
    size_t process_threshold;
    struct bb_grace_period grace;
    union {
        struct bb_locked_lists locked;
        struct bb_lock_free_lists lock_free;
    };
};

struct bb_queue_design {
    const char *name;
    /* `free` is a chain of unused buffers. */
    void (*init)(struct bb_buffer_lists *, struct bb_buffer *free);
    /* Null when no buffer is free. */
    struct bb_buffer *(*allocate)(struct bb_buffer_lists *, struct bb_reader *);
    void (*release)(struct bb_buffer_lists *, struct bb_reader *, struct bb_buffer *);
    void (*publish)(struct bb_buffer_lists *, struct bb_reader *, struct bb_buffer *);
    /* Null when no buffer is completed. */
    struct bb_buffer *(*take)(struct bb_buffer_lists *, struct bb_reader *);
    bool (*wants_draining)(const struct bb_buffer_lists *);
    /* Whether a filtered buffer is still too full to go on using. */
    bool (*is_too_full)(size_t kept, size_t capacity, unsigned threshold_percent);
};

/* How many released buffers the lock-free design holds back before it waits for a grace period. */
enum {
    BB_PENDING_BUFFER_LIMIT = 10
};

#endif
