/* Gives a collector half a queue set in the runtime's memory. */
#include "queues/queue_set.h"

#include <barrierbench/collector.h>

static const size_t limit_bytes = (size_t)64 << 20;

struct bb_queue_set *bb_runtime_queue_set(struct bb_runtime *runtime,
                                          struct bb_queue_set_options options, size_t entries) {
    options.queue_limit = runtime->settings.threads;
    /* Twice the threads: each may exit and start again within an epoch. */
    options.buffer_count =
        bb_queue_set_buffers_for(entries, options.buffer_entries, 2 * options.queue_limit);
    size_t limit_buffers = limit_bytes / bb_queue_set_buffer_bytes(&options);
    if (options.buffer_count > limit_buffers) {
        if (!options.assist) {
            return bb_pages_fail(runtime->heap.pages,
                                 "one epoch's logs would pass 64 MiB; use a shorter --epoch");
        }
        options.buffer_count = limit_buffers;
    }
    void *storage = bb_runtime_allocate(runtime, bb_queue_set_bytes(&options));
    return storage ? bb_queue_set_create(storage, &options) : NULL;
}
