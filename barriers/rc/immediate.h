/* The fast paths of every barrier that counts each reference as it is made or dropped. They differ
 * only in the four steps declared first, which the file that includes this defines.
 *
 * A slot must not be loaded while another thread stores to it: the loaded
 * object could be freed before its count rises. */
#ifndef BB_BARRIERS_RC_IMMEDIATE_H
#define BB_BARRIERS_RC_IMMEDIATE_H

#include "barriers/rc/count_word.h"

BB_INLINE void bb_count_up(struct bb_context, struct bb_object *);

/* True if it was the last. */
BB_INLINE bool bb_count_down(struct bb_context, struct bb_object *);

/* Given that the caller holds one reference. False is always a safe answer. */
BB_INLINE bool bb_is_only_reference(struct bb_context, const struct bb_object *);

/* What becomes of an object whose last reference went. */
BB_INLINE void bb_at_zero(struct bb_context, struct bb_object *);

/* True if it was the last. */
BB_INLINE bool bb_drop_count(struct bb_context context, struct bb_object *object) {
    if (bb_may_need_buffering(context, object) && !bb_is_only_reference(context, object)) {
        bb_buffer_candidate(context.thread, object);
    }
    return bb_count_down(context, object);
}

BB_INLINE void bb_counted_release(struct bb_context context, struct bb_local dropped) {
    if (bb_drop_count(context, dropped.object)) {
        bb_at_zero(context, dropped.object);
    }
}

/* The store of a reference that has been counted already. */
BB_INLINE void bb_counted_move(struct bb_context context, struct bb_write write) {
    struct bb_object *old;
    if (context.paths->exchanges_slots) {
        old = (struct bb_object *)bb_exchange(context, write.slot, (uintptr_t)write.value);
    } else {
        old = bb_load(context, write.slot);
        bb_store(context, write);
    }
    if (bb_is_null(context, old)) {
        bb_count_exit(context, "old-null");
    } else if (bb_drop_count(context, old)) {
        bb_count_exit(context, "old-zero");
        bb_at_zero(context, old);
    } else {
        bb_count_exit(context, "old-decremented");
    }
}

BB_INLINE void bb_counted_revive(struct bb_context context, struct bb_local *local,
                                 struct bb_object *object) {
    bb_count_up(context, object);
    local->object = object;
}

/* The increment comes first, so storing the value that a slot already holds cannot free it. */
BB_INLINE void bb_counted_store(struct bb_context context, struct bb_write write) {
    if (!bb_is_null(context, write.value)) {
        bb_count_up(context, write.value);
    }
    bb_counted_move(context, write);
}

BB_INLINE void bb_counted_copy(struct bb_context context, struct bb_copy range) {
    bb_copy_by_stores(context, range, bb_counted_store);
}

BB_INLINE void bb_counted_allocate(struct bb_context context, struct bb_local *local) {
    local->object = bb_take_free_cell(context.thread);
    local->object->count = 1;
}

BB_INLINE void bb_counted_acquire(struct bb_context context, struct bb_local *local,
                                  struct bb_slot *slot) {
    struct bb_object *object = bb_load(context, slot);
    if (!bb_is_null(context, object)) {
        bb_counted_revive(context, local, object);
    }
}

BB_INLINE void bb_counted_duplicate(struct bb_context context, struct bb_local *local,
                                    struct bb_local *from) {
    bb_counted_revive(context, local, from->object);
}

BB_INLINE bool bb_counted_is_unique(struct bb_context context, const struct bb_local *local) {
    return bb_is_only_reference(context, local->object);
}

/* For a struct bb_fast_paths, which must also name `allocate`. */
#define BB_COUNTED_PATHS                                                                           \
    .store = bb_counted_store, .copy = bb_counted_copy, .acquire = bb_counted_acquire,             \
    .duplicate = bb_counted_duplicate, .revive = bb_counted_revive, .release = bb_counted_release, \
    .is_unique = bb_counted_is_unique

/* The same, and a store that is a local's last use hands the local's count to the slot. Every load
 * is still counted. */
#define BB_COUNTED_PATHS_WITH_MOVES \
    BB_COUNTED_PATHS, .move = bb_counted_move, .counts_borrows = true

#endif
