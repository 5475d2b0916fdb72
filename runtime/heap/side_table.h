/* Metadata beside the heap: one byte for every 2^shift heap bytes. Card tables and bitmaps. */
#ifndef BB_RUNTIME_HEAP_SIDE_TABLE_H
#define BB_RUNTIME_HEAP_SIDE_TABLE_H

#include "runtime/heap/heap.h"

struct bb_side_table {
    /* Less (heap base >> shift), so that an address's byte is at biased_base + (address >> shift).
     */
    uintptr_t biased_base;
    unsigned shift;
};

/* Backs the bytes of the regions claimed so far, each beside its region, and fills them. */
bool bb_side_table_init(struct bb_side_table *table, const struct bb_heap *heap, unsigned shift,
                        uint8_t fill);

void bb_side_table_fill_region(struct bb_side_table table, const struct bb_region *region,
                               uint8_t fill);
void bb_side_table_fill(struct bb_side_table table, const struct bb_heap *heap, uint8_t fill);

BB_INLINE uint8_t *bb_side_table_byte(struct bb_side_table table, const void *address) {
    return (uint8_t *)(table.biased_base + ((uintptr_t)address >> table.shift));
}

/* One past the last byte that describes the region's objects. */
BB_INLINE uint8_t *bb_side_table_end(struct bb_side_table table, const struct bb_region *region) {
    return bb_side_table_byte(table, region->end + ((size_t)1 << table.shift) - 1);
}

/* The first heap address that a byte describes. */
BB_INLINE char *bb_side_table_address(struct bb_side_table table, const uint8_t *byte) {
    return (char *)(((uintptr_t)byte - table.biased_base) << table.shift);
}

/* A bitmap is a side table whose bytes each describe eight granules. */

BB_INLINE bool bb_bitmap_init(struct bb_side_table *bitmap, const struct bb_heap *heap,
                              unsigned granule_shift, uint8_t fill) {
    return bb_side_table_init(bitmap, heap, granule_shift + 3, fill);
}

BB_INLINE uint8_t bb_bitmap_mask(struct bb_side_table bitmap, const void *address) {
    return (uint8_t)(1U << (((uintptr_t)address >> (bitmap.shift - 3)) & 7));
}

BB_INLINE bool bb_bitmap_test(struct bb_side_table bitmap, const void *address) {
    return __atomic_load_n(bb_side_table_byte(bitmap, address), __ATOMIC_RELAXED) &
           bb_bitmap_mask(bitmap, address);
}

/* True for the one thread that changed the bit. */
BB_INLINE bool bb_bitmap_set(struct bb_side_table bitmap, const void *address) {
    uint8_t mask = bb_bitmap_mask(bitmap, address);
    return !(__atomic_fetch_or(bb_side_table_byte(bitmap, address), mask, __ATOMIC_RELAXED) & mask);
}

#endif
