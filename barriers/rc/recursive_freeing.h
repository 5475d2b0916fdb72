/* Freeing an object whose count has reached zero, together with all that only it kept alive. */
#ifndef BB_BARRIERS_RC_RECURSIVE_FREEING_H
#define BB_BARRIERS_RC_RECURSIVE_FREEING_H

#include "barriers/rc/count_word.h"

/* Defines the slow path `void name(struct bb_thread *, struct bb_object *dead)`. A macro, so that
 * each barrier has a loop of its own with `drop_child` inlined.
 *
 * `bool drop_child(struct bb_context, struct bb_local)` gives up one reference that a dead object
 * held, and returns true if it was the last. It must free nothing itself. The dead wait in a list
 * that is linked through their count words, so a chain of any length takes no stack. */
#define BB_DEFINE_FREEING(name, drop_child)                                              \
    static BB_SLOW_PATH void name(struct bb_thread *thread, struct bb_object *dead) {    \
        /* A slow path is C, and tallies whenever the tally is enabled. */               \
        struct bb_mode mode = {.counting = true,                                         \
                               .trial = thread->runtime->reclaimer->buffers_candidates}; \
        struct bb_context context = {.thread = thread, .mode = mode};                    \
        bb_count_event(context, BB_SLOW_PATHS, 1);                                       \
        dead->next = NULL;                                                               \
        while (dead) {                                                                   \
            struct bb_object *object = dead;                                             \
            dead = object->next;                                                         \
            for (size_t index = 0; index < object->slot_count; index++) {                \
                struct bb_slot *slot = bb_slot_at(object, index, false);                 \
                struct bb_local child = bb_unpack(bb_slot_load_bits(slot, false));       \
                bb_slot_store_bits(slot, 0, false);                                      \
                if (child.object && drop_child(context, child)) {                        \
                    child.object->next = dead;                                           \
                    dead = child.object;                                                 \
                }                                                                        \
            }                                                                            \
            bb_free_cell(thread, object);                                                \
        }                                                                                \
    }

#endif
