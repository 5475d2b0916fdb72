#include "runtime/gc/marker.h"

#include "queues/filter.h"
#include "runtime/heap/cells.h"
#include "runtime/heap/side_table.h"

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
    return bytes >> bb_table_byte_shift(marks.shape);
}

struct bb_marker *bb_marker_create(struct bb_runtime *runtime, bool young_are_roots) {
    const struct bb_heap *heap = &runtime->heap;
    struct bb_marking *marking =
        bb_runtime_allocate(runtime, sizeof *marking + 2 * heap->region_count * sizeof(char *));
    struct bb_side_table marks = bb_snapshot_marks(&(struct bb_snapshot){0});
    if (!marking || !bb_side_table_create(&marks, heap, marks.shape)) {
        return NULL;
    }
    marking->marker.runtime = runtime;
    marking->marker.marks_base = marks.biased_base;
    marking->young_are_roots = young_are_roots;
    marking->incremental = runtime->barrier->traits & BB_UPDATES_INCREMENTALLY;
    char **tops = (char **)(marking + 1);
    marking->snapshot =
        (struct bb_snapshot){marks.biased_base, tops, heap->base, heap->region_shift};
    marking->snapshot_end = young_are_roots ? heap->young_base : bb_heap_end(heap);
    marking->prefetches =
        runtime->settings.vector && bitmap_bytes(marks, heap) >= SMALLEST_PREFETCHED_BITMAP_BYTES;
    marking->root_limit = tops + heap->region_count;
    pthread_mutex_init(&marking->inbox_lock, NULL);

    size_t usual_depth = bb_runtime_epoch_operations(runtime);
    if (!bb_object_list_init(&marking->grey, heap, usual_depth) ||
        !bb_object_list_init(&marking->inbox, heap, usual_depth)) {
        return NULL;
    }
    return runtime->marker = &marking->marker;
}

/* Whether the object is in the snapshot and still unmarked. Does not touch the object. */
BB_INLINE bool is_unmarked(const struct bb_snapshot *snapshot, const void *object) {
    size_t region = (size_t)((const char *)object - snapshot->heap_base) >> snapshot->region_shift;
    return (const char *)object < snapshot->top_at_mark_start[region] &&
           bb_side_table_is(bb_snapshot_marks(snapshot), object, 0);
}

BB_INLINE bool needs_marking(void *snapshot, void *entry) {
    return is_unmarked(snapshot, entry);
}

BB_INLINE void prefetch_mark(void *snapshot, void *entry) {
    __builtin_prefetch(bb_side_table_byte(bb_snapshot_marks(snapshot), entry));
}

size_t bb_marker_filter_two_fingered(void *state, void **entries, size_t first, size_t capacity) {
    const struct bb_marking *marking = state;
    struct bb_snapshot snapshot = marking->snapshot;
    return marking->prefetches
               ? bb_filter_two_fingered(entries, first, capacity, needs_marking, prefetch_mark,
                                        &snapshot)
               : bb_filter_two_fingered(entries, first, capacity, needs_marking, NULL, &snapshot);
}

size_t bb_marker_filter_in_order(void *state, void **entries, size_t first, size_t capacity) {
    const struct bb_marking *marking = state;
    struct bb_snapshot snapshot = marking->snapshot;
    return marking->prefetches
               ? bb_filter_in_order(entries, first, capacity, needs_marking, prefetch_mark,
                                    &snapshot)
               : bb_filter_in_order(entries, first, capacity, needs_marking, NULL, &snapshot);
}

BB_INLINE void shade_in(struct bb_marking *marking, const struct bb_snapshot *snapshot,
                        struct bb_object *object) {
    if (object && is_unmarked(snapshot, object) &&
        bb_side_table_claim(bb_snapshot_marks(snapshot), object)) {
        marking->grey.objects[marking->grey.count++] = object;
    }
}

static void shade(struct bb_marking *marking, struct bb_object *object) {
    shade_in(marking, &marking->snapshot, object);
}

static void find_root(struct bb_marking *marking, const void *from) {
    const struct bb_heap *heap = &marking->marker.runtime->heap;
    while (!(marking->next_root =
                 bb_heap_next_object(heap, from, marking->root_limit[marking->root_region])) &&
           --marking->root_regions_left > 0) {
        if (++marking->root_region == heap->region_count) {
            marking->root_region = 0;
        }
        from = heap->regions[marking->root_region].bottom;
    }
}

static void shade_locals(struct bb_marking *marking) {
    const struct bb_runtime *runtime = marking->marker.runtime;
    for (size_t index = 0; index < (size_t)runtime->settings.threads * BB_LOCALS; index++) {
        shade(marking, bb_runtime_local(runtime, index)->object);
    }
}

void bb_marker_start(struct bb_marker *marker) {
    struct bb_marking *marking = bb_marking_of(marker);
    const struct bb_runtime *runtime = marking->marker.runtime;
    const struct bb_heap *heap = &runtime->heap;
    if (marking->before_start) {
        marking->before_start(marking->observer);
    }
    bb_side_table_clean(bb_snapshot_marks(&marking->snapshot), heap);
    for (size_t index = 0; index < heap->region_count; index++) {
        const struct bb_region *region = &heap->regions[index];
        bool root_region = marking->young_are_roots && bb_heap_is_young(heap, region->bottom);
        char *top = marking->incremental ? region->end : region->top;
        marking->snapshot.top_at_mark_start[index] = root_region ? region->bottom : top;
        marking->root_limit[index] = root_region || region->pinned ? region->top : region->bottom;
    }
    marking->marker.marking = true;
    marking->grey.count = 0;
    marking->inbox.count = 0;
    const char *first = marker->scans_young_first ? heap->young_base : heap->base;
    marking->root_region = (size_t)(bb_heap_region(heap, first) - heap->regions);
    marking->root_regions_left = heap->region_count;
    find_root(marking, first);
    shade_locals(marking);
}

void bb_marker_shade(void *state, void **objects, size_t count) {
    struct bb_marking *marking = state;
    struct bb_snapshot snapshot = marking->snapshot;
    size_t index = 0;
    for (; marking->prefetches && index + BB_PREFETCH_ENTRIES < count; index++) {
        prefetch_mark(&snapshot, objects[index + BB_PREFETCH_ENTRIES]);
        shade_in(marking, &snapshot, objects[index]);
    }
    for (; index < count; index++) {
        shade_in(marking, &snapshot, objects[index]);
    }
}

void bb_marker_shade_from_mutator(void *state, void **objects, size_t count,
                                  struct bb_tally *tally) {
    struct bb_marking *marking = state;
    size_t marked = 0;
    for (size_t index = 0; index < count; index++) {
        struct bb_object *object = objects[index];
        if (object && is_unmarked(&marking->snapshot, object)) {
            bb_tally_event(tally, BB_ATOMICS, 1);
            if (bb_side_table_claim(bb_snapshot_marks(&marking->snapshot), object)) {
                objects[marked++] = object;
            }
        }
    }
    if (marked > 0) {
        struct bb_object_list *inbox = &marking->inbox;
        pthread_mutex_lock(&marking->inbox_lock);
        memcpy(inbox->objects + inbox->count, objects, marked * sizeof(void *));
        __atomic_store_n(&inbox->count, inbox->count + marked, __ATOMIC_RELAXED);
        pthread_mutex_unlock(&marking->inbox_lock);
        bb_tally_event(tally, BB_ATOMICS, 2);
    }
}

static void empty_inbox(struct bb_marking *marking) {
    struct bb_object_list *inbox = &marking->inbox;
    /* Looking before locking keeps an idle marker from holding mutators up. */
    if (__atomic_load_n(&inbox->count, __ATOMIC_RELAXED) == 0) {
        return;
    }
    pthread_mutex_lock(&marking->inbox_lock);
    memcpy(marking->grey.objects + marking->grey.count, inbox->objects,
           inbox->count * sizeof(void *));
    marking->grey.count += inbox->count;
    __atomic_store_n(&inbox->count, 0, __ATOMIC_RELAXED);
    pthread_mutex_unlock(&marking->inbox_lock);
}

static size_t scan(struct bb_marking *marking, struct bb_object *object) {
    const struct bb_heap *heap = &marking->marker.runtime->heap;
    size_t slot_count = bb_slot_count(object);
    if (marking->marker.before_scan) {
        marking->marker.before_scan(marking->marker.runtime, object);
    }
    for (size_t index = 0; index < slot_count; index++) {
        shade(marking, bb_heap_load(heap, bb_slot_at(object, index, heap->format.narrow)));
    }
    if (marking->marker.visit_young && bb_heap_is_young(heap, object)) {
        marking->marker.visit_young(marking->marker.runtime, object);
    }
    return slot_count;
}

static bool is_live(const struct bb_marking *marking, const struct bb_object *object) {
    const struct bb_heap *heap = &marking->marker.runtime->heap;
    const struct bb_region *region = bb_heap_region(heap, object);
    return (const char *)object < marking->snapshot.top_at_mark_start[region - heap->regions]
               ? bb_marker_is_marked(&marking->marker, object)
               : (const char *)object < region->top;
}

void bb_marker_rescan(struct bb_marker *marker, const void *from, const void *to) {
    struct bb_marking *marking = bb_marking_of(marker);
    const struct bb_heap *heap = &marker->runtime->heap;
    bool narrow = heap->format.narrow;
    struct bb_object *object = bb_heap_object_at(heap, from);
    for (object = object ? object : bb_heap_next_object(heap, from, to); object;
         object = bb_heap_next_object(heap, object + 1, to)) {
        if (!is_live(marking, object)) {
            continue;
        }
        uintptr_t slot = bb_max((uintptr_t)bb_slot_at(object, 0, narrow), (uintptr_t)from);
        uintptr_t end =
            bb_min((uintptr_t)bb_slot_at(object, bb_slot_count(object), narrow), (uintptr_t)to);
        for (; slot < end; slot += bb_slot_bytes(narrow)) {
            shade(marking, bb_heap_load(heap, (struct bb_slot *)slot));
        }
    }
}

/* A marked object may now point to a copy, so every copy is marked. The young cells are about to
 * hold new objects, which must not inherit their marks. */
void bb_marking_follow_promotion(struct bb_marking *marking, struct bb_object_list copies) {
    const struct bb_heap *heap = &marking->marker.runtime->heap;
    struct bb_side_table marks = bb_snapshot_marks(&marking->snapshot);
    if (!marking->incremental || !marking->marker.marking) {
        return;
    }
    empty_inbox(marking);
    size_t kept = 0;
    for (size_t index = 0; index < marking->grey.count; index++) {
        marking->grey.objects[kept] = marking->grey.objects[index];
        kept += !bb_heap_is_young(heap, marking->grey.objects[index]);
    }
    marking->grey.count = kept;
    for (const struct bb_region *region = bb_heap_region(heap, heap->young_base);
         region < heap->regions + heap->region_count; region++) {
        bb_side_table_fill(marks, region, 0);
    }
    for (size_t index = 0; index < copies.count; index++) {
        bb_side_table_set(marks, copies.objects[index], 1);
    }
    for (size_t index = 0; index < copies.count; index++) {
        scan(marking, copies.objects[index]);
    }
}

static size_t visit_root(struct bb_marking *marking) {
    struct bb_object *object = marking->next_root;
    bool needs_no_mark =
        (char *)object >= marking->snapshot.top_at_mark_start[marking->root_region];
    find_root(marking, object + 1);
    if (needs_no_mark) {
        return scan(marking, object);
    }
    shade(marking, object);
    return 1;
}

bool bb_marker_scan_young_roots(struct bb_marker *marker, size_t budget) {
    struct bb_marking *marking = bb_marking_of(marker);
    const struct bb_heap *heap = &marker->runtime->heap;
    for (size_t scanned = 0; scanned < budget && bb_heap_is_young(heap, marking->next_root);) {
        scanned += visit_root(marking);
    }
    return !bb_heap_is_young(heap, marking->next_root);
}

bool bb_marker_trace(struct bb_marker *marker, size_t budget) {
    struct bb_marking *marking = bb_marking_of(marker);
    empty_inbox(marking);
    size_t scanned = 0;
    while (scanned < budget) {
        if (marking->grey.count > 0) {
            scanned += scan(marking, marking->grey.objects[--marking->grey.count]);
        } else if (marking->next_root) {
            scanned += visit_root(marking);
        } else {
            break;
        }
    }
    return scanned > 0;
}

/* Emptying the nursery does no harm to a snapshot's marking: it has no young object grey, and a
 * copy that it comes upon is merely marked. For the others, see bb_marking_follow_promotion. */
bool bb_marker_should_finish(struct bb_marker *marker, bool thorough) {
    const struct bb_runtime *runtime = marker->runtime;
    if (thorough && !bb_marking_of(marker)->may_go_on) {
        return true;
    }
    if (!runtime->settings.concurrent) {
        bb_marker_trace(marker, 2 * bb_runtime_epoch_operations(runtime));
    }
    return bb_marking_of(marker)->grey.count == 0 && !bb_marking_of(marker)->next_root;
}

void bb_marker_finish(struct bb_marker *marker) {
    if (bb_marking_of(marker)->incremental) {
        shade_locals(bb_marking_of(marker));
    }
    bb_marker_trace(marker, SIZE_MAX);
    marker->marking = false;
}
