#include "harness/causes/first_stores.h"

#include "kernels/loops.h"
#include "support/memory.h"

/* Granules run from a small object to a mebibyte, each twice the last. */
enum {
    FINEST_SHIFT = 5,
    GRANULE_SIZES = 16
};

struct bb_store_sorter {
    const struct bb_heap *heap;
    struct bb_stream *stream;
    bool sorts;
    size_t store_bytes;
    size_t stream_stores;
    /* The part of the stream that is out of order, and where each of its stores went. */
    size_t first;
    size_t count;
    uint32_t *places;
    char *stores;
    uint8_t *seen[GRANULE_SIZES]; /* a bit for each granule */
};

struct bb_store_sorter *bb_store_sorter_create(const struct bb_heap *heap, struct bb_stream *stream,
                                               size_t epoch_operations, bool sorts) {
    struct bb_store_sorter *sorter = bb_allocate(1, sizeof *sorter);
    *sorter = (struct bb_store_sorter){heap, stream, sorts,
                                       .store_bytes = 2 * bb_slot_bytes(stream->narrow)};
    sorter->stream_stores = (size_t)(stream->end - stream->begin) / sorter->store_bytes;
    sorter->count = bb_min(epoch_operations, sorter->stream_stores);
    sorter->places = bb_allocate(sorter->count, sizeof *sorter->places);
    sorter->stores = bb_allocate(sorter->count, sorter->store_bytes);
    for (size_t index = 0; index < sorter->count; index++) {
        sorter->places[index] = (uint32_t)index;
    }
    for (size_t size = 0; size < GRANULE_SIZES; size++) {
        sorter->seen[size] = bb_checked(calloc((heap->bytes >> (FINEST_SHIFT + size)) / 8 + 1, 1));
    }
    return sorter;
}

void bb_store_sorter_destroy(struct bb_store_sorter *sorter) {
    if (!sorter) {
        return;
    }
    for (size_t size = 0; size < GRANULE_SIZES; size++) {
        free(sorter->seen[size]);
    }
    free(sorter->stores);
    free(sorter->places);
    free(sorter);
}

static char *in_stream(const struct bb_store_sorter *sorter, size_t index) {
    size_t position = sorter->first + index;
    position -= position < sorter->stream_stores ? 0 : sorter->stream_stores;
    return sorter->stream->begin + position * sorter->store_bytes;
}

static char *set_aside(const struct bb_store_sorter *sorter, size_t index) {
    return sorter->stores + index * sorter->store_bytes;
}

static size_t granule_of(const struct bb_store_sorter *sorter, size_t index) {
    const char *holder = (char *)bb_operand(set_aside(sorter, index), 0, sorter->stream->narrow);
    return (size_t)(holder - sorter->heap->base) >> FINEST_SHIFT;
}

/* For how many sizes of granule an earlier store has been to the same one. */
static uint32_t count_repeats(struct bb_store_sorter *sorter, size_t granule) {
    uint32_t size = 0;
    for (; size < GRANULE_SIZES && !(sorter->seen[size][granule / 8] >> granule % 8 & 1); size++) {
        sorter->seen[size][granule / 8] |= 1U << granule % 8;
        granule /= 2;
    }
    return GRANULE_SIZES - size;
}

/* The stream's own words go back, and not a saved copy, since a barrier may change their tags. */
static void restore(struct bb_store_sorter *sorter) {
    for (size_t index = 0; index < sorter->count; index++) {
        memcpy(set_aside(sorter, index), in_stream(sorter, sorter->places[index]),
               sorter->store_bytes);
    }
    for (size_t index = 0; index < sorter->count; index++) {
        memcpy(in_stream(sorter, index), set_aside(sorter, index), sorter->store_bytes);
    }
}

/* A counting sort. On entry, `places` has each store's number of repeats. */
static void sort_window(struct bb_store_sorter *sorter, size_t first, size_t end) {
    uint32_t starts[GRANULE_SIZES + 2] = {(uint32_t)first};
    for (size_t index = first; index < end; index++) {
        starts[sorter->places[index] + 1]++;
    }
    for (size_t repeats = 1; repeats <= GRANULE_SIZES; repeats++) {
        starts[repeats] += starts[repeats - 1];
    }
    for (size_t index = first; index < end; index++) {
        uint32_t place = starts[sorter->places[index]]++;
        sorter->places[index] = sorter->sorts ? place : (uint32_t)index;
        memcpy(in_stream(sorter, sorter->places[index]), set_aside(sorter, index),
               sorter->store_bytes);
    }
}

void bb_sort_first_stores(struct bb_store_sorter *sorter) {
    restore(sorter);
    sorter->first = (size_t)(sorter->stream->cursor - sorter->stream->begin) / sorter->store_bytes;
    for (size_t index = 0; index < sorter->count; index++) {
        memcpy(set_aside(sorter, index), in_stream(sorter, index), sorter->store_bytes);
        sorter->places[index] = count_repeats(sorter, granule_of(sorter, index));
    }
    for (size_t index = 0; index < sorter->count; index++) {
        size_t granule = granule_of(sorter, index);
        for (size_t size = 0; size < GRANULE_SIZES - sorter->places[index]; size++) {
            sorter->seen[size][(granule >> size) / 8] = 0;
        }
    }
    for (size_t first = 0; first < sorter->count; first += BB_SORTED_WINDOW_STORES) {
        sort_window(sorter, first, bb_min(first + BB_SORTED_WINDOW_STORES, sorter->count));
    }
}
