/* A snapshot marker: a mark bitmap, each region's top at mark start, and the grey objects.
 * Objects at or above that top were allocated during the marking, and live without a mark. */
#ifndef BB_BARRIERS_SATB_MARKER_H
#define BB_BARRIERS_SATB_MARKER_H

#include "barriers/heap/object_list.h"
#include "barriers/runtime.h"

struct bb_marker {
    struct bb_runtime *runtime;
    struct bb_side_table marks;
    char **top_at_mark_start; /* by region */
    char **root_limit;        /* by region: the objects below it are roots */
    bool young_are_roots;
    bool marking;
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
BB_INLINE bool bb_marker_needs(const struct bb_marker *marker, const struct bb_object *object) {
    size_t region = bb_heap_region_index(&marker->runtime->heap, object);
    return (const char *)object < marker->top_at_mark_start[region] &&
           !bb_bitmap_test(marker->marks, object);
}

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
