#include "barriers/rc/young_objects.h"

#include <barrierbench.h>

bool bb_young_objects_init(struct bb_young_objects *young, const struct bb_deferred_logs *logs) {
    young->logs = logs;
    young->buffers = bb_runtime_allocate(logs->reclaimer->runtime,
                                         bb_queue_set_options_of(logs->first)->buffer_count *
                                             sizeof(struct bb_buffer *));
    return young->buffers;
}

void bb_young_objects_take(struct bb_young_objects *young) {
    for (struct bb_buffer *buffer; (buffer = bb_queue_set_take(young->logs->first));) {
        young->buffers[young->buffer_count++] = buffer;
    }
}

void bb_young_objects_release(struct bb_young_objects *young) {
    while (young->buffer_count > 0) {
        bb_queue_set_release(young->logs->first, young->buffers[--young->buffer_count]);
    }
}

bool bb_young_objects_visit(struct bb_young_objects *young, bb_consume_entries *visit,
                            void *context) {
    if (young->cursor == young->buffer_count) {
        young->cursor = 0;
        return true;
    }
    struct bb_buffer *buffer = young->buffers[young->cursor++];
    size_t count = bb_queue_set_options_of(young->logs->first)->buffer_entries - buffer->first;
    young->logs->reclaimer->objects_visited += count;
    visit(context, buffer->entries + buffer->first, count);
    return false;
}

static void free_unreached(void *runtime, void **objects, size_t count) {
    for (size_t index = 0; index < count; index++) {
        if (bb_is_unreached(objects[index])) {
            bb_cells_free(runtime, objects[index]);
        }
    }
}

bool bb_young_objects_sweep(struct bb_young_objects *young) {
    return bb_young_objects_visit(young, free_unreached, young->logs->reclaimer->runtime);
}
