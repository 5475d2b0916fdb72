#include "runtime/heap/side_table.h"

#include "runtime/heap/heap.h"
#include <barrierbench/bulk.h>
#include <string.h>

bool bb_table_shape_is_valid(struct bb_table_shape shape) {
    return shape.granule_shift >= 2 && shape.granule_shift <= 30 && shape.bits <= 8 &&
           __builtin_popcount(shape.bits) == 1 && shape.clean >> shape.bits == 0;
}

static size_t bytes_for(struct bb_side_table table, const char *from, const char *to) {
    return from < to
               ? (size_t)(bb_side_table_byte(table, to - 1) - bb_side_table_byte(table, from)) + 1
               : 0;
}

bool bb_side_table_create(struct bb_side_table *table, const struct bb_heap *heap,
                          struct bb_table_shape shape) {
    if (!bb_table_shape_is_valid(shape)) {
        return bb_pages_fail(heap->pages, "a side table's granule, bits or clean value is invalid");
    }
    *table = (struct bb_side_table){0, shape};
    void *bytes =
        bb_pages_reserve(heap->pages, bytes_for(*table, heap->base, bb_heap_end(heap)), 1);
    if (!bytes) {
        return false;
    }
    table->biased_base = (uintptr_t)bytes - (uintptr_t)bb_side_table_byte(*table, heap->base);
    for (size_t index = 0; index < heap->region_count; index++) {
        const struct bb_region *region = &heap->regions[index];
        if (region->end > region->bottom) {
            bb_pages_commit(heap->pages, bb_side_table_byte(*table, region->bottom),
                            bytes_for(*table, region->bottom, region->end), region->owner);
        }
    }
    bb_side_table_clean(*table, heap);
    if (heap->layout->table_count < BB_LISTED_TABLE_LIMIT) {
        heap->layout->tables[heap->layout->table_count++] = *table;
    }
    return true;
}

void bb_side_table_clean(struct bb_side_table table, const struct bb_heap *heap) {
    for (size_t index = 0; index < heap->region_count; index++) {
        const struct bb_region *region = &heap->regions[index];
        memset(bb_side_table_byte(table, region->bottom),
               bb_table_byte_of(table.shape, table.shape.clean),
               bytes_for(table, region->bottom, region->end));
    }
}

/* The bytes at the two ends may hold other regions' entries too. */
void bb_side_table_fill(struct bb_side_table table, const struct bb_region *region, uint8_t value) {
    unsigned byte_shift = bb_table_byte_shift(table.shape);
    for (const char *address = region->bottom; address < region->end;) {
        size_t whole_bytes = (size_t)(region->end - address) >> byte_shift;
        if (whole_bytes > 0 &&
            address == bb_side_table_address(table, bb_side_table_byte(table, address))) {
            memset(bb_side_table_byte(table, address), bb_table_byte_of(table.shape, value),
                   whole_bytes);
            address += whole_bytes << byte_shift;
        } else {
            bb_side_table_set(table, address, value);
            address += (size_t)1 << table.shape.granule_shift;
        }
    }
}

static void visit_entries(struct bb_side_table table, uint8_t *byte, const struct bb_sweep *sweep) {
    struct bb_table_shape shape = table.shape;
    uint8_t clean = bb_table_byte_of(shape, shape.clean);
    unsigned changed = __atomic_load_n(byte, __ATOMIC_RELAXED) ^ clean;
    unsigned bits_shift = (unsigned)__builtin_ctz(shape.bits);
    __atomic_store_n(byte, clean, __ATOMIC_RELAXED);
    char *first = bb_side_table_address(table, byte);
    while (changed) {
        size_t entry = (unsigned)__builtin_ctz(changed) >> bits_shift;
        changed &= ~0U << ((entry + 1) << bits_shift);
        sweep->visit(sweep->state, first + (entry << shape.granule_shift));
    }
}

bool bb_side_table_sweep(struct bb_side_table table, const struct bb_heap *heap,
                         struct bb_sweep *sweep, size_t byte_limit) {
    uint8_t clean = bb_table_byte_of(table.shape, table.shape.clean);
    /* A coarse entry, such as a bundle's, may describe addresses beyond the heap. */
    char *to = sweep->to < bb_heap_end(heap) ? sweep->to : bb_heap_end(heap);
    sweep->from = sweep->from > heap->base ? sweep->from : heap->base;
    while (sweep->from < to) {
        const struct bb_region *region = bb_heap_region(heap, sweep->from);
        uint8_t *byte = bb_side_table_byte(table, sweep->from);
        uint8_t *end = byte + bytes_for(table, sweep->from, region->end < to ? region->end : to);
        while ((byte = bb_find_other_byte(byte, end, clean, heap->vector)) < end) {
            visit_entries(table, byte++, sweep);
            if (--byte_limit == 0) {
                sweep->from = bb_side_table_address(table, byte);
                return false;
            }
        }
        sweep->from = region->bottom + ((size_t)1 << heap->region_shift);
    }
    return true;
}
