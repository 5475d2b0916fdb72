#include "harness/measure/layout_mirror.h"

#include "harness/plug_ins/registry.h"
#include "kernels/define.h"
#include "runtime/gc/tracer.h"

#include <string.h>

/* An operation allocates once and tests for uniqueness once, at most. */
enum {
    DECISIONS_PER_CELL = 2
};

BB_INLINE void clear_slots(struct bb_object *object) {
    for (size_t index = 0; index < object->slot_count; index++) {
        bb_slot_store_bits(bb_slot_at(object, index, false), 0, false);
    }
}

/* own[0] says that the scheme's mutator clears cells and uses them again within the epoch. */
BB_INLINE void allocate_as_scout_did(struct bb_context context, struct bb_local *local) {
    local->object = (struct bb_object *)*context.thread->decisions++;
    if (context.constants.own[0]) {
        clear_slots(local->object);
    }
}

BB_INLINE bool was_unique_to_scout(struct bb_context context, const struct bb_local *local) {
    (void)local;
    return *context.thread->decisions++;
}

static const struct bb_fast_paths paths = {.store = bb_store,
                                           .copy = bb_copy,
                                           .allocate = allocate_as_scout_did,
                                           .is_unique = was_unique_to_scout};

/* A macro, since each kernel must be a function of its own. */
#define DEFINE_KERNEL(name)                                                                        \
    static BB_KERNEL size_t mirror_##name(struct bb_thread *thread, struct bb_stream *stream,      \
                                          size_t operations) {                                     \
        struct bb_context context = {thread, thread->constants, {.assembly = true}, &paths, NULL}; \
        return bb_loop_##name(context, stream, operations);                                        \
    }

DEFINE_KERNEL(list)
DEFINE_KERNEL(append)
DEFINE_KERNEL(tree)
DEFINE_KERNEL(lru)
DEFINE_KERNEL(cycles)
DEFINE_KERNEL(turns)

static const struct bb_kernel kernels[BB_LOOPS] = {
    [BB_LOOP_LIST] = {mirror_list, "mirror_list"},
    [BB_LOOP_APPEND] = {mirror_append, "mirror_append"},
    [BB_LOOP_TREE] = {mirror_tree, "mirror_tree"},
    [BB_LOOP_LRU] = {mirror_lru, "mirror_lru"},
    [BB_LOOP_CYCLES] = {mirror_cycles, "mirror_cycles"},
    [BB_LOOP_TURNS] = {mirror_turns, "mirror_turns"},
};

/* The two heaps claimed the same regions in the same order. Anything outside the scout's, such as
 * null or an answer to a test, stays as it is. */
static void *reflected(const struct bb_layout_mirror *mirror, const void *address) {
    const struct bb_heap *heap = &mirror->scout.runtime->heap;
    uintptr_t offset = (uintptr_t)address - (uintptr_t)heap->base;
    return offset < heap->bytes ? mirror->world->runtime->heap.base + offset : (void *)address;
}

static void copy_live_objects(const struct bb_layout_mirror *mirror) {
    struct bb_runtime *scout = mirror->scout.runtime;
    const struct bb_object_list *live = &scout->cells->traced;
    bb_trace(scout);
    for (size_t number = 0; number < live->count; number++) {
        struct bb_object *original = live->objects[number];
        struct bb_object *copy = reflected(mirror, original);
        /* A word of data may be an address too. A pinned object has one if its slots leave room. */
        size_t words = original->flags & BB_OBJECT_PINNED ? original->slot_count % 2U
                                                          : scout->cells->plan.shape.data_words;
        for (size_t index = 0; index < words; index++) {
            ((void **)bb_cell_data(copy))[index] =
                reflected(mirror, ((void **)bb_cell_data(original))[index]);
        }
        for (size_t index = 0; index < original->slot_count; index++) {
            struct bb_object *target =
                bb_heap_load(&scout->heap, bb_slot_at(original, index, false));
            bb_slot_store_bits(bb_slot_at(copy, index, false), (uintptr_t)reflected(mirror, target),
                               false);
        }
    }
    bb_forget_trace(scout);
}

/* A scheme with a nursery allocates as the baseline does, from cells that a collection cleared. */
static void empty_nursery(struct bb_thread *thread) {
    char *begin = thread->runtime->cells->spaces[thread->index].nursery_begin;
    for (char *cell = begin; cell < thread->nursery_cursor; cell += thread->cell_bytes) {
        memset((struct bb_object *)cell + 1, 0, thread->cell_bytes - sizeof(struct bb_object));
    }
    thread->nursery_cursor = begin;
}

static void copy_thread(const struct bb_layout_mirror *mirror, unsigned index) {
    const struct bb_thread *original = mirror->scout.runtime->threads[index];
    struct bb_thread *thread = mirror->world->runtime->threads[index];
    const struct bb_script *from = &mirror->scout.scripts[index];
    struct bb_script *to = &mirror->world->scripts[index];
    for (size_t local = 0; local < BB_LOCALS; local++) {
        thread->locals[local].object = reflected(mirror, original->locals[local].object);
    }
    to->stream.cursor = to->stream.begin + (from->stream.cursor - from->stream.begin);
    to->structure.table = reflected(mirror, from->structure.table);
    to->structure.filled = from->structure.filled;
    empty_nursery(thread);
}

static void scout_epoch(const struct bb_layout_mirror *mirror) {
    struct bb_runtime *scout = mirror->scout.runtime;
    unsigned threads = scout->settings.threads;
    for (unsigned index = 0; index < threads; index++) {
        scout->threads[index]->decisions = mirror->world->runtime->threads[index]->decisions =
            mirror->decisions + index * mirror->decisions_per_thread;
    }
    for (size_t slice = 0; slice < mirror->slicing.slices_per_epoch; slice++) {
        for (unsigned index = 0; index < threads; index++) {
            bb_thread_poll(scout->threads[index]);
            mirror->scout_kernel->run(scout->threads[index], &mirror->scout.scripts[index].stream,
                                      mirror->slicing.slice_operations);
        }
        while (scout->settings.concurrent && bb_runtime_work(scout)) {
        }
    }
}

/* Cells that the scheme's collector cleared are cleared here, which leaves them as warm. */
static void hand_over_decisions(const struct bb_layout_mirror *mirror, unsigned index) {
    const struct bb_thread *scout = mirror->scout.runtime->threads[index];
    struct bb_thread *thread = mirror->world->runtime->threads[index];
    bool reuses_cells = scout->objects_freed != thread->objects_freed;
    thread->objects_freed = scout->objects_freed;
    thread->constants.own[0] = reuses_cells;
    for (uintptr_t *word = thread->decisions; word < scout->decisions; word++) {
        void *object = reflected(mirror, (void *)*word);
        if (!reuses_cells && object != (void *)*word) {
            clear_slots(object);
        }
        *word = (uintptr_t)object;
    }
}

void bb_layout_mirror_advance(struct bb_layout_mirror *mirror) {
    struct bb_runtime *scout = mirror->scout.runtime;
    for (unsigned index = 0; index < scout->settings.threads; index++) {
        copy_thread(mirror, index);
    }
    copy_live_objects(mirror);
    scout_epoch(mirror);
    for (unsigned index = 0; index < scout->settings.threads; index++) {
        hand_over_decisions(mirror, index);
    }
    bb_runtime_collect(scout);
    bb_runtime_sweep_leaks(scout);
    /* This brings the live objects back into the caches, from which the scout has pushed them. */
    bb_trace(mirror->world->runtime);
    bb_forget_trace(mirror->world->runtime);
}

const char *bb_layout_mirror_build(struct bb_layout_mirror *mirror, const struct bb_case *item,
                                   struct bb_world_plan plan, struct bb_world *world) {
    struct bb_mode counting = plan.mode;
    counting.counting = true;
    *mirror = (struct bb_layout_mirror){
        .world = world,
        .scout_kernel = bb_barrier_kernel(item->barrier, counting, item->workload->loop),
        .kernel = item->barrier->traits & BB_HAS_NURSERY ? bb_case_kernel(item, &bb_barrier_none)
                                                         : &kernels[item->workload->loop],
        .slicing = bb_case_slicing(item),
        .decisions_per_thread = DECISIONS_PER_CELL * world->runtime->cells->plan.per_epoch,
    };
    plan.barrier = item->barrier;
    const char *error = bb_world_build(&mirror->scout, &plan);
    if (error) {
        return error;
    }
    mirror->decisions = bb_runtime_allocate(
        world->runtime, plan.settings.threads * mirror->decisions_per_thread * sizeof(uintptr_t));
    if (!mirror->decisions) {
        return bb_runtime_error(world->runtime);
    }
    bb_layout_mirror_advance(mirror);
    return NULL;
}
