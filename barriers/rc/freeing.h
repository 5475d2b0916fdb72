/* Freeing at zero, for one counting barrier: the file that includes this defines bb_drop_child. A
 * function pointer would not do, since compilers do not inline through two levels of them. */
#ifndef BB_BARRIERS_RC_FREEING_H
#define BB_BARRIERS_RC_FREEING_H

#include "barriers/rc/count_word.h"

/* Drops a dead object's reference to another. True if that one is now dead too. */
BB_INLINE bool bb_drop_child(struct bb_context context, struct bb_local reference);

/* Frees an object whose count is zero, and all that only it kept alive. The dead are chained
 * through their counts, so a list of any length takes no stack. */
static BB_SLOW_PATH void bb_free_dead(struct bb_thread *thread, struct bb_object *dead) {
    /* A slow path is C, and tallies whenever the tally is enabled. */
    struct bb_mode mode = {.counting = true,
                           .trial = thread->runtime->reclaimer->buffers_candidates};
    struct bb_context context = {.thread = thread, .mode = mode};
    bb_count_event(context, BB_SLOW_PATHS, 1);
    dead->next = NULL;
    while (dead) {
        struct bb_object *object = dead;
        dead = object->next;
        for (size_t index = 0; index < object->slot_count; index++) {
            struct bb_slot *slot = bb_slot_at(object, index, false);
            struct bb_local child = bb_unpack(bb_slot_load_bits(slot, false));
            bb_slot_store_bits(slot, 0, false);
            if (child.object && bb_drop_child(context, child)) {
                child.object->next = dead;
                dead = child.object;
            }
        }
        bb_free_cell(thread, object);
    }
}

#endif
