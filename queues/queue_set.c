#include "queues/queue_set.h"

#include <err.h>
#include <stdlib.h>

/* Readers that the set keeps for itself: the shared queue's and the consumer's. */
enum {
    OWN_READERS = 2
};

static struct bb_buffer *buffer_of(void **entries) {
    return (struct bb_buffer *)((char *)entries - offsetof(struct bb_buffer, entries));
}

const struct bb_queue_set_options *bb_queue_set_options_of(const struct bb_queue_set *set) {
    return &set->options;
}

size_t bb_queue_set_buffer_bytes(const struct bb_queue_set_options *options) {
    return bb_round_up(sizeof(struct bb_buffer) + options->buffer_entries * sizeof(void *),
                       BB_SEPARATE_BYTES);
}

size_t bb_queue_set_bytes(const struct bb_queue_set_options *options) {
    return sizeof(struct bb_queue_set) +
           (options->queue_limit + OWN_READERS) * sizeof(struct bb_reader) +
           options->buffer_count * bb_queue_set_buffer_bytes(options);
}

size_t bb_queue_set_buffers_for(size_t entries, size_t buffer_entries, size_t queue_count) {
    /* Each queue can hold one partial buffer and have flushed another, and both pending lists
     * can be holding released buffers back. */
    return bb_divide_up(entries, buffer_entries) + 2 * (queue_count + 1) +
           2 * (BB_PENDING_BUFFER_LIMIT + queue_count + 1);
}

struct bb_queue_set *bb_queue_set_create(void *storage,
                                         const struct bb_queue_set_options *options) {
    struct bb_queue_set *set = storage;
    set->options = *options;
    set->active = options->starts_active;
    pthread_mutex_init(&set->members_lock, NULL);
    pthread_mutex_init(&set->shared_lock, NULL);

    struct bb_reader *readers = (struct bb_reader *)(set + 1);
    size_t reader_count = options->queue_limit + OWN_READERS;
    bb_grace_period_init(&set->lists.grace, readers, reader_count);

    char *buffers = (char *)(readers + reader_count);
    struct bb_buffer *free = NULL;
    for (size_t index = options->buffer_count; index-- > 0;) {
        struct bb_buffer *buffer =
            (struct bb_buffer *)(buffers + index * bb_queue_set_buffer_bytes(options));
        buffer->next = free;
        free = buffer;
    }
    set->lists.process_threshold = options->process_threshold;
    options->design->init(&set->lists, free);

    set->consumer = bb_reader_claim(&set->lists.grace, &set->own_tally);
    bb_queue_attach(&set->shared_queue, set, &set->own_tally);
    return set;
}

static size_t first_entry(const struct bb_queue *queue) {
    return queue->index_bytes / sizeof(void *);
}

static size_t entry_count(const struct bb_queue *queue) {
    return queue->entries ? queue->set->options.buffer_entries - first_entry(queue) : 0;
}

static void empty(struct bb_queue *queue) {
    queue->index_bytes = queue->entries ? queue->set->options.buffer_entries * sizeof(void *) : 0;
}

static void filter(struct bb_queue *queue) {
    const struct bb_queue_set_options *options = &queue->set->options;
    if (options->filter) {
        queue->index_bytes =
            sizeof(void *) * options->filter(options->context, queue->entries, first_entry(queue),
                                             options->buffer_entries);
    }
}

static void publish(struct bb_queue *queue) {
    struct bb_buffer *buffer = buffer_of(queue->entries);
    buffer->first = first_entry(queue);
    queue->set->options.design->publish(&queue->set->lists, queue->reader, buffer);
}

static void assist(struct bb_queue *queue, void **entries, size_t count) {
    const struct bb_queue_set_options *options = &queue->set->options;
    if (!options->assist) {
        errx(EXIT_FAILURE, "a queue set ran out of its %zu buffers", options->buffer_count);
    }
    bb_tally_exit(queue->reader->tally, "buffer-assisted");
    options->assist(options->context, entries, count, queue->reader->tally);
}

/* Leaves room for one entry, unless the queue has no buffer and none is free. */
static void make_room(struct bb_queue *queue) {
    const struct bb_queue_set_options *options = &queue->set->options;
    if (queue->entries && options->filter) {
        filter(queue);
        if (!options->design->is_too_full(entry_count(queue), options->buffer_entries,
                                          options->enqueue_threshold_percent)) {
            bb_tally_exit(queue->reader->tally, "buffer-filtered");
            return;
        }
    }
    struct bb_buffer *fresh = options->design->allocate(&queue->set->lists, queue->reader);
    if (queue->entries && fresh) {
        bb_tally_exit(queue->reader->tally, "buffer-handed-over");
        publish(queue);
    } else if (queue->entries) {
        assist(queue, queue->entries + first_entry(queue), entry_count(queue));
    }
    if (fresh) {
        queue->entries = fresh->entries;
    }
    empty(queue);
}

void bb_queue_push_slow(struct bb_queue *queue, void *entry) {
    bb_tally_event(queue->reader->tally, BB_SLOW_PATHS, 1);
    make_room(queue);
    if (!bb_queue_try_push(queue, entry)) {
        assist(queue, &entry, 1);
    }
}

void bb_queue_flush(struct bb_queue *queue) {
    if (!queue->entries) {
        return;
    }
    filter(queue);
    if (entry_count(queue) > 0) {
        publish(queue);
    } else {
        queue->set->options.design->release(&queue->set->lists, queue->reader,
                                            buffer_of(queue->entries));
    }
    queue->entries = NULL;
    empty(queue);
}

void bb_queue_attach(struct bb_queue *queue, struct bb_queue_set *set, struct bb_tally *tally) {
    *queue = (struct bb_queue){.set = set, .reader = bb_reader_claim(&set->lists.grace, tally)};
    pthread_mutex_lock(&set->members_lock);
    queue->active = set->active;
    queue->next_in_set = set->members;
    set->members = queue;
    pthread_mutex_unlock(&set->members_lock);
}

void bb_queue_detach(struct bb_queue *queue) {
    struct bb_queue_set *set = queue->set;
    bb_queue_flush(queue);
    pthread_mutex_lock(&set->members_lock);
    struct bb_queue **link = &set->members;
    while (*link != queue) {
        link = &(*link)->next_in_set;
    }
    *link = queue->next_in_set;
    pthread_mutex_unlock(&set->members_lock);
    bb_reader_return(queue->reader);
}

void bb_queue_set_push_shared(struct bb_queue_set *set, void *entry) {
    pthread_mutex_lock(&set->shared_lock);
    if (set->shared_queue.active) {
        bb_queue_push(&set->shared_queue, entry);
    }
    pthread_mutex_unlock(&set->shared_lock);
}

bool bb_queue_set_wants_draining(const struct bb_queue_set *set) {
    return set->options.design->wants_draining(&set->lists);
}

struct bb_buffer *bb_queue_set_take(struct bb_queue_set *set) {
    return set->options.design->take(&set->lists, set->consumer);
}

void bb_queue_set_release(struct bb_queue_set *set, struct bb_buffer *buffer) {
    set->options.design->release(&set->lists, set->consumer, buffer);
}

bool bb_queue_set_consume_one(struct bb_queue_set *set, bb_consume_entries *consume,
                              void *context) {
    struct bb_buffer *buffer = bb_queue_set_take(set);
    if (!buffer) {
        return false;
    }
    consume(context, buffer->entries + buffer->first, set->options.buffer_entries - buffer->first);
    bb_queue_set_release(set, buffer);
    return true;
}

void bb_queue_set_consume_all(struct bb_queue_set *set, bb_consume_entries *consume,
                              void *context) {
    while (bb_queue_set_consume_one(set, consume, context)) {
    }
    for (struct bb_queue *queue = set->members; queue; queue = queue->next_in_set) {
        if (entry_count(queue) > 0) {
            consume(context, queue->entries + first_entry(queue), entry_count(queue));
            empty(queue);
        }
    }
}

void bb_queue_set_flush_all(struct bb_queue_set *set) {
    for (struct bb_queue *queue = set->members; queue; queue = queue->next_in_set) {
        bb_queue_flush(queue);
    }
}

void bb_queue_set_activate(struct bb_queue_set *set, bool active) {
    set->active = active;
    for (struct bb_queue *queue = set->members; queue; queue = queue->next_in_set) {
        queue->active = active;
        if (!active) {
            empty(queue);
        }
    }
}

static void discard(void *context, void **entries, size_t count) {
    (void)context;
    (void)entries;
    (void)count;
}

void bb_queue_set_abandon(struct bb_queue_set *set) {
    bb_queue_set_consume_all(set, discard, NULL);
}
