/* Empties the nurseries by copying their survivors into old cells. All of it needs a safepoint. */
#include "runtime/gc/marker.h"
#include "runtime/gc/tracer.h"
#include "runtime/heap/remembered_set.h"

#include <string.h>

static struct bb_object *forwarded(struct bb_runtime *runtime, struct bb_object *object) {
    struct bb_cells *cells = runtime->cells;
    if (!bb_heap_is_young(&runtime->heap, object)) {
        return object;
    }
    if (!(object->flags & BB_OBJECT_FORWARDED)) {
        struct bb_object *copy =
            bb_take_free_cell(runtime->threads[bb_heap_region(&runtime->heap, object)->owner]);
        memcpy(copy + 1, object + 1, cells->cell_bytes - sizeof *object);
        cells->promoted.objects[cells->promoted.count++] = copy;
        object->flags |= BB_OBJECT_FORWARDED;
        object->next = copy;
    }
    return object->next;
}

void bb_nursery_forward_slot(struct bb_runtime *runtime, struct bb_slot *slot) {
    struct bb_object *target = bb_heap_load(&runtime->heap, slot);
    if (bb_heap_is_young(&runtime->heap, target)) {
        bb_heap_store(&runtime->heap, slot, forwarded(runtime, target));
    }
}

/* A weak reference to an object that was left behind fails its serial number's test. */
static void forward_weak_reference(struct bb_object *holder) {
    struct bb_object *target = holder->flags & BB_OBJECT_FREE ? NULL : bb_weak_target(holder);
    if (target && (target->flags & BB_OBJECT_FORWARDED)) {
        bb_cell_data(holder)->weak_target = target->next;
    }
}

/* Old holders are searched for only after a store that may have made one, which is rare. */
static void forward_weak_references(struct bb_runtime *runtime) {
    struct bb_cells *cells = runtime->cells;
    bool has_old_holders = false;
    for (size_t index = 0; index < cells->promoted.count; index++) {
        forward_weak_reference(cells->promoted.objects[index]);
    }
    for (unsigned index = 0; index < runtime->settings.threads; index++) {
        has_old_holders |= runtime->threads[index]->stored_old_to_young_weak;
        runtime->threads[index]->stored_old_to_young_weak = false;
    }
    for (unsigned index = 0; has_old_holders && index < runtime->settings.threads; index++) {
        for (char *cell = cells->spaces[index].old_begin; cell < cells->spaces[index].old_end;
             cell += cells->cell_bytes) {
            forward_weak_reference((struct bb_object *)cell);
        }
    }
}

static void reset_nursery(struct bb_runtime *runtime, struct bb_thread *thread, char *begin) {
    struct bb_cells *cells = runtime->cells;
    for (char *cell = begin; cell < thread->nursery_cursor; cell += cells->cell_bytes) {
        struct bb_object *object = (struct bb_object *)cell;
        cells->freed += !(object->flags & BB_OBJECT_FORWARDED);
        object->flags = cells->plan.shape.flags;
        bb_cell_data(object)->serial = 0;
        for (size_t index = 0; index < object->slot_count; index++) {
            bb_heap_store(&runtime->heap, bb_slot_at(object, index, false), NULL);
        }
    }
    thread->nursery_cursor = begin;
}

/* Returns how many survivors have now been scanned. */
static size_t scan_survivors(struct bb_runtime *runtime, size_t next) {
    for (; next < runtime->cells->promoted.count; next++) {
        struct bb_object *copy = runtime->cells->promoted.objects[next];
        for (size_t index = 0; index < copy->slot_count; index++) {
            bb_nursery_forward_slot(runtime, bb_slot_at(copy, index, false));
        }
    }
    return next;
}

void bb_nursery_finish(struct bb_runtime *runtime, bb_consume_entries *consume, void *context) {
    struct bb_cells *cells = runtime->cells;
    unsigned threads = runtime->settings.threads;
    /* Before the locals: one in the middle of a list would have its two halves copied in turn. */
    size_t scanned = scan_survivors(runtime, 0);
    for (size_t index = 0; index < (size_t)threads * BB_LOCALS; index++) {
        struct bb_local *local = bb_runtime_local(runtime, index);
        local->object = forwarded(runtime, local->object);
    }
    scan_survivors(runtime, scanned);
    if (cells->plan.has_weak_references) {
        forward_weak_references(runtime);
    }
    for (unsigned index = 0; index < threads; index++) {
        reset_nursery(runtime, runtime->threads[index], cells->spaces[index].nursery_begin);
    }
    if (runtime->marker) {
        bb_marking_follow_promotion(bb_marking_of(runtime->marker), cells->promoted);
    }
    if (consume) {
        consume(context, (void **)cells->promoted.objects, cells->promoted.count);
    }
    cells->promoted.count = 0;
}

static void forward_remembered(void *runtime, char *slot) {
    bb_nursery_forward_slot(runtime, (struct bb_slot *)slot);
}

void bb_collect_generations(struct bb_runtime *runtime) {
    const struct bb_heap *heap = &runtime->heap;
    struct bb_sweep sweep = {heap->base, heap->young_base, forward_remembered, runtime};
    bb_side_table_sweep(runtime->remembered->slots, heap, &sweep, SIZE_MAX);
    bb_nursery_finish(runtime, NULL, NULL);
    if (bb_cells_are_short(runtime)) {
        bb_trace(runtime);
        bb_sweep_cells(runtime);
        bb_forget_trace(runtime);
    }
}
