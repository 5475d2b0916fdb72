#include "runtime/heap/cells.h"

#include <barrierbench/relocator.h>
#include <err.h>
#include <stdlib.h>

enum {
    PAUSED_EPOCHS_OF_ROOM = 3,
    CONCURRENT_EPOCHS_OF_ROOM = 6,
    BITS_PER_WORD = 64
};

static const size_t epoch_limit_bytes = (size_t)256 << 20;

static size_t cell_bytes_of(struct bb_shape shape) {
    return bb_object_bytes(shape.slot_count + shape.data_words);
}

/* A concurrent collector frees an object up to three epochs after it died. Room in proportion to
 * the live cells keeps the traces of a large heap rare enough that their total time is linear. */
static size_t old_cell_count(struct bb_cell_plan plan, bool concurrent) {
    size_t epochs = concurrent ? CONCURRENT_EPOCHS_OF_ROOM : PAUSED_EPOCHS_OF_ROOM;
    return plan.live + bb_max(plan.per_epoch * epochs, plan.per_epoch + plan.live);
}

size_t bb_cells_bytes(struct bb_cell_plan plan, bool concurrent) {
    return (old_cell_count(plan, concurrent) + plan.per_epoch) * cell_bytes_of(plan.shape);
}

/* Cells divide a region evenly, so the block is contiguous. Old ones count as allocated. Young ones
 * do not, since the nursery is empty whenever a marking starts. */
static char *claim_cells(struct bb_runtime *runtime, struct bb_claim claim) {
    struct bb_block block;
    if (!bb_heap_claim(&runtime->heap, claim, &block)) {
        return NULL;
    }
    const struct bb_region *last =
        bb_heap_region(&runtime->heap, bb_block_object(&block, block.object_count - 1));
    for (struct bb_region *region = bb_heap_region(&runtime->heap, block.first);
         claim.generation == BB_OLD && region <= last; region++) {
        region->top = region->end;
    }
    return block.first;
}

bool bb_cells_claim(struct bb_runtime *runtime, struct bb_cell_plan plan, unsigned thread) {
    size_t cell_bytes = cell_bytes_of(plan.shape);
    if (plan.per_epoch * cell_bytes > epoch_limit_bytes) {
        return bb_pages_fail(runtime->heap.pages,
                             "one epoch would allocate over 256 MiB; use a shorter --epoch");
    }
    if (!runtime->cells) {
        runtime->cells =
            bb_runtime_allocate(runtime, sizeof *runtime->cells + runtime->settings.threads *
                                                                      sizeof(struct bb_cell_space));
    }
    if (!runtime->cells) {
        return false;
    }
    runtime->epoch_stores = runtime->settings.epoch_operations * plan.stores_per_operation;
    runtime->epoch_allocations = plan.per_epoch;
    runtime->cells->plan = plan;
    runtime->cells->cell_bytes = cell_bytes;
    struct bb_cell_space *space = &runtime->cells->spaces[thread];
    struct bb_claim claim = {BB_OLD, plan.shape, old_cell_count(plan, runtime->settings.concurrent),
                             thread, false};
    /* However few cells there are, some must lie outside a collection set. */
    if ((runtime->barrier->traits & BB_KEEPS_TO_SPACE) && runtime->settings.options[0] > 0) {
        claim.object_count += ((size_t)2 << BB_COLLECTION_SET_SHIFT) / cell_bytes;
    }
    space->old_begin = claim_cells(runtime, claim);
    space->freed_bits = bb_pages_allocate(
        runtime->heap.pages, bb_divide_up(claim.object_count, BITS_PER_WORD) * sizeof(uint64_t),
        thread);
    if (!space->old_begin || !space->freed_bits) {
        return false;
    }
    space->old_end = space->old_begin + claim.object_count * cell_bytes;
    if (runtime->barrier->counting && !(runtime->barrier->traits & BB_HAS_NURSERY)) {
        return true;
    }
    space->nursery_begin = claim_cells(
        runtime, (struct bb_claim){BB_YOUNG, plan.shape, plan.per_epoch, thread, false});
    space->nursery_end =
        space->nursery_begin ? space->nursery_begin + plan.per_epoch * cell_bytes : NULL;
    return space->nursery_begin;
}

bool bb_cells_start(struct bb_runtime *runtime) {
    struct bb_cells *cells = runtime->cells;
    for (unsigned index = 0; index < runtime->settings.threads; index++) {
        struct bb_thread *thread = runtime->threads[index];
        const struct bb_cell_space *space = &cells->spaces[index];
        for (char *cell = space->old_end; cell > space->old_begin;) {
            cell -= cells->cell_bytes;
            bb_free_cell(thread, (struct bb_object *)cell);
        }
        thread->objects_freed = 0;
        thread->cell_bytes = cells->cell_bytes;
        thread->nursery_cursor = space->nursery_begin;
        thread->nursery_end = space->nursery_end;
        thread->last_serial = (uint64_t)index << BB_SERIAL_THREAD_SHIFT;
    }
    size_t usual_count =
        bb_min(cells->plan.live, cells->plan.per_epoch) * runtime->settings.threads;
    return bb_object_list_init(&cells->traced, &runtime->heap, usual_count) &&
           bb_object_list_init(&cells->promoted, &runtime->heap, usual_count);
}

bool bb_cells_are_short(const struct bb_runtime *runtime) {
    for (unsigned index = 0; index < runtime->settings.threads; index++) {
        if (runtime->threads[index]->free_cell_count +
                runtime->cells->spaces[index].returned_count <
            runtime->cells->plan.per_epoch) {
            return true;
        }
    }
    return false;
}

void bb_cells_free(struct bb_runtime *runtime, struct bb_object *object) {
    struct bb_cells *cells = runtime->cells;
    const struct bb_counting *counting = runtime->barrier->counting;
    struct bb_cell_space *space = &cells->spaces[bb_heap_region(&runtime->heap, object)->owner];
    for (size_t index = 0; index < object->slot_count; index++) {
        bb_heap_store(&runtime->heap, bb_slot_at(object, index, false), NULL);
    }
    if (counting && counting->forget) {
        counting->forget(runtime, object);
    }
    bb_cell_data(object)->serial = 0;
    object->flags |= BB_OBJECT_FREE;
    size_t number =
        (size_t)((char *)object - space->old_begin) >> __builtin_ctzl(cells->cell_bytes);
    space->freed_bits[number / BITS_PER_WORD] |= UINT64_C(1) << number % BITS_PER_WORD;
    space->ungathered_count++;
    space->returned_count++;
    cells->freed++;
}

/* Links the freed cells in address order: in order of death, allocation would soon miss the cache
 * at every cell. */
static void gather(struct bb_cell_space *space, size_t cell_bytes) {
    struct bb_object **link = space->returned ? &space->returned_last->next : &space->returned;
    for (size_t word = 0; space->ungathered_count > 0; word++) {
        for (uint64_t *bits = &space->freed_bits[word]; *bits; *bits &= *bits - 1) {
            size_t number = word * BITS_PER_WORD + (size_t)__builtin_ctzl(*bits);
            *link = space->returned_last =
                (struct bb_object *)(space->old_begin + number * cell_bytes);
            link = &space->returned_last->next;
            space->ungathered_count--;
        }
    }
}

void bb_cells_gather(struct bb_runtime *runtime) {
    for (unsigned index = 0; runtime->cells && index < runtime->settings.threads; index++) {
        gather(&runtime->cells->spaces[index], runtime->cells->cell_bytes);
    }
}

void bb_cells_hand_back(struct bb_runtime *runtime) {
    bb_cells_gather(runtime);
    for (unsigned index = 0; runtime->cells && index < runtime->settings.threads; index++) {
        struct bb_thread *thread = runtime->threads[index];
        struct bb_cell_space *space = &runtime->cells->spaces[index];
        if (space->returned) {
            space->returned_last->next = thread->free_cells;
            thread->free_cells = space->returned;
            thread->free_cell_count += space->returned_count;
            space->returned = NULL;
            space->returned_count = 0;
        }
    }
}

uint64_t bb_cells_freed(const struct bb_runtime *runtime) {
    uint64_t freed = runtime->cells->freed;
    for (unsigned index = 0; index < runtime->settings.threads; index++) {
        freed += runtime->threads[index]->objects_freed;
    }
    return freed;
}

void bb_cells_exhausted(void) {
    errx(EXIT_FAILURE, "the heap ran out of cells within an epoch");
}
