#include "runtime/heap/heap.h"

bool bb_heap_init(struct bb_heap *heap, struct bb_pages *pages, size_t generation_bytes,
                  unsigned region_shift, struct bb_slot_format format) {
    size_t region_bytes = (size_t)1 << region_shift;
    generation_bytes =
        bb_round_up(generation_bytes, bb_max(region_bytes, bb_pages_page_bytes(pages)));
    *heap = (struct bb_heap){
        .pages = pages,
        .bytes = BB_GENERATIONS * generation_bytes,
        .region_shift = region_shift,
        .format = format,
        .region_count = BB_GENERATIONS * generation_bytes / region_bytes,
        .next_region = {[BB_YOUNG] = generation_bytes / region_bytes},
    };
    heap->base = format.narrow ? bb_pages_reserve_low(pages, heap->bytes, region_bytes)
                               : bb_pages_reserve(pages, heap->bytes, region_bytes);
    heap->regions = bb_pages_allocate(pages, heap->region_count * sizeof *heap->regions, 0);
    if (!heap->base || !heap->regions) {
        return false;
    }
    heap->young_base = heap->base + generation_bytes;
    for (size_t index = 0; index < heap->region_count; index++) {
        char *bottom = heap->base + index * region_bytes;
        heap->regions[index] = (struct bb_region){.bottom = bottom, .top = bottom, .end = bottom};
    }
    return true;
}

bool bb_heap_claim(struct bb_heap *heap, struct bb_claim claim, struct bb_block *block) {
    size_t region_bytes = (size_t)1 << heap->region_shift;
    size_t object_bytes = bb_object_bytes((size_t)claim.shape.slot_count + claim.shape.data_words);
    size_t objects_per_region = region_bytes / object_bytes;
    if (objects_per_region == 0) {
        return bb_pages_fail(heap->pages, "an object is larger than a region");
    }
    /* A huge page has one owner, or it could not be placed for both. */
    size_t regions_per_page = bb_divide_up(bb_pages_page_bytes(heap->pages), region_bytes);
    size_t first = bb_round_up(heap->next_region[claim.generation], regions_per_page);
    size_t end = first + bb_divide_up(claim.object_count, objects_per_region);
    if (end > heap->region_count / BB_GENERATIONS * (claim.generation + 1)) {
        return bb_pages_fail(heap->pages, "the heap has too few regions for this workload");
    }
    heap->next_region[claim.generation] = end;
    *block = (struct bb_block){&heap->regions[first], claim.object_count, objects_per_region};

    size_t objects_left = claim.object_count;
    for (struct bb_region *region = block->regions; objects_left > 0; region++) {
        size_t objects = bb_min(objects_left, objects_per_region);
        objects_left -= objects;
        region->end = region->bottom + objects * object_bytes;
        region->object_bytes = object_bytes;
        region->shape = claim.shape;
        region->owner = claim.owner;
        region->pinned = claim.pinned;
        bb_pages_commit(heap->pages, region->bottom, objects * object_bytes, claim.owner);
        while (claim.pinned && bb_region_allocate(region)) {
        }
    }
    return true;
}

size_t bb_heap_object_capacity(const struct bb_heap *heap) {
    size_t capacity = 0;
    for (size_t index = 0; index < heap->region_count; index++) {
        const struct bb_region *region = &heap->regions[index];
        if (region->end > region->bottom) {
            capacity += (size_t)(region->end - region->bottom) / region->object_bytes;
        }
    }
    return capacity;
}

struct bb_object *bb_region_allocate(struct bb_region *region) {
    if (region->top == region->end) {
        return NULL;
    }
    struct bb_object *object = (struct bb_object *)region->top;
    region->top += region->object_bytes;
    *object =
        (struct bb_object){.owner = (uint16_t)region->owner,
                           .slot_count = region->shape.slot_count,
                           .flags = region->shape.flags | (region->pinned ? BB_OBJECT_PINNED : 0)};
    return object;
}
