/* Filtering SATB buffers and marking what is left, against a bitmap twice as large as the
 * last-level cache. One operation is an entry. Neither step touches an object, so the heap is only
 * a range of addresses.
 */
#include "harness/bulk/bulk.h"
#include "harness/machine/memory_facts.h"
#include "runtime/gc/marker.h"
#include "support/memory.h"
#include "support/random.h"

#include <barrierbench/shift_sites.h>

enum {
    USUAL_LAST_LEVEL_BYTES = 32 << 20, /* where the system does not say */
    BITMAP_SHIFT = BB_OBJECT_GRANULE_SHIFT + 3,
    REGIONS = 2048, /* G1 sizes its regions for about this many */
    OBJECT_BYTES = 32,
    BUFFER_ENTRIES = 1024,
    EPOCH_BUFFERS = 8,
    EPOCH_ENTRIES = EPOCH_BUFFERS * BUFFER_ENTRIES
};

static char *const heap_base = (char *)(1 << 30);

struct backlog {
    struct bb_marking marker;
    void *entries[EPOCH_ENTRIES];
    struct bb_object *grey[EPOCH_ENTRIES];
    size_t cursor;
};

struct draining {
    struct backlog sides[BB_SIDES];
    const struct bb_bulk_case *item;
    struct bb_random random;
    char *tops[REGIONS];
    size_t heap_bytes;
    _Alignas(BB_SEPARATE_BYTES) uint8_t bitmap[];
};

/* Takes back the epoch's marks, so that the marked share stays as it was, and logs new objects. */
static void refill(void *state, enum bb_side side) {
    struct draining *draining = state;
    struct backlog *backlog = &draining->sides[side];
    struct bb_side_table marks = bb_snapshot_marks(&backlog->marker.snapshot);
    for (size_t index = 0; index < backlog->marker.grey.count; index++) {
        *bb_side_table_byte(marks, backlog->grey[index]) = draining->item->marks;
    }
    backlog->marker.grey.count = 0;
    backlog->cursor = 0;
    for (size_t index = 0; index < EPOCH_ENTRIES; index++) {
        backlog->entries[index] =
            heap_base +
            bb_random_below(&draining->random, draining->heap_bytes / OBJECT_BYTES) * OBJECT_BYTES;
    }
}

static void *open_draining(const void *spec, const struct bb_topology *topology,
                           struct bb_draw draw, struct bb_pace *pace, struct bb_text *obstacle) {
    size_t bitmap_bytes =
        2 * (topology->last_level_bytes ? topology->last_level_bytes : USUAL_LAST_LEVEL_BYTES);
    struct draining *draining =
        bitmap_bytes < bb_available_memory_bytes() / 2
            ? aligned_alloc(BB_SEPARATE_BYTES, sizeof *draining + bitmap_bytes)
            : NULL;
    if (!draining) {
        *obstacle = bb_format("there is no memory for a bitmap of twice the last-level cache");
        return NULL;
    }
    memset(draining, 0, sizeof *draining);
    draining->heap_bytes = bitmap_bytes << BITMAP_SHIFT;
    unsigned region_shift = BB_DEFAULT_REGION_SHIFT;
    while (draining->heap_bytes > (size_t)REGIONS << region_shift) {
        region_shift++;
    }
    draining->item = spec;
    draining->random = bb_random_for(draw.seed, 0);
    memset(draining->bitmap, draining->item->marks, bitmap_bytes);
    for (size_t region = 0; region < REGIONS; region++) {
        draining->tops[region] = heap_base + ((region + 1) << region_shift);
    }
    for (enum bb_side side = 0; side < BB_SIDES; side++) {
        struct bb_marking *marker = &draining->sides[side].marker;
        marker->snapshot = (struct bb_snapshot){(uintptr_t)draining->bitmap -
                                                    ((uintptr_t)heap_base >> BITMAP_SHIFT),
                                                draining->tops, heap_base, region_shift};
        marker->snapshot_end = heap_base + draining->heap_bytes;
        marker->prefetches = side == BB_BARRIER;
        marker->grey.objects = draining->sides[side].grey;
        refill(draining, side);
    }
    *pace = (struct bb_pace){.slice_operations = BUFFER_ENTRIES,
                             .slices_per_epoch = EPOCH_BUFFERS,
                             .pass_operations = EPOCH_ENTRIES};
    return draining;
}

static size_t run_draining(void *state, enum bb_side side, unsigned thread, size_t operations) {
    (void)thread;
    struct backlog *backlog = &((struct draining *)state)->sides[side];
    size_t done = 0;
    for (; done < operations && backlog->cursor < EPOCH_ENTRIES; done += BUFFER_ENTRIES) {
        void **buffer = backlog->entries + backlog->cursor;
        size_t first =
            (side == BB_BARRIER ? bb_marker_filter_by_vectors : bb_marker_filter_two_fingered)(
                &backlog->marker, buffer, 0, BUFFER_ENTRIES);
        bb_marker_shade(&backlog->marker, buffer + first, BUFFER_ENTRIES - first);
        backlog->cursor += BUFFER_ENTRIES;
    }
    return done;
}

static bool end_epoch(void *state, enum bb_side side) {
    refill(state, side);
    return false;
}

const struct bb_subject bb_draining_subject = {
    .open = open_draining, .run = run_draining, .close = free, .end_epoch = end_epoch};
