/* Allocation, in the workloads whose objects move and die. Those objects are cells of one size.
 * Each thread has old cells on a free list. Unless its barrier counts references in place, it also
 * has a nursery, whose survivors a pause copies into old cells. */
#ifndef BB_CELLS_H
#define BB_CELLS_H

#include <barrierbench/collector.h>
#include <barrierbench/queue_set.h>

/* A cell's words of data, after its slots. Only the first is always there. */
struct bb_cell_data {
    uint64_t serial; /* never used twice; zero once the object is dead */
    union {
        uint64_t key;
        struct bb_object *weak_target;
    };
    uint64_t weak_serial;
};

BB_INLINE struct bb_cell_data *bb_cell_data(struct bb_object *object) {
    return (struct bb_cell_data *)bb_slot_at(object, object->slot_count, false);
}

/* A weak reference is an address and a serial number. A cell stays a cell when it is freed, so the
 * address is always safe to read, and no collector has to clear anything. */
BB_INLINE struct bb_object *bb_weak_target(struct bb_object *holder) {
    const struct bb_cell_data *data = bb_cell_data(holder);
    return data->weak_target && bb_cell_data(data->weak_target)->serial == data->weak_serial
               ? data->weak_target
               : NULL;
}

__attribute__((noreturn)) void bb_cells_exhausted(void);

/* An `allocate` hook takes one cell, in one of these two ways. Its slots are null. */

BB_INLINE struct bb_object *bb_take_free_cell(struct bb_thread *thread) {
    struct bb_object *object = thread->free_cells;
    if (BB_UNLIKELY(!object)) {
        bb_cells_exhausted();
    }
    thread->free_cells = object->next;
    thread->free_cell_count--;
    object->flags &= (uint16_t)~BB_OBJECT_FREE;
    object->count = 0;
    return object;
}

BB_INLINE struct bb_object *bb_take_nursery_cell(struct bb_thread *thread) {
    char *cell = thread->nursery_cursor;
    if (BB_UNLIKELY(cell == thread->nursery_end)) {
        bb_cells_exhausted();
    }
    thread->nursery_cursor = cell + thread->cell_bytes;
    return (struct bb_object *)cell;
}

/* For a mutator, which has made the slots null. */
BB_INLINE void bb_free_cell(struct bb_thread *thread, struct bb_object *object) {
    bb_cell_data(object)->serial = 0;
    object->flags |= BB_OBJECT_FREE;
    object->next = thread->free_cells;
    thread->free_cells = object;
    thread->free_cell_count++;
    thread->objects_freed++;
}

/* For a collector half. The cell reaches its thread's free list at the next bb_cells_hand_back,
 * which needs a safepoint. bb_cells_gather does the slow part of that early, and needs none. */
void bb_cells_free(struct bb_runtime *runtime, struct bb_object *object);
void bb_cells_gather(struct bb_runtime *runtime);
void bb_cells_hand_back(struct bb_runtime *runtime);

/* The runtime empties the nurseries after a tracing barrier's `end_epoch`, starting from the slots
 * that were remembered. A collector half that must see the copies, as a counting one with
 * BB_HAS_NURSERY must, does it itself within `end_epoch`, if runtime->cells is not null. */

/* Promotes what an old slot refers to, and points the slot at the copy. */
void bb_nursery_forward_slot(struct bb_runtime *runtime, struct bb_slot *slot);

/* Promotes all that the locals and the copies lead to, frees the rest, and passes on the copies. */
void bb_nursery_finish(struct bb_runtime *runtime, bb_consume_entries *consume, void *context);

#endif
