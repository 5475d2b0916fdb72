#include "runtime/gc/tracer.h"

size_t bb_trace(struct bb_runtime *runtime) {
    const struct bb_heap *heap = &runtime->heap;
    struct bb_object_list *traced = &runtime->cells->traced;
    for (struct bb_object *root = NULL; (root = bb_heap_pinned_after(heap, root));) {
        bb_object_list_add_once(traced, root, BB_OBJECT_TRACED);
    }
    size_t pinned = traced->count;
    for (size_t index = 0; index < (size_t)runtime->settings.threads * BB_LOCALS; index++) {
        struct bb_object *object = bb_runtime_local(runtime, index)->object;
        if (object) {
            bb_object_list_add_once(traced, object, BB_OBJECT_TRACED);
        }
    }
    for (size_t next = 0; next < traced->count; next++) {
        struct bb_object *object = traced->objects[next];
        for (size_t index = 0; index < bb_slot_count(object); index++) {
            struct bb_object *child = bb_heap_load(heap, bb_slot_at(object, index, false));
            if (child) {
                bb_object_list_add_once(traced, child, BB_OBJECT_TRACED);
            }
        }
    }
    return traced->count - pinned;
}

void bb_sweep_cells(struct bb_runtime *runtime) {
    struct bb_cells *cells = runtime->cells;
    uint64_t freed_before = cells->freed;
    for (unsigned index = 0; index < runtime->settings.threads; index++) {
        for (char *cell = cells->spaces[index].old_begin; cell < cells->spaces[index].old_end;
             cell += cells->cell_bytes) {
            struct bb_object *object = (struct bb_object *)cell;
            if (!(object->flags & (BB_OBJECT_FREE | BB_OBJECT_TRACED))) {
                bb_cells_free(runtime, object);
            }
        }
    }
    if (cells->sweeping_leaks) {
        cells->freed = freed_before;
    }
    bb_cells_hand_back(runtime);
}

void bb_forget_trace(struct bb_runtime *runtime) {
    struct bb_object_list *traced = &runtime->cells->traced;
    while (traced->count > 0) {
        traced->objects[--traced->count]->flags &= (uint16_t)~BB_OBJECT_TRACED;
    }
}

uint64_t bb_unreclaimed_bytes(struct bb_runtime *runtime) {
    uint64_t allocated = 0;
    for (unsigned index = 0; index < runtime->settings.threads; index++) {
        allocated +=
            runtime->threads[index]->last_serial - ((uint64_t)index << BB_SERIAL_THREAD_SHIFT);
    }
    size_t live = bb_trace(runtime);
    bb_forget_trace(runtime);
    return (allocated - bb_cells_freed(runtime) - live) * runtime->cells->cell_bytes;
}
