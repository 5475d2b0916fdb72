/* What the counting barriers share: the first counts, and freeing. */
#ifndef BB_BARRIERS_RC_COUNTS_H
#define BB_BARRIERS_RC_COUNTS_H

#include "barriers/runtime.h"

#include BB_ARCH_FILE(count.h)

/* Gives each pinned object a count of one, for the root that holds it. Does nothing later. */
extern const struct bb_collector bb_immediate_counts;

/* Drops one reference. True if it was the last. */
typedef bool bb_drop_reference(struct bb_context context, struct bb_object *object);

/* Frees an object whose count is zero, and all that only it kept alive. The dead are chained
 * through their counts, so a list of any length takes no stack. */
BB_INLINE void bb_free_dead(struct bb_thread *thread, struct bb_object *dead,
                            bb_drop_reference *drop) {
    struct bb_context context = {.thread = thread, .mode = {.counting = true}};
    bb_count_event(context, BB_SLOW_PATHS, 1);
    dead->next = NULL;
    while (dead) {
        struct bb_object *object = dead;
        dead = object->next;
        for (size_t index = 0; index < object->slot_count; index++) {
            struct bb_slot *slot = bb_slot_at(object, index, false);
            struct bb_object *child = bb_load(context, slot);
            bb_slot_store_bits(slot, 0, false);
            if (child && drop(context, child)) {
                child->next = dead;
                dead = child;
            }
        }
        object->flags |= BB_OBJECT_FREE;
        object->next = thread->free_objects;
        thread->free_objects = object;
        thread->objects_freed++;
    }
}

#endif
