#include "runtime/gc/marker.h"

#include "queues/filter.h"

#include <string.h>

/* A smaller bitmap stays in L1 or L2, and prefetching it would only add instructions. */
enum {
    SMALLEST_PREFETCHED_BITMAP_BYTES = 256 << 10
};

static size_t bitmap_bytes(struct bb_side_table marks, const struct bb_heap *heap) {
    size_t bytes = 0;
    for (size_t index = 0; index < heap->region_count; index++) {
        bytes += (size_t)(heap->regions[index].end - heap->regions[index].bottom);
    }
    return bytes >> marks.shift;
}

struct bb_marker *bb_marker_create(struct bb_runtime *runtime, bool young_are_roots) {
    const struct bb_heap *heap = &runtime->heap;
    struct bb_marker *marker =
        bb_runtime_allocate(runtime, sizeof *marker + 2 * heap->region_count * sizeof(char *));
    struct bb_side_table marks;
    if (!marker || !bb_bitmap_init(&marks, heap, BB_OBJECT_ALIGNMENT_SHIFT, 0)) {
        return NULL;
    }
    marker->runtime = runtime;
    marker->young_are_roots = young_are_roots;
    char **tops = (char **)(marker + 1);
    marker->snapshot =
        (struct bb_snapshot){marks.biased_base, tops, heap->base, heap->region_shift};
    marker->prefetches =
        runtime->settings.vector && bitmap_bytes(marks, heap) >= SMALLEST_PREFETCHED_BITMAP_BYTES;
    marker->root_limit = tops + heap->region_count;
    pthread_mutex_init(&marker->inbox_lock, NULL);

    size_t usual_depth = bb_runtime_epoch_operations(runtime);
    if (!bb_object_list_init(&marker->grey, heap, usual_depth) ||
        !bb_object_list_init(&marker->inbox, heap, usual_depth)) {
        return NULL;
    }
    runtime->marker = marker;
    return marker;
}

BB_INLINE bool needs_marking(void *snapshot, void *entry) {
    return bb_snapshot_needs(snapshot, entry);
}

BB_INLINE void prefetch_mark(void *snapshot, void *entry) {
    __builtin_prefetch(bb_side_table_byte(bb_snapshot_marks(snapshot), entry));
}

size_t bb_marker_filter_two_fingered(void *state, void **entries, size_t first, size_t capacity) {
    const struct bb_marker *marker = state;
    struct bb_snapshot snapshot = marker->snapshot;
    return marker->prefetches
               ? bb_filter_two_fingered(entries, first, capacity, needs_marking, prefetch_mark,
                                        &snapshot)
               : bb_filter_two_fingered(entries, first, capacity, needs_marking, NULL, &snapshot);
}

size_t bb_marker_filter_in_order(void *state, void **entries, size_t first, size_t capacity) {
    const struct bb_marker *marker = state;
    struct bb_snapshot snapshot = marker->snapshot;
    return marker->prefetches
               ? bb_filter_in_order(entries, first, capacity, needs_marking, prefetch_mark,
                                    &snapshot)
               : bb_filter_in_order(entries, first, capacity, needs_marking, NULL, &snapshot);
}

BB_INLINE void shade_in(struct bb_marker *marker, const struct bb_snapshot *snapshot,
                        struct bb_object *object) {
    if (object && bb_snapshot_needs(snapshot, object) &&
        bb_bitmap_set(bb_snapshot_marks(snapshot), object)) {
        marker->grey.objects[marker->grey.count++] = object;
    }
}

static void shade(struct bb_marker *marker, struct bb_object *object) {
    shade_in(marker, &marker->snapshot, object);
}

void bb_marker_start(struct bb_marker *marker) {
    const struct bb_runtime *runtime = marker->runtime;
    const struct bb_heap *heap = &runtime->heap;
    bb_side_table_fill(bb_snapshot_marks(&marker->snapshot), heap, 0);
    for (size_t index = 0; index < heap->region_count; index++) {
        const struct bb_region *region = &heap->regions[index];
        bool root_region = marker->young_are_roots && bb_heap_is_young(heap, region->bottom);
        marker->snapshot.top_at_mark_start[index] = root_region ? region->bottom : region->top;
        marker->root_limit[index] = root_region || region->pinned ? region->top : region->bottom;
    }
    marker->marking = true;
    marker->grey.count = 0;
    marker->inbox.count = 0;
    marker->root_region = 0;
    marker->root_cursor = heap->base;
    for (size_t index = 0; index < (size_t)runtime->settings.threads * BB_LOCALS; index++) {
        shade(marker, bb_runtime_local(runtime, index)->object);
    }
}

void bb_marker_shade(void *state, void **objects, size_t count) {
    struct bb_marker *marker = state;
    struct bb_snapshot snapshot = marker->snapshot;
    size_t index = 0;
    for (; marker->prefetches && index + BB_PREFETCH_ENTRIES < count; index++) {
        prefetch_mark(&snapshot, objects[index + BB_PREFETCH_ENTRIES]);
        shade_in(marker, &snapshot, objects[index]);
    }
    for (; index < count; index++) {
        shade_in(marker, &snapshot, objects[index]);
    }
}

void bb_marker_shade_from_mutator(void *state, void **objects, size_t count,
                                  struct bb_tally *tally) {
    struct bb_marker *marker = state;
    size_t marked = 0;
    for (size_t index = 0; index < count; index++) {
        struct bb_object *object = objects[index];
        if (object && bb_snapshot_needs(&marker->snapshot, object)) {
            bb_tally_event(tally, BB_ATOMICS, 1);
            if (bb_bitmap_set(bb_snapshot_marks(&marker->snapshot), object)) {
                objects[marked++] = object;
            }
        }
    }
    if (marked > 0) {
        struct bb_object_list *inbox = &marker->inbox;
        pthread_mutex_lock(&marker->inbox_lock);
        memcpy(inbox->objects + inbox->count, objects, marked * sizeof(void *));
        __atomic_store_n(&inbox->count, inbox->count + marked, __ATOMIC_RELAXED);
        pthread_mutex_unlock(&marker->inbox_lock);
        bb_tally_event(tally, BB_ATOMICS, 2);
    }
}

static void empty_inbox(struct bb_marker *marker) {
    struct bb_object_list *inbox = &marker->inbox;
    /* Looking before locking keeps an idle marker from holding mutators up. */
    if (__atomic_load_n(&inbox->count, __ATOMIC_RELAXED) == 0) {
        return;
    }
    pthread_mutex_lock(&marker->inbox_lock);
    memcpy(marker->grey.objects + marker->grey.count, inbox->objects,
           inbox->count * sizeof(void *));
    marker->grey.count += inbox->count;
    __atomic_store_n(&inbox->count, 0, __ATOMIC_RELAXED);
    pthread_mutex_unlock(&marker->inbox_lock);
}

static size_t scan(struct bb_marker *marker, struct bb_object *object) {
    const struct bb_heap *heap = &marker->runtime->heap;
    size_t slot_count = object->slot_count;
    for (size_t index = 0; index < slot_count; index++) {
        shade(marker, bb_heap_load(heap, bb_slot_at(object, index, heap->format.narrow)));
    }
    if (marker->visit_young && bb_heap_is_young(heap, object)) {
        marker->visit_young(marker->runtime, object);
    }
    return slot_count;
}

static bool has_roots_left(struct bb_marker *marker) {
    const struct bb_heap *heap = &marker->runtime->heap;
    while (marker->root_region < heap->region_count &&
           marker->root_cursor >= marker->root_limit[marker->root_region]) {
        marker->root_region++;
        marker->root_cursor = heap->base + (marker->root_region << heap->region_shift);
    }
    return marker->root_region < heap->region_count;
}

static size_t visit_root(struct bb_marker *marker) {
    struct bb_object *object = (struct bb_object *)marker->root_cursor;
    marker->root_cursor += marker->runtime->heap.regions[marker->root_region].object_bytes;
    if ((char *)object >= marker->snapshot.top_at_mark_start[marker->root_region]) {
        return scan(marker, object);
    }
    shade(marker, object);
    return 1;
}

bool bb_marker_trace(struct bb_marker *marker, size_t budget) {
    empty_inbox(marker);
    size_t scanned = 0;
    while (scanned < budget) {
        if (marker->grey.count > 0) {
            scanned += scan(marker, marker->grey.objects[--marker->grey.count]);
        } else if (has_roots_left(marker)) {
            scanned += visit_root(marker);
        } else {
            break;
        }
    }
    return scanned > 0;
}

bool bb_marker_is_ready_for_remark(struct bb_marker *marker) {
    if (!marker->runtime->settings.concurrent) {
        bb_marker_trace(marker, 2 * bb_runtime_epoch_operations(marker->runtime));
    }
    return marker->grey.count == 0 && !has_roots_left(marker);
}

void bb_marker_finish(struct bb_marker *marker) {
    bb_marker_trace(marker, SIZE_MAX);
    marker->marking = false;
}
