/* Every pop runs in a read-side critical section, and a released buffer reaches the free stack
 * only after a grace period. So a pop that still sees its buffer on top knows that the buffer
 * never left. tests/queues/queue_set.pml checks this protocol. */
#include "queues/buffer_lists.h"

static bool compare_and_swap(struct bb_buffer **top, struct bb_buffer **expected,
                             struct bb_buffer *desired, struct bb_reader *reader) {
    bool swapped = __atomic_compare_exchange_n(top, expected, desired, false, __ATOMIC_SEQ_CST,
                                               __ATOMIC_SEQ_CST);
    bb_tally_event(reader->tally, BB_ATOMICS, 1);
    bb_tally_event(reader->tally, BB_CAS_RETRIES, !swapped);
    return swapped;
}

/* Links are atomic because a losing pop reads one while the winner already rewrites it. */
static struct bb_buffer *next_of(struct bb_buffer *buffer) {
    return __atomic_load_n(&buffer->next, __ATOMIC_RELAXED);
}

static void push_chain(struct bb_buffer **top, struct bb_buffer *first, struct bb_buffer *last,
                       struct bb_reader *reader) {
    struct bb_buffer *seen = __atomic_load_n(top, __ATOMIC_RELAXED);
    do {
        __atomic_store_n(&last->next, seen, __ATOMIC_RELAXED);
    } while (!compare_and_swap(top, &seen, first, reader));
}

static struct bb_buffer *pop(struct bb_buffer_lists *lists, struct bb_buffer **top,
                             struct bb_reader *reader) {
    if (!__atomic_load_n(top, __ATOMIC_RELAXED)) {
        return NULL;
    }
    bb_reader_enter(&lists->grace, reader);
    struct bb_buffer *seen = __atomic_load_n(top, __ATOMIC_SEQ_CST);
    while (seen && !compare_and_swap(top, &seen, next_of(seen), reader)) {
    }
    bb_reader_leave(reader);
    return seen;
}

/* Moves the released buffers to the free stack, unless another thread is doing so. */
static void try_transfer(struct bb_buffer_lists *lists, struct bb_reader *reader) {
    struct bb_lock_free_lists *stacks = &lists->lock_free;
    bb_tally_event(reader->tally, BB_ATOMICS, 1);
    if (__atomic_exchange_n(&stacks->transferring, true, __ATOMIC_ACQUIRE)) {
        return;
    }
    unsigned retired = __atomic_load_n(&stacks->active_pending, __ATOMIC_RELAXED);
    __atomic_store_n(&stacks->active_pending, retired ^ 1, __ATOMIC_SEQ_CST);
    /* Outlasts the releases still adding to the retired list, and the pops that saw its buffers. */
    bb_grace_period_wait(&lists->grace, reader);

    struct bb_pending_list *pending = &stacks->pending[retired];
    struct bb_buffer *first = __atomic_load_n(&pending->head, __ATOMIC_RELAXED);
    __atomic_store_n(&pending->head, NULL, __ATOMIC_RELAXED);
    __atomic_store_n(&pending->count, 0, __ATOMIC_RELAXED);
    if (first) {
        struct bb_buffer *last = first;
        while (next_of(last)) {
            last = next_of(last);
        }
        push_chain(&stacks->free, first, last, reader);
    }
    __atomic_store_n(&stacks->transferring, false, __ATOMIC_RELEASE);
}

static void init(struct bb_buffer_lists *lists, struct bb_buffer *free) {
    lists->lock_free = (struct bb_lock_free_lists){.free = free};
}

static struct bb_buffer *allocate(struct bb_buffer_lists *lists, struct bb_reader *reader) {
    return pop(lists, &lists->lock_free.free, reader);
}

static void release(struct bb_buffer_lists *lists, struct bb_reader *reader,
                    struct bb_buffer *buffer) {
    struct bb_lock_free_lists *stacks = &lists->lock_free;
    bb_reader_enter(&lists->grace, reader);
    struct bb_pending_list *pending =
        &stacks->pending[__atomic_load_n(&stacks->active_pending, __ATOMIC_SEQ_CST)];
    struct bb_buffer *previous = __atomic_exchange_n(&pending->head, buffer, __ATOMIC_ACQ_REL);
    __atomic_store_n(&buffer->next, previous, __ATOMIC_RELAXED);
    size_t count = __atomic_add_fetch(&pending->count, 1, __ATOMIC_RELAXED);
    bb_reader_leave(reader);
    bb_tally_event(reader->tally, BB_ATOMICS, 2);
    if (count > BB_PENDING_BUFFER_LIMIT) {
        try_transfer(lists, reader);
    }
}

/* The flag rises above the threshold and falls only at zero. */
static void change_count(struct bb_buffer_lists *lists, struct bb_reader *reader, int change) {
    size_t *word = &lists->lock_free.count_and_flag;
    size_t seen = __atomic_load_n(word, __ATOMIC_RELAXED);
    for (;;) {
        size_t count = seen / 2 + (size_t)change;
        bool flag = count > lists->process_threshold || (count > 0 && seen % 2 == 1);
        bb_tally_event(reader->tally, BB_ATOMICS, 1);
        if (__atomic_compare_exchange_n(word, &seen, 2 * count + flag, false, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED)) {
            return;
        }
        bb_tally_event(reader->tally, BB_CAS_RETRIES, 1);
    }
}

/* The count rises before the push and falls after the pop, so it cannot go below zero. */
static void publish(struct bb_buffer_lists *lists, struct bb_reader *reader,
                    struct bb_buffer *buffer) {
    change_count(lists, reader, 1);
    push_chain(&lists->lock_free.completed, buffer, buffer, reader);
}

static struct bb_buffer *take(struct bb_buffer_lists *lists, struct bb_reader *reader) {
    struct bb_buffer *buffer = pop(lists, &lists->lock_free.completed, reader);
    if (buffer) {
        change_count(lists, reader, -1);
    }
    return buffer;
}

static bool wants_draining(const struct bb_buffer_lists *lists) {
    return __atomic_load_n(&lists->lock_free.count_and_flag, __ATOMIC_RELAXED) % 2 == 1;
}

/* 615 or more of 1,024 at 60%. */
static bool is_too_full(size_t kept, size_t capacity, unsigned threshold_percent) {
    size_t room_wanted = bb_max(capacity - capacity * threshold_percent / 100, 1);
    return capacity - kept < room_wanted;
}

const struct bb_queue_design bb_lock_free_design = {
    .name = "lock-free",
    .init = init,
    .allocate = allocate,
    .release = release,
    .publish = publish,
    .take = take,
    .wants_draining = wants_draining,
    .is_too_full = is_too_full,
};
