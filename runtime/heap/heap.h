/* One address range of equal regions: the old generation, then the young. A region holds objects
 * of one shape, so a scan finds the object at any address by division. */
#ifndef BB_RUNTIME_HEAP_HEAP_H
#define BB_RUNTIME_HEAP_HEAP_H

#include "barrierbench/object.h"
#include "support/pages.h"

enum bb_generation {
    BB_OLD,
    BB_YOUNG,
    BB_GENERATIONS
};

struct bb_shape {
    uint16_t slot_count;
    uint16_t flags;
    uint16_t data_words;
};

struct bb_region {
    char *bottom;
    char *top; /* objects lie in [bottom, top) */
    char *end; /* and may be allocated up to here; equals bottom in an unused region */
    size_t object_bytes;
    struct bb_shape shape;
    unsigned owner;
    bool pinned; /* its objects are roots, and never die */
};

/* How a slot's bits give an address: drop the low tag bits, scale, and mask off the high ones. */
struct bb_slot_format {
    bool narrow;
    uint8_t low_tag_bits;
    uint8_t high_tag_bits;
};

struct bb_heap {
    struct bb_pages *pages;
    char *base;
    char *young_base;
    size_t bytes;
    unsigned region_shift;
    struct bb_slot_format format;
    /* Set by a collector half whose fresh objects hold untagged nulls, and whose old ones do not.
     */
    bool has_raw_nulls;
    struct bb_region *regions;
    size_t region_count;
    size_t next_region[BB_GENERATIONS];
};

/* A request for objects of one shape, in regions of their own. */
struct bb_claim {
    enum bb_generation generation;
    struct bb_shape shape;
    size_t object_count;
    unsigned owner;
    bool pinned; /* the objects exist at once; otherwise they are room for bb_region_allocate */
};

/* The answer: consecutive regions, each full but the last. */
struct bb_block {
    struct bb_region *regions;
    size_t object_count;
    size_t objects_per_region;
};

/* Reserves `generation_bytes` for each generation. On failure, pages->error says why. */
bool bb_heap_init(struct bb_heap *heap, struct bb_pages *pages, size_t generation_bytes,
                  unsigned region_shift, struct bb_slot_format format);

bool bb_heap_claim(struct bb_heap *heap, struct bb_claim claim, struct bb_block *block);

/* How many objects the claimed regions can hold. */
size_t bb_heap_object_capacity(const struct bb_heap *heap);

/* Null when the region is full. Only its owner may call this. */
struct bb_object *bb_region_allocate(struct bb_region *region);

BB_INLINE struct bb_object *bb_block_object(const struct bb_block *block, size_t index) {
    const struct bb_region *region = &block->regions[index / block->objects_per_region];
    return (struct bb_object *)(region->bottom +
                                index % block->objects_per_region * region->object_bytes);
}

BB_INLINE size_t bb_heap_region_index(const struct bb_heap *heap, const void *address) {
    return (size_t)((const char *)address - heap->base) >> heap->region_shift;
}

BB_INLINE struct bb_region *bb_heap_region(const struct bb_heap *heap, const void *address) {
    return &heap->regions[bb_heap_region_index(heap, address)];
}

/* False for null. */
BB_INLINE bool bb_heap_is_young(const struct bb_heap *heap, const void *address) {
    return (uintptr_t)address >= (uintptr_t)heap->young_base;
}

BB_INLINE struct bb_object *bb_heap_decode(const struct bb_heap *heap, uint64_t bits) {
    bits = (bits & (UINT64_MAX >> heap->format.high_tag_bits)) >> heap->format.low_tag_bits;
    return bb_decode(bits, heap->format.narrow);
}

/* The collector's load: right for any barrier's slot format. */
BB_INLINE struct bb_object *bb_heap_load(const struct bb_heap *heap, const struct bb_slot *slot) {
    return bb_heap_decode(heap, bb_slot_load_bits(slot, heap->format.narrow));
}

/* The collector's store, at a safepoint. The slot keeps its low tag, unless it is a young one
 * that is being cleared for reuse, in a heap with raw nulls. */
BB_INLINE void bb_heap_store(const struct bb_heap *heap, struct bb_slot *slot,
                             struct bb_object *object) {
    struct bb_slot_format format = heap->format;
    if (heap->has_raw_nulls && !object && bb_heap_is_young(heap, slot)) {
        bb_slot_store_bits(slot, 0, format.narrow);
        return;
    }
    uint64_t tag =
        bb_slot_load_bits(slot, format.narrow) & ((UINT64_C(1) << format.low_tag_bits) - 1);
    bb_slot_store_bits(slot, bb_encode(object, format.narrow) << format.low_tag_bits | tag,
                       format.narrow);
}

#endif
