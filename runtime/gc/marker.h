/* The marker's insides: a mark bitmap, each region's top at mark start, and the grey objects.
 * Objects at or above that top were allocated during the marking, and live without a mark. */
#ifndef BB_RUNTIME_GC_MARKER_H
#define BB_RUNTIME_GC_MARKER_H

#include <barrierbench/marker.h>
#include <pthread.h>

/* All that a filter reads. Loops work on a copy, which stays in registers. */
struct bb_snapshot {
    uintptr_t marks_base;     /* biased */
    char **top_at_mark_start; /* by region */
    const char *heap_base;
    unsigned region_shift;
};

BB_INLINE struct bb_side_table bb_snapshot_marks(const struct bb_snapshot *snapshot) {
    return (struct bb_side_table){snapshot->marks_base, {BB_OBJECT_GRANULE_SHIFT, 1, 0}};
}

/* Every struct bb_marker is the first member of one of these. */
struct bb_marking {
    struct bb_marker marker;
    struct bb_snapshot snapshot;
    const char *snapshot_end; /* no object from here on needs a mark */
    bool prefetches;          /* the marks of a buffer's later entries */
    char **root_limit;        /* by region: the objects below it are roots */
    bool young_are_roots;
    bool may_go_on;   /* this pause is thorough only for the young generation's sake */
    bool incremental; /* objects that are allocated during a marking need marks too */
    /* For `verify`, which has to see each marking's marks before the next one wipes them. */
    void (*before_start)(void *observer);
    void *observer;
    /* The rest changes during a marking, and mutators' filters read the above. */
    _Alignas(BB_SEPARATE_BYTES) struct bb_object_list grey;
    size_t root_region;
    size_t root_regions_left;    /* the search goes round from the last region to the first */
    struct bb_object *next_root; /* null: none is left */
    _Alignas(BB_SEPARATE_BYTES) pthread_mutex_t inbox_lock;
    struct bb_object_list inbox; /* shaded by mutators */
};

BB_INLINE struct bb_marking *bb_marking_of(struct bb_marker *marker) {
    return (struct bb_marking *)marker;
}

/* For the nursery, once it has copied its survivors. */
void bb_marking_follow_promotion(struct bb_marking *marking, struct bb_object_list copies);

#endif
