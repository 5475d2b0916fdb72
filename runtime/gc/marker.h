/* A snapshot marker: a mark bitmap, each region's top at mark start, and the grey objects.
 * Objects at or above that top were allocated during the marking, and live without a mark. */
#ifndef BB_RUNTIME_GC_MARKER_H
#define BB_RUNTIME_GC_MARKER_H

#include "runtime/heap/object_list.h"
#include "runtime/runtime.h"

/* All that a filter reads. Loops work on a copy, which stays in registers. */
struct bb_snapshot {
    uintptr_t marks_base;     /* biased */
    char **top_at_mark_start; /* by region */
    const char *heap_base;
    unsigned region_shift;
};

BB_INLINE struct bb_side_table bb_snapshot_marks(const struct bb_snapshot *snapshot) {
    return (struct bb_side_table){snapshot->marks_base, BB_OBJECT_ALIGNMENT_SHIFT + 3};
}

struct bb_marker {
    struct bb_runtime *runtime;
    struct bb_snapshot snapshot;
    bool prefetches;   /* the marks of a buffer's later entries */
    char **root_limit; /* by region: the objects below it are roots */
    bool young_are_roots;
    bool marking;
    /* Optional: called for each young object that the marking scans. */
    void (*visit_young)(const struct bb_runtime *, struct bb_object *);
    /* The rest changes during a marking, and mutators' filters read the above. */
    _Alignas(BB_SEPARATE_BYTES) struct bb_object_list grey;
    size_t root_region;
    char *root_cursor;
    _Alignas(BB_SEPARATE_BYTES) pthread_mutex_t inbox_lock;
    struct bb_object_list inbox; /* shaded by mutators */
};

/* Also becomes runtime->marker. With `young_are_roots`, as in G1, young objects are scanned but
 * never marked. */
struct bb_marker *bb_marker_create(struct bb_runtime *runtime, bool young_are_roots);

/* At a safepoint: takes the snapshot. The threads' locals are shaded now. Pinned objects are
 * reached bit by bit, as the elements of a large root array would be. */
void bb_marker_start(struct bb_marker *marker);

/* Whether the object is in the snapshot and still unmarked. Does not touch the object. */
BB_INLINE bool bb_snapshot_needs(const struct bb_snapshot *snapshot, const void *object) {
    size_t region = (size_t)((const char *)object - snapshot->heap_base) >> snapshot->region_shift;
    return (const char *)object < snapshot->top_at_mark_start[region] &&
           !bb_bitmap_test(bb_snapshot_marks(snapshot), object);
}

/* A queue set's filter, in the two ways of queues/filter.h. `marker` is a struct bb_marker. */
size_t bb_marker_filter_two_fingered(void *marker, void **entries, size_t first, size_t capacity);
size_t bb_marker_filter_in_order(void *marker, void **entries, size_t first, size_t capacity);

/* Marks non-null objects grey. The first is for the collector; the second for any thread, and it
 * overwrites `objects`. `marker` is a struct bb_marker. */
void bb_marker_shade(void *marker, void **objects, size_t count);
void bb_marker_shade_from_mutator(void *marker, void **objects, size_t count,
                                  struct bb_tally *tally);

/* Scans about `budget` slots. False if there was nothing to scan. */
bool bb_marker_trace(struct bb_marker *marker, size_t budget);

/* How many slots one concurrent step scans. */
enum {
    BB_MARKING_STEP_SLOTS = 1024
};

/* A paused collector's share of the tracing, then whether it is time for remark. A large heap is
 * marked over several epochs, at a pace of about two slots for each store. */
bool bb_marker_is_ready_for_remark(struct bb_marker *marker);

/* At a safepoint, once every log is shaded: traces to the end. */
void bb_marker_finish(struct bb_marker *marker);

#endif
