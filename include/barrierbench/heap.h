/* The heap, as a collector half sees it: one range of equal regions, oldest generation first.
 *
 * Every object is laid out before the first epoch, and keeps its place and its number of slots. To
 * allocate is to hand out one of them, whose slots are null. So any thread may walk the heap. */
#ifndef BB_HEAP_H
#define BB_HEAP_H

#include <barrierbench/object.h>

enum bb_generation {
    BB_OLD,
    BB_MIDDLE, /* empty, unless the barrier has BB_HAS_THREE_GENERATIONS */
    BB_YOUNG,
    BB_GENERATIONS
};

/* An object that is larger than a region runs on into the next ones. */
struct bb_region {
    char *bottom;
    char *top;      /* the objects that begin below it have been allocated */
    char *end;      /* of the last object; equals `bottom` in an unused region */
    unsigned owner; /* the thread beside which its memory is placed */
    bool pinned;    /* its objects are roots, and never die */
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
    char *middle_base;
    char *young_base;
    size_t bytes;
    unsigned region_shift;
    struct bb_slot_format format;
    bool vector; /* scans of its side tables may use vectors */
    /* A collector half sets this if a null in an old object is tagged, and in a new one is zero. */
    bool has_raw_nulls;
    struct bb_region *regions;
    size_t region_count;
    size_t object_count; /* allocated or not */
    size_t slot_count;
    size_t most_slots_in_object;
    struct bb_layout *layout; /* the runtime's record of where objects begin */
};

BB_INLINE char *bb_heap_end(const struct bb_heap *heap) {
    return heap->base + heap->bytes;
}

BB_INLINE struct bb_region *bb_heap_region(const struct bb_heap *heap, const void *address) {
    return &heap->regions[(size_t)((const char *)address - heap->base) >> heap->region_shift];
}

/* Null counts as old. */
BB_INLINE enum bb_generation bb_heap_generation(const struct bb_heap *heap, const void *address) {
    return (enum bb_generation)(((uintptr_t)address >= (uintptr_t)heap->middle_base) +
                                ((uintptr_t)address >= (uintptr_t)heap->young_base));
}

BB_INLINE bool bb_heap_is_young(const struct bb_heap *heap, const void *address) {
    return (uintptr_t)address >= (uintptr_t)heap->young_base;
}

/* The first object that begins in [from, to), or null. Go on from `object + 1`. */
struct bb_object *bb_heap_next_object(const struct bb_heap *heap, const void *from, const void *to);

/* The collector's load: right for any barrier's slot format. */
BB_INLINE struct bb_object *bb_heap_load(const struct bb_heap *heap, const struct bb_slot *slot) {
    struct bb_slot_format format = heap->format;
    uint64_t bits = bb_slot_load_bits(slot, format.narrow) & (UINT64_MAX >> format.high_tag_bits);
    return bb_decode(bits >> format.low_tag_bits, format.narrow);
}

/* Memory, from heap->pages. It is zeroed, lives as long as the runtime, and is placed beside the
 * thread of the given index. After a failure the result is null, and the case fails. */

void *bb_pages_allocate(struct bb_pages *pages, size_t bytes, unsigned thread_index);

/* The same in two steps, for a large range of which little is used: addresses, then pages. */
void *bb_pages_reserve(struct bb_pages *pages, size_t bytes, size_t alignment_bytes);
void bb_pages_commit(struct bb_pages *pages, void *address, size_t bytes, unsigned thread_index);

/* Gives the reason that the user will see, and returns null for the caller to pass on. */
void *bb_pages_fail(struct bb_pages *pages, const char *error);

/* A collector's work list, with room for every object once. */
struct bb_object_list {
    struct bb_object **objects;
    size_t count;
};

/* Backs only the first `usual_count` entries in advance. */
bool bb_object_list_init(struct bb_object_list *list, const struct bb_heap *heap,
                         size_t usual_count);

#endif
