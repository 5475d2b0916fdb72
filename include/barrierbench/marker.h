/* A ready-made marker. A collector half passes it what the barrier logged, and `verify` checks its
 * marks. Under BB_KEEPS_SNAPSHOT, objects that are allocated during a marking live without a mark.
 * Under BB_UPDATES_INCREMENTALLY they need one, and the locals are shaded again at the end. */
#ifndef BB_MARKER_H
#define BB_MARKER_H

#include <barrierbench/collector.h>

struct bb_marker {
    struct bb_runtime *runtime;
    bool marking; /* changes only at a safepoint */
    /* Optional: called for each young object that the marking scans. */
    void (*visit_young)(const struct bb_runtime *, struct bb_object *);
    /* Optional: called for each object before its slots are read, though not by a rescan. */
    void (*before_scan)(const struct bb_runtime *, struct bb_object *);
    uintptr_t marks_base;   /* biased */
    bool scans_young_first; /* of the roots; for bb_marker_scan_young_roots */
};

/* For any thread. An object counts as marked from the moment that it is shaded. */
BB_INLINE bool bb_marker_is_marked(const struct bb_marker *marker, const struct bb_object *object) {
    struct bb_side_table marks = {marker->marks_base, {BB_OBJECT_GRANULE_SHIFT, 1, 0}};
    return !bb_side_table_is(marks, object, 0);
}

/* Also becomes runtime->marker. With `young_are_roots`, as in G1, young objects are scanned but
 * never marked. */
struct bb_marker *bb_marker_create(struct bb_runtime *runtime, bool young_are_roots);

/* At a safepoint: takes the snapshot. The threads' locals are shaded now. Pinned objects are
 * reached bit by bit, as the elements of a large root array would be. */
void bb_marker_start(struct bb_marker *marker);

/* For `start_epoch`: starts a marking, unless one is under way or the user has turned them off. */
BB_INLINE void bb_marker_start_if_due(struct bb_marker *marker) {
    if (marker->runtime->settings.marking && !marker->marking) {
        bb_marker_start(marker);
    }
}

/* The next five take a struct bb_marker, so that a queue set can call them. */

/* Each marks grey those objects that need it, and ignores null. The first is for the collector; the
 * second is for any thread, and overwrites `objects`. */
void bb_marker_shade(void *marker, void **objects, size_t count);
void bb_marker_shade_from_mutator(void *marker, void **objects, size_t count,
                                  struct bb_tally *tally);

/* Each is a queue set's filter, which drops the objects that need no marking. The first loses the
 * entries' order, as JDK 17's does; the second keeps it, as JDK 8's does. */
size_t bb_marker_filter_two_fingered(void *marker, void **entries, size_t first, size_t capacity);
size_t bb_marker_filter_in_order(void *marker, void **entries, size_t first, size_t capacity);

/* A faster filter than any production one, only if bb_has_vectors(). It loses the order, and keeps
 * an unmarked old object even if that was promoted during the marking. */
size_t bb_marker_filter_by_vectors(void *marker, void **entries, size_t first, size_t capacity);

/* For the collector: shades what the slots in a range of addresses hold now, if their objects are
 * marked or live without a mark. */
void bb_marker_rescan(struct bb_marker *marker, const void *from, const void *to);

/* Scans about `budget` slots. False if there was nothing to scan. */
bool bb_marker_trace(struct bb_marker *marker, size_t budget);

/* With `scans_young_first`: scans about `budget` slots of young roots. True once none is left. */
bool bb_marker_scan_young_roots(struct bb_marker *marker, size_t budget);

/* A budget for one concurrent step. */
enum {
    BB_MARKING_STEP_SLOTS = 1024
};

/* For `end_epoch`: does a paused collector's share of the tracing, about two slots for each store
 * of an epoch, and says whether the marking is to end now. A large heap takes several epochs. */
bool bb_marker_should_finish(struct bb_marker *marker, bool thorough);

/* At a safepoint, once every log is shaded: traces to the end. */
void bb_marker_finish(struct bb_marker *marker);

#endif
