#include "harness/replay/world.h"

#include "support/memory.h"

static struct bb_shape shape_of(const struct bb_planned_object *object) {
    return (struct bb_shape){object->slot_count, object->flags, object->data_words};
}

static char *address_of(const struct bb_heap *heap, const struct bb_planned_object *object) {
    return (char *)bb_access_object((uintptr_t)heap->base - sizeof(uint64_t), object->operand);
}

/* Takes the objects in runs with no gap longer than given, and returns how many runs that makes. */
static size_t commit_runs(struct bb_heap *heap, const struct bb_replay_plan *replay,
                          size_t gap_bytes, bool only_counts) {
    const struct bb_planned_object *end = bb_plan_objects(replay) + replay->object_count;
    size_t runs = 0;
    for (const struct bb_planned_object *object = bb_plan_objects(replay); object < end; runs++) {
        const struct bb_planned_object *first = object;
        char *from = address_of(heap, first) - bb_heap_prefix_bytes(first->slot_count);
        char *to = NULL;
        do {
            to = address_of(heap, object) + bb_heap_placed_bytes(heap, shape_of(object));
        } while (++object < end && (size_t)(address_of(heap, object) - to) <= gap_bytes);
        if (!only_counts) {
            bb_pages_commit(heap->pages, from, (size_t)(to - from), first->first_user);
        }
    }
    return runs;
}

/* A commit takes several system calls, so a sparse heap gets the pages of its gaps too. */
static void place_objects(struct bb_heap *heap, const struct bb_replay_plan *replay) {
    enum {
        MOST_RUNS = 2000,
        LONGEST_GAP_BYTES = 64 << 10
    };
    if (heap->middle_base != heap->base + replay->generation_bytes) {
        bb_pages_fail(heap->pages, "a replay cannot lay its heap out in pages this large");
        return;
    }
    size_t gap_bytes = bb_pages_page_bytes(heap->pages);
    while (gap_bytes < LONGEST_GAP_BYTES &&
           commit_runs(heap, replay, gap_bytes, true) > MOST_RUNS) {
        gap_bytes *= 2;
    }
    commit_runs(heap, replay, gap_bytes, false);
    for (size_t index = 0; !heap->pages->error && index < replay->object_count; index++) {
        const struct bb_planned_object *object = &bb_plan_objects(replay)[index];
        struct bb_object *placed =
            bb_heap_place(heap, address_of(heap, object), shape_of(object), object->first_user);
        if (placed) {
            placed->owner = object->maker;
        }
    }
}

enum run {
    FILLING,
    REWINDING,
    RUNNING
};

static void seek(struct bb_world *world, enum run run) {
    const struct bb_replay_plan *replay = world->replay;
    for (unsigned thread = 0; thread < replay->form.threads; thread++) {
        const struct bb_planned_steps *steps = &replay->segments[world->segment].threads[thread];
        struct bb_stream *stream = &world->scripts[thread].stream;
        const size_t starts[] = {steps->filling, steps->rewinding, steps->running};
        stream->cursor = (char *)&bb_plan_steps(replay)[starts[run]];
        stream->replay.loads = bb_plan_loads(replay) + steps->loads;
    }
}

void bb_replay_run_slice(struct bb_world *world, const struct bb_kernel *kernel) {
    for (unsigned thread = 0; thread < world->replay->form.threads; thread++) {
        bb_thread_poll(world->runtime->threads[thread]);
        kernel->run(world->runtime->threads[thread], &world->scripts[thread].stream, 1);
    }
}

static void restore(struct bb_world *world, const struct bb_kernel *kernel, enum run run) {
    seek(world, run);
    bb_replay_run_slice(world, kernel);
    bb_runtime_collect_young(world->runtime);
}

const char *bb_replay_build(struct bb_world *world, const struct bb_world_plan *plan) {
    const struct bb_replay_plan *replay = plan->replay;
    struct bb_settings settings = plan->settings;
    settings.epoch_operations = replay->epoch_stores;
    settings.region_shift = plan->has_own_regions ? settings.region_shift : replay->region_shift;
    struct bb_runtime *runtime = bb_checked(
        bb_runtime_create(plan->barrier, settings, plan->pages, replay->generation_bytes));
    *world = (struct bb_world){
        runtime, bb_allocate(settings.threads, sizeof *world->scripts), plan->workload, replay, 0,
        false};
    runtime->epoch_allocations = replay->epoch_allocations;
    if (!bb_runtime_error(runtime)) {
        place_objects(&runtime->heap, replay);
    }
    if (bb_runtime_error(runtime) || !bb_runtime_start(runtime)) {
        return bb_runtime_error(runtime);
    }
    world->scripts[0].pass_operations = replay->timed_slices * BB_REPLAY_SLICE_STORES;
    for (size_t segment = 0; segment < replay->segment_count; segment++) {
        world->segment = segment;
        restore(world, bb_barrier_kernel(plan->barrier, plan->mode, BB_LOOP_REPLAY), FILLING);
        restore(world, bb_barrier_kernel(plan->barrier, plan->mode, BB_LOOP_REPLAY), REWINDING);
    }
    return NULL;
}

/* The segment that has just run is rewound, not the next one. Or the collector, which the baseline
 * lacks, would bring the barrier's objects into the caches just before they are used. */
void bb_replay_next_segment(struct bb_world *world, const struct bb_kernel *kernel) {
    restore(world, kernel, REWINDING);
    world->segment = (world->segment + 1) % world->replay->segment_count;
    seek(world, RUNNING);
}

static void cache_segment(const struct bb_world *world) {
    enum {
        LINE_BYTES = 64
    };
    const struct bb_heap *heap = &world->runtime->heap;
    const struct bb_planned_segment *segment = &world->replay->segments[world->segment];
    const struct bb_planned_object *first = bb_plan_objects(world->replay) + segment->first_object;
    for (const struct bb_planned_object *object = first; object < first + segment->object_count;
         object++) {
        const volatile char *address = address_of(heap, object);
        size_t bytes = object->is_allocated ? 0 : bb_heap_placed_bytes(heap, shape_of(object));
        for (size_t offset = 0; offset < bytes; offset += LINE_BYTES) {
            (void)address[offset];
        }
    }
}

void bb_replay_warm(struct bb_world *world, const struct bb_kernel *kernel) {
    if (world->caches_segments) {
        cache_segment(world);
    }
    for (size_t left = world->replay->segments[world->segment].warming_slices; left > 0; left--) {
        bb_replay_run_slice(world, kernel);
    }
}

bool bb_replay_ends_segment(const struct bb_replay_plan *replay, size_t slices) {
    size_t end = 0;
    for (size_t segment = 0; end < slices; segment++) {
        end += replay->segments[segment].timed_slices;
    }
    return end == slices;
}
