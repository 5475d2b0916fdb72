/* Laying objects out. A workload either claims regions for objects of one shape, or places each
 * object at an address of its choosing. Both happen before the runtime starts. */
#ifndef BB_RUNTIME_HEAP_HEAP_H
#define BB_RUNTIME_HEAP_HEAP_H

#include "support/pages.h"

#include <barrierbench/collector.h>

enum {
    BB_WORD_SHIFT = 3,
    BB_LAYOUT_BLOCK_SHIFT = BB_WORD_SHIFT + 6
};

enum {
    BB_LISTED_TABLE_LIMIT = 16
};

/* Each array has one element for each block of 64 words. */
struct bb_layout {
    uint64_t *starts; /* a bit for each word at which an object begins */
    /* If the block begins among an object's slots, how many words back that object does. */
    uint32_t *words_back;
    size_t next_region[BB_GENERATIONS];
    /* The side tables that have been made for it, as far as there is room. */
    struct bb_side_table tables[BB_LISTED_TABLE_LIMIT];
    size_t table_count;
};

struct bb_shape {
    size_t slot_count;
    uint16_t flags;
    size_t data_words;
};

/* A request for objects of one shape, in regions of their own. */
struct bb_claim {
    enum bb_generation generation; /* in a heap of two generations, the middle one is the old */
    struct bb_shape shape;
    size_t object_count;
    unsigned owner;
    bool pinned; /* the objects are allocated at once; otherwise by bb_heap_allocate */
};

/* The answer: runs of adjacent objects. A run fills a region, or is one object that needs several.
 */
struct bb_block {
    char *first;
    size_t object_count;
    size_t object_bytes;
    size_t objects_per_run;
    size_t run_bytes;
};

/* Reserves `generation_bytes` for each generation. On failure, heap->pages says why. */
bool bb_heap_init(struct bb_heap *heap, const struct bb_settings *settings,
                  size_t generation_bytes);

/* Where a generation's regions begin. */
char *bb_heap_generation_base(const struct bb_heap *heap, enum bb_generation generation);

bool bb_heap_claim(struct bb_heap *heap, struct bb_claim claim, struct bb_block *block);

/* What lies before the header of an object with so many slots, and after it. Narrow slots are
 * packed here, as they are not in a claim. */
size_t bb_heap_prefix_bytes(size_t slot_count);
size_t bb_heap_placed_bytes(const struct bb_heap *heap, struct bb_shape shape);

/* Makes a pinned object at an address that is a multiple of 8, above all others in its region.
 * Returns null, and heap->pages says why, if there is no room there. The caller commits its
 * pages first, if their placement matters. */
struct bb_object *bb_heap_place(struct bb_heap *heap, char *address, struct bb_shape shape,
                                unsigned owner);

/* The region's next object, or null when it is full. Only its owner may call this. */
struct bb_object *bb_heap_allocate(const struct bb_heap *heap, struct bb_region *region);

/* The object in whose header or slots an address lies. If there is none: an earlier one, or null.
 */
struct bb_object *bb_heap_object_at(const struct bb_heap *heap, const void *address);

/* Given null, the heap's first object. Null after the last. */
BB_INLINE struct bb_object *bb_heap_object_after(const struct bb_heap *heap,
                                                 const struct bb_object *object) {
    return bb_heap_next_object(heap, object ? (const char *)(object + 1) : heap->base,
                               bb_heap_end(heap));
}

/* The same, for pinned objects only. */
struct bb_object *bb_heap_pinned_after(const struct bb_heap *heap, const struct bb_object *object);

BB_INLINE struct bb_object *bb_block_object(const struct bb_block *block, size_t index) {
    return (struct bb_object *)(block->first + index / block->objects_per_run * block->run_bytes +
                                index % block->objects_per_run * block->object_bytes);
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

/* Sets the flag and lists the object, unless it has the flag already. */
BB_INLINE bool bb_object_list_add_once(struct bb_object_list *list, struct bb_object *object,
                                       enum bb_object_flag flag) {
    if (object->flags & flag) {
        return false;
    }
    object->flags |= flag;
    list->objects[list->count++] = object;
    return true;
}

#endif
