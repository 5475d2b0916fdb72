#include "queues/buffer_lists.h"

static void lock(pthread_mutex_t *mutex, struct bb_reader *reader) {
    pthread_mutex_lock(mutex);
    bb_tally_event(reader->tally, BB_ATOMICS, 2); /* this one and the unlock */
}

static void init(struct bb_buffer_lists *lists, struct bb_buffer *free) {
    lists->locked = (struct bb_locked_lists){.free = free};
    pthread_mutex_init(&lists->locked.free_lock, NULL);
    pthread_mutex_init(&lists->locked.completed_lock, NULL);
}

static struct bb_buffer *allocate(struct bb_buffer_lists *lists, struct bb_reader *reader) {
    struct bb_locked_lists *locked = &lists->locked;
    lock(&locked->free_lock, reader);
    struct bb_buffer *buffer = locked->free;
    if (buffer) {
        locked->free = buffer->next;
    }
    pthread_mutex_unlock(&locked->free_lock);
    return buffer;
}

static void release(struct bb_buffer_lists *lists, struct bb_reader *reader,
                    struct bb_buffer *buffer) {
    struct bb_locked_lists *locked = &lists->locked;
    lock(&locked->free_lock, reader);
    buffer->next = locked->free;
    locked->free = buffer;
    pthread_mutex_unlock(&locked->free_lock);
}

static void publish(struct bb_buffer_lists *lists, struct bb_reader *reader,
                    struct bb_buffer *buffer) {
    struct bb_locked_lists *locked = &lists->locked;
    buffer->next = NULL;
    lock(&locked->completed_lock, reader);
    *(locked->oldest ? &locked->newest->next : &locked->oldest) = buffer;
    locked->newest = buffer;
    if (++locked->completed_count >= lists->process_threshold) {
        __atomic_store_n(&locked->wants_draining, true, __ATOMIC_RELAXED);
    }
    pthread_mutex_unlock(&locked->completed_lock);
}

static struct bb_buffer *take(struct bb_buffer_lists *lists, struct bb_reader *reader) {
    struct bb_locked_lists *locked = &lists->locked;
    lock(&locked->completed_lock, reader);
    struct bb_buffer *buffer = locked->oldest;
    if (buffer) {
        locked->oldest = buffer->next;
        if (--locked->completed_count == 0) {
            __atomic_store_n(&locked->wants_draining, false, __ATOMIC_RELAXED);
        }
    }
    pthread_mutex_unlock(&locked->completed_lock);
    return buffer;
}

/* Polled without the lock: it is only a hint. */
static bool wants_draining(const struct bb_buffer_lists *lists) {
    return __atomic_load_n(&lists->locked.wants_draining, __ATOMIC_RELAXED);
}

/* 625 or more of 1,024 at 60%. A buffer with no room left goes even at 100%. */
static bool is_too_full(size_t kept, size_t capacity, unsigned threshold_percent) {
    return kept == capacity || 100 * kept / capacity > threshold_percent;
}

const struct bb_queue_design bb_locked_design = {
    .name = "locked",
    .init = init,
    .allocate = allocate,
    .release = release,
    .publish = publish,
    .take = take,
    .wants_draining = wants_draining,
    .is_too_full = is_too_full,
};
