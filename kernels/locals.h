/* What a workload does with local references, through whichever fast paths its barrier has. A
 * barrier that leaves one out gets the plain step, as a tracing collector's mutator would. */
#ifndef BB_KERNELS_LOCALS_H
#define BB_KERNELS_LOCALS_H

#include <barrierbench/counting.h>
#include <barrierbench/marker.h>
#include <barrierbench/steps.h>

BB_INLINE void bb_copy_locals(struct bb_local *to, const struct bb_local *from) {
    /* Written out: an index that varies would keep the locals in memory. */
    _Static_assert(BB_LOCALS == 4, "one line for each");
    to[0] = (struct bb_local){from[0].object, from[0].tag};
    to[1] = (struct bb_local){from[1].object, from[1].tag};
    to[2] = (struct bb_local){from[2].object, from[2].tag};
    to[3] = (struct bb_local){from[3].object, from[3].tag};
}

BB_INLINE void bb_note_decision(struct bb_context context, uintptr_t word) {
    if (context.mode.counting && context.thread->decisions) {
        *context.thread->decisions++ = word;
    }
}

BB_INLINE void bb_allocate_local(struct bb_context context, struct bb_local *local) {
    if (context.paths->allocate) {
        context.paths->allocate(bb_for_hook(context), local);
    } else {
        local->object = bb_take_nursery_cell(context.thread);
    }
    bb_cell_data(local->object)->serial = ++context.thread->last_serial;
    bb_note_decision(context, (uintptr_t)local->object);
}

BB_INLINE void bb_acquire_slot(struct bb_context context, struct bb_local *local,
                               struct bb_slot *slot) {
    if (context.paths->acquire) {
        context.paths->acquire(bb_for_hook(context), local, slot);
    } else {
        local->object = bb_load(context, slot);
    }
}

BB_INLINE void bb_acquire(struct bb_context context, struct bb_local *local,
                          struct bb_object *holder, size_t index) {
    bb_acquire_slot(context, local, bb_slot_at(holder, index, false));
}

BB_INLINE void bb_duplicate(struct bb_context context, struct bb_local *local,
                            struct bb_local *from) {
    if (context.paths->duplicate && from->object) {
        context.paths->duplicate(bb_for_hook(context), local, from);
    } else {
        local->object = from->object;
    }
}

BB_INLINE void bb_store_weak(struct bb_thread *thread, struct bb_object *holder,
                             struct bb_object *target) {
    uintptr_t young_base = thread->constants.young_base;
    if (BB_UNLIKELY((uintptr_t)target >= young_base && (uintptr_t)holder < young_base)) {
        thread->stored_old_to_young_weak = true;
    }
    bb_cell_data(holder)->weak_target = target;
    bb_cell_data(holder)->weak_serial = target ? bb_cell_data(target)->serial : 0;
}

/* The default goes to the marker and not through `store`, which may log only a slot's first change.
 * A marking ends only at a safepoint, so it cannot miss an object that is shaded here. */
BB_INLINE void bb_keep_alive(struct bb_context context, struct bb_object *object) {
    if (context.paths->keep_alive) {
        context.paths->keep_alive(bb_for_hook(context), object);
    } else if (context.mode.keeps_snapshot) {
        struct bb_marker *marker = context.thread->runtime->marker;
        bb_count_exit(context, "default-keep-alive");
        if (BB_UNLIKELY(marker && marker->marking)) {
            void *entry = object;
            bb_count_event(context, BB_SLOW_PATHS, 1);
            bb_marker_shade_from_mutator(marker, &entry, 1, &context.thread->tally);
        }
    }
}

/* Null if the target is dead. No other thread may be dropping the target's last reference. */
BB_INLINE void bb_acquire_weak(struct bb_context context, struct bb_local *local,
                               struct bb_object *holder) {
    struct bb_object *target = bb_weak_target(holder);
    if (context.paths->revive && target) {
        context.paths->revive(bb_for_hook(context), local, target);
    } else {
        local->object = target;
    }
    bb_keep_alive(context, target);
}

BB_INLINE void bb_release(struct bb_context context, struct bb_local *local) {
    struct bb_local dropped = {local->object, local->tag};
    *local = (struct bb_local){0};
    if (context.paths->release && dropped.object) {
        context.paths->release(bb_for_hook(context), dropped);
    }
}

/* `local = from`, where `local` was null and that is the last use of `from`. */
BB_INLINE void bb_transfer(struct bb_local *local, struct bb_local *from) {
    *local = (struct bb_local){from->object, from->tag};
    *from = (struct bb_local){0};
}

/* The same, whatever `local` held. */
BB_INLINE void bb_replace(struct bb_context context, struct bb_local *local,
                          struct bb_local *from) {
    bb_release(context, local);
    bb_transfer(local, from);
}

BB_INLINE struct bb_write bb_field_write(struct bb_object *holder, size_t index,
                                         struct bb_local *value) {
    return (struct bb_write){.object = holder,
                             .slot = bb_slot_at(holder, index, false),
                             .value = value->object,
                             .origin = value};
}

BB_INLINE void bb_store_local(struct bb_context context, struct bb_object *holder, size_t index,
                              struct bb_local *value) {
    context.paths->store(bb_for_hook(context), bb_field_write(holder, index, value));
}

BB_INLINE void bb_store_null(struct bb_context context, struct bb_object *holder, size_t index) {
    struct bb_local null = {0};
    bb_store_local(context, holder, index, &null);
}

/* The next functions mark the pairs of count updates that a compiler can cancel: a move, and a
 * borrow. A borrow ends before the kernel returns, so no collector ever sees one. */

/* A store, then the release of the local that was stored. */
BB_INLINE void bb_store_and_release(struct bb_context context, struct bb_object *holder,
                                    size_t index, struct bb_local *value) {
    if (context.paths->move) {
        context.paths->move(bb_for_hook(context), bb_field_write(holder, index, value));
        *value = (struct bb_local){0};
    } else {
        bb_store_local(context, holder, index, value);
        bb_release(context, value);
    }
}

BB_INLINE bool bb_borrows_uncounted(struct bb_context context) {
    return context.paths->move && !context.paths->counts_borrows;
}

/* To a barrier that has anchors, a borrow is one more anchored local. */
BB_INLINE void bb_hold_uncounted(struct bb_context context, struct bb_local *local,
                                 struct bb_object *object) {
    if (context.paths->anchor) {
        context.paths->anchor(bb_for_hook(context), local, object);
    } else {
        local->object = object;
    }
}

/* An acquire, where the holder lives and the slot keeps its value until the borrow ends. */
BB_INLINE void bb_borrow(struct bb_context context, struct bb_local *local,
                         struct bb_object *holder, size_t index) {
    if (bb_borrows_uncounted(context)) {
        bb_hold_uncounted(context, local, bb_load(context, bb_slot_at(holder, index, false)));
    } else {
        bb_acquire(context, local, holder, index);
    }
}

BB_INLINE void bb_end_borrow(struct bb_context context, struct bb_local *local) {
    if (bb_borrows_uncounted(context)) {
        *local = (struct bb_local){0};
    } else {
        bb_release(context, local);
    }
}

/* Ends a borrow but keeps the value as an ordinary local, which has to be counted after all. */
BB_INLINE void bb_keep_borrowed(struct bb_context context, struct bb_local *local) {
    if (bb_borrows_uncounted(context)) {
        struct bb_local borrowed;
        bb_transfer(&borrowed, local);
        bb_duplicate(context, local, &borrowed);
    }
}

/* The next two give a value to a local that is released, or stored and released, within the scope
 * of an anchor: a reference that leads to the value through slots that no longer change. The anchor
 * is only read meanwhile. Unlike a borrow, such a local may stand wherever an ordinary one does. */

BB_INLINE void bb_acquire_anchored(struct bb_context context, struct bb_local *local,
                                   struct bb_object *holder, size_t index) {
    if (context.paths->anchor) {
        bb_hold_uncounted(context, local, bb_load(context, bb_slot_at(holder, index, false)));
    } else {
        bb_acquire(context, local, holder, index);
    }
}

BB_INLINE void bb_duplicate_anchored(struct bb_context context, struct bb_local *local,
                                     struct bb_local *anchor) {
    if (context.paths->anchor) {
        bb_hold_uncounted(context, local, anchor->object);
    } else {
        bb_duplicate(context, local, anchor);
    }
}

/* Without exact counts, a program cannot know. */
BB_INLINE bool bb_is_unique(struct bb_context context, const struct bb_local *local) {
    bool is_unique =
        context.paths->is_unique && context.paths->is_unique(bb_for_hook(context), local);
    bb_note_decision(context, is_unique);
    return is_unique;
}

#endif
