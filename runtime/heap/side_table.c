#include "runtime/heap/side_table.h"

#include <string.h>

static size_t region_table_bytes(struct bb_side_table table, const struct bb_region *region) {
    return (size_t)(bb_side_table_end(table, region) - bb_side_table_byte(table, region->bottom));
}

bool bb_side_table_init(struct bb_side_table *table, const struct bb_heap *heap, unsigned shift,
                        uint8_t fill) {
    void *bytes = bb_pages_reserve(heap->pages, heap->bytes >> shift, 1);
    if (!bytes) {
        return false;
    }
    *table = (struct bb_side_table){(uintptr_t)bytes - ((uintptr_t)heap->base >> shift), shift};
    for (size_t index = 0; index < heap->region_count; index++) {
        const struct bb_region *region = &heap->regions[index];
        if (region->end > region->bottom) {
            bb_pages_commit(heap->pages, bb_side_table_byte(*table, region->bottom),
                            region_table_bytes(*table, region), region->owner);
        }
    }
    bb_side_table_fill(*table, heap, fill);
    return true;
}

void bb_side_table_fill_region(struct bb_side_table table, const struct bb_region *region,
                               uint8_t fill) {
    memset(bb_side_table_byte(table, region->bottom), fill, region_table_bytes(table, region));
}

void bb_side_table_fill(struct bb_side_table table, const struct bb_heap *heap, uint8_t fill) {
    for (size_t index = 0; index < heap->region_count; index++) {
        bb_side_table_fill_region(table, &heap->regions[index], fill);
    }
}
