/* The young objects of one collection on a sliding view: those allocated since the last one.
 *
 * Levanoni and Petrank count every young object's slots, and each one that keeps a count becomes a
 * candidate for cycle collection. An age-oriented collector (Paz, Petrank and Blackburn 2005)
 * counts only those that a root or a counted slot leads to. The rest, cycles and all, are swept
 * unread. */
#ifndef BB_BARRIERS_RC_YOUNG_OBJECTS_H
#define BB_BARRIERS_RC_YOUNG_OBJECTS_H

#include "barriers/rc/deferred_logs.h"

/* The mutators' own buffers, so that taking them copies nothing. */
struct bb_young_objects {
    const struct bb_deferred_logs *logs;
    struct bb_buffer **buffers;
    size_t buffer_count;
    size_t cursor;
};

bool bb_young_objects_init(struct bb_young_objects *young, const struct bb_deferred_logs *logs);

/* Takes the completed buffers of the first log, until bb_young_objects_release. */
void bb_young_objects_take(struct bb_young_objects *young);
void bb_young_objects_release(struct bb_young_objects *young);

/* Each of these does one buffer at a call, and returns true when there is none left. */
bool bb_young_objects_visit(struct bb_young_objects *young, bb_consume_entries *visit,
                            void *context);
/* Frees the unreached ones. It comes after the last increment, and before the first decrement. */
bool bb_young_objects_sweep(struct bb_young_objects *young);

/* The trace needs no mark: any older object that has no count is in the zero-count table. */
BB_INLINE bool bb_is_unreached(const struct bb_object *object) {
    return object->count == 0 && !(object->flags & (BB_OBJECT_IN_ZERO_TABLE | BB_OBJECT_PROTECTED));
}

#endif
