/* A filter of SATB buffers with no branch on an entry. It tests the mark bit and the generation,
 * and not each region's top at mark start, which would take a second load. So it keeps an old
 * object that was promoted during the marking, and the marker drops that later. */
#include "runtime/gc/marker.h"

#include <barrierbench/arch.h>

#include BB_ARCH_FILE(support/arch/vector)

enum {
    LANES = sizeof(bb_vector) / sizeof(void *),
    WORD_BITS = 64,
    WORD_SHIFT = BB_OBJECT_GRANULE_SHIFT + 6, /* of the heap bytes that a word of marks describes */
    PREFETCH_ENTRIES = 64,
    BATCH_VECTORS = 4,
    BATCH_ENTRIES = BATCH_VECTORS * LANES,
};

typedef uint64_t lanes __attribute__((vector_size(sizeof(bb_vector))));
typedef int64_t signed_lanes __attribute__((vector_size(sizeof(bb_vector))));

/* Only into L2, which can have more misses under way than L1. */
BB_INLINE void prefetch_mark(uintptr_t marks_base, const void *object) {
    __builtin_prefetch((const uint64_t *)marks_base + ((uintptr_t)object >> WORD_SHIFT), 0, 2);
}

/* Moves the keepers among the vectors of entries below `end` to just below `top`, and returns the
 * lowest. All the loads come first, so that none waits to learn where a store goes. */
BB_INLINE BB_TARGET_VECTOR void **sift(void **top, void **end, size_t vectors, uintptr_t marks_base,
                                       signed_lanes limits) {
    lanes objects[BATCH_VECTORS];
    lanes dropped[BATCH_VECTORS]; /* in each lane, only the top bit counts */
#pragma GCC unroll 8
    for (size_t index = 0; index < vectors; index++) {
        void **from = end - (index + 1) * LANES;
        objects[index] = (lanes)bb_vector_load(from, sizeof(void *));
        lanes marks = (lanes)bb_vector_gather(marks_base, from, WORD_SHIFT)
                      << (~(objects[index] >> BB_OBJECT_GRANULE_SHIFT) & (WORD_BITS - 1));
        dropped[index] = marks | (lanes)((signed_lanes)objects[index] > limits);
    }
#pragma GCC unroll 8
    for (size_t index = 0; index < vectors; index++) {
        top = bb_vector_push_kept(top, (bb_vector)objects[index], (bb_vector)dropped[index]);
    }
    return top;
}

static BB_TARGET_VECTOR size_t filter(const struct bb_marking *marking, void **entries,
                                      size_t first, size_t capacity) {
    uintptr_t marks_base = marking->snapshot.marks_base;
    const char *limit = marking->snapshot_end;
    signed_lanes limits = (signed_lanes)bb_vector_of_words((uintptr_t)limit - 1);
    void **top = entries + capacity;
    void **next = top;
    if (marking->prefetches) {
        for (size_t ahead = 1; ahead <= bb_min(PREFETCH_ENTRIES, capacity - first); ahead++) {
            prefetch_mark(marks_base, *(next - ahead));
        }
        for (; next - (entries + first) >= PREFETCH_ENTRIES + LANES; next -= LANES) {
#pragma GCC unroll 4
            for (size_t lane = 1; lane <= LANES; lane++) {
                prefetch_mark(marks_base, *(next - PREFETCH_ENTRIES - lane));
            }
            top = sift(top, next, 1, marks_base, limits);
        }
    }
    size_t left = (size_t)(next - entries) - first;
    for (size_t steps = left / BATCH_ENTRIES; steps > 0; steps--) {
        top = sift(top, next, BATCH_VECTORS, marks_base, limits);
        next -= BATCH_ENTRIES;
    }
    for (left %= BATCH_ENTRIES; left > 0; left--) {
        char *object = *--next;
        top[-1] = object;
        top -= object < limit && bb_side_table_is(bb_snapshot_marks(&marking->snapshot), object, 0);
    }
    return (size_t)(top - entries);
}

size_t bb_marker_filter_by_vectors(void *marker, void **entries, size_t first, size_t capacity) {
    return filter(marker, entries, first, capacity);
}
