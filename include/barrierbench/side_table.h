/* Metadata beside the heap, one entry for each granule of it: card tables, bundles, bitmaps. */
#ifndef BB_SIDE_TABLE_H
#define BB_SIDE_TABLE_H

#include <barrierbench/heap.h>

struct bb_table_shape {
    uint8_t granule_shift; /* an entry describes 2^granule_shift heap bytes; from 2 to 30 */
    uint8_t bits;          /* of an entry: 1, 2, 4 or 8. A byte's lowest bits come first. */
    uint8_t clean;         /* what an entry holds at the start, and after a sweep */
};

struct bb_side_table {
    /* An address's byte is at biased_base + (address >> bb_table_byte_shift(shape)). */
    uintptr_t biased_base;
    struct bb_table_shape shape;
};

/* Log 2 of the heap bytes that one byte of the table describes. */
BB_INLINE unsigned bb_table_byte_shift(struct bb_table_shape shape) {
    return shape.granule_shift + 3 - (unsigned)__builtin_ctz(shape.bits);
}

BB_INLINE uint8_t *bb_side_table_byte(struct bb_side_table table, const void *address) {
    return (uint8_t *)(table.biased_base +
                       ((uintptr_t)address >> bb_table_byte_shift(table.shape)));
}

/* The first heap address that a byte describes. */
BB_INLINE char *bb_side_table_address(struct bb_side_table table, const uint8_t *byte) {
    return (char *)(((uintptr_t)byte - table.biased_base) << bb_table_byte_shift(table.shape));
}

/* The bits of its byte that an address's entry takes up. */
BB_INLINE uint8_t bb_side_table_mask(struct bb_side_table table, const void *address) {
    unsigned lowest = ((uintptr_t)address >> table.shape.granule_shift) * table.shape.bits % 8;
    return (uint8_t)(((1U << table.shape.bits) - 1) << lowest);
}

/* A byte whose entries all hold `value`. */
BB_INLINE uint8_t bb_table_byte_of(struct bb_table_shape shape, uint8_t value) {
    return (uint8_t)(value * (UINT8_MAX / ((1U << shape.bits) - 1)));
}

/* Any thread may call the next three. They are relaxed atomics, so they order nothing. */

BB_INLINE bool bb_side_table_is(struct bb_side_table table, const void *address, uint8_t value) {
    uint8_t byte = __atomic_load_n(bb_side_table_byte(table, address), __ATOMIC_RELAXED);
    return !((byte ^ bb_table_byte_of(table.shape, value)) & bb_side_table_mask(table, address));
}

/* A plain store if an entry is a byte. Otherwise a read-modify-write, since it has neighbours. */
BB_INLINE void bb_side_table_set(struct bb_side_table table, const void *address, uint8_t value) {
    uint8_t *byte = bb_side_table_byte(table, address);
    uint8_t mask = bb_side_table_mask(table, address);
    uint8_t bits = bb_table_byte_of(table.shape, value) & mask;
    if (table.shape.bits == 8) {
        __atomic_store_n(byte, value, __ATOMIC_RELAXED);
    } else if (table.shape.bits == 1 && value) {
        __atomic_fetch_or(byte, mask, __ATOMIC_RELAXED);
    } else {
        uint8_t seen = __atomic_load_n(byte, __ATOMIC_RELAXED);
        while (!__atomic_compare_exchange_n(byte, &seen, (seen & ~mask) | bits, true,
                                            __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
        }
    }
}

/* Sets a one-bit entry. True for the one thread that changed it. */
BB_INLINE bool bb_side_table_claim(struct bb_side_table table, const void *address) {
    uint8_t mask = bb_side_table_mask(table, address);
    return !(__atomic_fetch_or(bb_side_table_byte(table, address), mask, __ATOMIC_RELAXED) & mask);
}

/* For a collector half's `create`. A table that the fast paths use is easier declared: see
 * bb_fast_paths.tables. */
bool bb_side_table_create(struct bb_side_table *table, const struct bb_heap *heap,
                          struct bb_table_shape shape);

/* Sets the entries of a region's objects, while no other thread uses them. */
void bb_side_table_fill(struct bb_side_table table, const struct bb_region *region, uint8_t value);

/* Given the first heap address that an entry describes. */
typedef void bb_entry_visitor(void *state, char *address);

struct bb_sweep {
    char *from; /* the range is widened to whole bytes of the table */
    char *to;
    bb_entry_visitor *visit;
    void *state;
};

/* Cleans, and then visits, each entry in the range that is not clean, in address order. It stops
 * after `byte_limit` such bytes of the table, with `from` where to go on. True when it is done.
 * A byte is cleaned by a plain store, so mutators must not be setting entries of less than one. */
bool bb_side_table_sweep(struct bb_side_table table, const struct bb_heap *heap,
                         struct bb_sweep *sweep, size_t byte_limit);

#endif
