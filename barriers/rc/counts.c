#include "barriers/rc/counts.h"

static void *count_roots(struct bb_runtime *runtime) {
    const struct bb_heap *heap = &runtime->heap;
    for (size_t index = 0; index < heap->region_count; index++) {
        const struct bb_region *region = &heap->regions[index];
        for (char *object = region->bottom; region->pinned && object < region->top;
             object += region->object_bytes) {
            ((struct bb_object *)object)->count = 1;
        }
    }
    return runtime;
}

const struct bb_collector bb_immediate_counts = {.create = count_roots};
