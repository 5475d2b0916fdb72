/* Each relocation takes its collection set from one thread's old cells, and the copies from the
 * same thread's free ones, so that no thread's share of the heap changes. */
#include "runtime/gc/tracer.h"

#include <barrierbench/marker.h>
#include <barrierbench/relocator.h>
#include <string.h>

enum {
    SET_UNIT_BYTES = 1 << BB_COLLECTION_SET_SHIFT,
    BATCH_CELLS = 16,
    STEP_OBJECTS = 64
};

/* The spare cells that one thread has taken to copy into, as a range of indices. */
struct batch {
    _Alignas(BB_SEPARATE_BYTES) size_t next;
    size_t end;
};

struct relocation {
    struct bb_relocator relocator;
    struct bb_runtime *runtime;
    uint64_t epochs_since;
    unsigned turn;                /* whose cells come next */
    struct bb_object_list moving; /* the objects in the collection set */
    struct bb_object_list spare;  /* outside it; each is flagged as free until the last pause */
    _Alignas(BB_SEPARATE_BYTES) size_t spare_taken;
    size_t moved;           /* how far the collector has got through `moving` */
    struct batch batches[]; /* by thread, and then the collector's */
};

static uint8_t *entry_for(const struct relocation *relocation, const void *address) {
    return &relocation->relocator.collection_set[(uintptr_t)address >> BB_COLLECTION_SET_SHIFT];
}

struct bb_relocator *bb_relocator_create(struct bb_runtime *runtime) {
    const struct bb_heap *heap = &runtime->heap;
    struct relocation *relocation = bb_runtime_allocate(
        runtime, sizeof *relocation + (runtime->settings.threads + 1) * sizeof(struct batch));
    uint8_t *table =
        bb_pages_reserve(heap->pages, (uintptr_t)bb_heap_end(heap) >> BB_COLLECTION_SET_SHIFT, 1);
    if (!relocation || !table || !bb_object_list_init(&relocation->moving, heap, 0) ||
        !bb_object_list_init(&relocation->spare, heap, 0)) {
        return NULL;
    }
    relocation->runtime = runtime;
    relocation->relocator.collection_set = table;
    bb_pages_commit(heap->pages, entry_for(relocation, heap->base),
                    heap->bytes >> BB_COLLECTION_SET_SHIFT, 0);
    return runtime->relocator = &relocation->relocator;
}

/* No thread writes to an object in the collection set, so every copy is the same. The CAS
 * publishes one of them, and a thread that loses uses its cell for the next object. */
static struct bb_object *relocate(struct relocation *relocation, struct bb_object *object,
                                  unsigned copier, struct bb_tally *tally) {
    struct bb_object *winner = __atomic_load_n(&object->next, __ATOMIC_ACQUIRE);
    if (winner) {
        return winner;
    }
    struct batch *batch = &relocation->batches[copier];
    if (batch->next == batch->end) {
        bb_tally_event(tally, BB_ATOMICS, 1);
        batch->next = __atomic_fetch_add(&relocation->spare_taken, BATCH_CELLS, __ATOMIC_RELAXED);
        batch->end = batch->next + BATCH_CELLS;
    }
    struct bb_object *copy = relocation->spare.objects[batch->next];
    size_t words = (relocation->runtime->cells->cell_bytes - sizeof *object) / sizeof(uint64_t);
    for (size_t word = 0; word < words; word++) {
        bb_slot_store_bits(bb_slot_at(copy, word, false),
                           bb_slot_load_bits(bb_slot_at(object, word, false), false), false);
    }
    bb_tally_exit(tally, "object-copied");
    bb_tally_event(tally, BB_ATOMICS, 1);
    if (!__atomic_compare_exchange_n(&object->next, &winner, copy, false, __ATOMIC_SEQ_CST,
                                     __ATOMIC_ACQUIRE)) {
        return winner;
    }
    batch->next++;
    return copy;
}

struct bb_object *bb_relocate(struct bb_thread *thread, struct bb_object *object) {
    return relocate((struct relocation *)thread->runtime->relocator, object, thread->index,
                    &thread->tally);
}

static struct bb_object *current_copy(struct relocation *relocation, struct bb_object *object) {
    struct bb_runtime *runtime = relocation->runtime;
    return *entry_for(relocation, object)
               ? relocate(relocation, object, runtime->settings.threads, &runtime->collector_tally)
               : object;
}

/* Adds each unit that has objects, for as long as the free cells outside the set can take them. */
static void choose_collection_set(struct relocation *relocation, unsigned owner) {
    const struct bb_runtime *runtime = relocation->runtime;
    const struct bb_cell_space *space = &runtime->cells->spaces[owner];
    struct bb_object_list *moving = &relocation->moving;
    struct bb_thread *thread = runtime->threads[owner];
    size_t slack = (size_t)BATCH_CELLS * (runtime->settings.threads + 1);
    size_t free_outside = thread->free_cell_count;
    for (char *unit = space->old_begin; unit < space->old_end; unit += SET_UNIT_BYTES) {
        size_t count_before = moving->count;
        size_t free_inside = 0;
        for (char *cell = unit; cell < unit + SET_UNIT_BYTES && cell < space->old_end;
             cell += runtime->cells->cell_bytes) {
            struct bb_object *object = (struct bb_object *)cell;
            if (object->flags & BB_OBJECT_FREE) {
                free_inside++;
            } else {
                moving->objects[moving->count++] = object;
            }
        }
        if (moving->count > count_before && moving->count + slack + free_inside <= free_outside) {
            *entry_for(relocation, unit) = 1;
            free_outside -= free_inside;
        } else {
            moving->count = count_before;
        }
    }
    struct bb_object_list *spare = &relocation->spare;
    for (struct bb_object **link = &thread->free_cells;
         moving->count > 0 && spare->count < moving->count + slack;) {
        if (*entry_for(relocation, *link)) {
            link = &(*link)->next;
        } else {
            spare->objects[spare->count++] = *link;
            *link = (*link)->next;
            thread->free_cell_count--;
        }
    }
}

bool bb_relocator_start_if_due(struct bb_relocator *relocator) {
    struct relocation *relocation = (struct relocation *)relocator;
    struct bb_runtime *runtime = relocation->runtime;
    uint64_t period = runtime->settings.options[0];
    bool marks = runtime->marker && runtime->settings.marking;
    if (period == 0 || ++relocation->epochs_since < bb_max(period, 1 + marks) ||
        (runtime->marker && runtime->marker->marking)) {
        return false;
    }
    relocation->epochs_since = 0;
    relocator->relocating = true;
    if (!runtime->cells) {
        return true;
    }
    /* In place of the marking's own result, so that only what lives is copied. */
    bb_trace(runtime);
    bb_sweep_cells(runtime);
    bb_forget_trace(runtime);
    for (unsigned left = runtime->settings.threads; left > 0 && relocation->moving.count == 0;
         left--) {
        choose_collection_set(relocation, relocation->turn++ % runtime->settings.threads);
    }
    for (size_t index = 0; index < (size_t)runtime->settings.threads * BB_LOCALS; index++) {
        struct bb_local *local = bb_runtime_local(runtime, index);
        local->object = current_copy(relocation, local->object);
    }
    return true;
}

bool bb_relocator_work(struct bb_relocator *relocator) {
    struct relocation *relocation = (struct relocation *)relocator;
    size_t end = bb_min(relocation->moved + STEP_OBJECTS, relocation->moving.count);
    bool had_work = relocation->moved < end;
    while (relocation->moved < end) {
        current_copy(relocation, relocation->moving.objects[relocation->moved++]);
    }
    return had_work;
}

/* Young objects are left alone: all that they hold came through the load barrier. */
static void update_references(struct relocation *relocation) {
    const struct bb_runtime *runtime = relocation->runtime;
    const struct bb_heap *heap = &runtime->heap;
    for (struct bb_object *object = bb_heap_next_object(heap, heap->base, heap->young_base); object;
         object = bb_heap_next_object(heap, object + 1, heap->young_base)) {
        if ((object->flags & BB_OBJECT_FREE) || *entry_for(relocation, object)) {
            continue;
        }
        for (size_t index = 0; index < bb_slot_count(object); index++) {
            struct bb_slot *slot = bb_slot_at(object, index, false);
            struct bb_object *target = bb_heap_load(heap, slot);
            if (*entry_for(relocation, target)) {
                bb_heap_store(heap, slot, target->next);
            }
        }
        if (runtime->cells->plan.has_weak_references && !(object->flags & BB_OBJECT_PINNED)) {
            bb_cell_data(object)->weak_target = current_copy(relocation, bb_weak_target(object));
        }
    }
}

/* No object died, so these cells do not count as freed. */
static void free_unused_cells(struct relocation *relocation) {
    struct bb_runtime *runtime = relocation->runtime;
    uint64_t freed = runtime->cells->freed;
    for (size_t index = 0; index < relocation->moving.count; index++) {
        *entry_for(relocation, relocation->moving.objects[index]) = 0;
        bb_cells_free(runtime, relocation->moving.objects[index]);
    }
    for (size_t index = 0; index < relocation->spare.count; index++) {
        if (relocation->spare.objects[index]->flags & BB_OBJECT_FREE) {
            bb_cells_free(runtime, relocation->spare.objects[index]);
        }
    }
    runtime->cells->freed = freed;
    bb_cells_hand_back(runtime);
}

void bb_relocator_finish(struct bb_relocator *relocator) {
    struct relocation *relocation = (struct relocation *)relocator;
    relocator->relocating = false;
    if (relocation->moving.count == 0) {
        return;
    }
    for (size_t index = 0; index < relocation->moving.count; index++) {
        struct bb_object *copy = current_copy(relocation, relocation->moving.objects[index]);
        copy->flags &= (uint16_t)~BB_OBJECT_FREE;
        copy->next = NULL;
    }
    update_references(relocation);
    free_unused_cells(relocation);
    relocation->moving.count = relocation->spare.count = 0;
    relocation->moved = relocation->spare_taken = 0;
    memset(relocation->batches, 0,
           (relocation->runtime->settings.threads + 1) * sizeof(struct batch));
}
