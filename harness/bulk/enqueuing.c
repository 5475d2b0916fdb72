/* The SATB barrier on single stores while marking, against the least that logging could cost: a
 * load, a store and a step of an index in a register. One operation is a store of `field`. */
#include "harness/bulk/bulk.h"
#include "harness/cases/case.h"
#include "harness/measure/moved_kernel.h"
#include "harness/plug_ins/registry.h"
#include "kernels/define.h"
#include "runtime/barrier.h"
#include "support/memory.h"

enum {
    BUFFER_ENTRIES = 1024,
    SLICE_STORES = 8 * BUFFER_ENTRIES,
    WORKING_SET_BYTES = 16 << 10
};

struct enqueuing {
    const struct bb_bulk_case *item;
    struct bb_world worlds[BB_SIDES];
    struct bb_moved_kernel moved[BB_SIDES];
    const struct bb_kernel *kernels[BB_SIDES];
    size_t turns[BB_SIDES];
};

/* With no test of the flag, for null or for a full buffer. The caller has made room. */
static BB_KERNEL size_t log_barely(struct bb_thread *thread, struct bb_stream *stream,
                                   size_t operations) {
    const struct bb_bounds bounds = {stream->begin, stream->end};
    struct bb_slot *entry = (struct bb_slot *)(thread->satb_queue.entries + BUFFER_ENTRIES);
    char *step = stream->cursor;
    for (size_t left = operations / BB_UNROLL; left > 0; left--) {
#pragma GCC unroll 8
        for (size_t lane = 0; lane < BB_UNROLL; lane++) {
            struct bb_slot *slot = bb_slot_at(bb_operand(step, 2 * lane, false), 0, false);
            uint64_t value = bb_operand_number(step, 2 * lane + 1, false);
            entry = (struct bb_slot *)((void **)entry - 1);
            bb_slot_store_bits(entry, bb_slot_load_bits(slot, false), false);
            bb_slot_store_bits(slot, value, false);
        }
        step = bb_next_step(step, BB_FIELD_STEP_WORDS, bounds, false);
    }
    stream->cursor = step;
    return operations;
}

static const struct bb_kernel bare_kernel = {log_barely, "log_barely"};

static void close_enqueuing(void *state) {
    struct enqueuing *enqueuing = state;
    for (enum bb_side side = 0; side < BB_SIDES; side++) {
        bb_world_destroy(&enqueuing->worlds[side]);
        bb_moved_kernel_release(&enqueuing->moved[side]);
    }
    free(enqueuing);
}

static const struct bb_workload *field_workload(void) {
    size_t index = 0;
    while (strcmp(bb_workload_at(index)->name, "field") != 0) {
        index++;
    }
    return bb_workload_at(index);
}

static const char *build_side(struct enqueuing *enqueuing, enum bb_side side,
                              const struct bb_world_plan *plan) {
    const struct bb_kernel *kernel = bb_barrier_kernel(plan->barrier, plan->mode, BB_LOOP_FIELD);
    const char *error = bb_world_build(&enqueuing->worlds[side], plan);
    if (error) {
        return error;
    }
    /* A queue gets its first buffer from its first entry. */
    struct bb_world *world = &enqueuing->worlds[side];
    kernel->run(world->runtime->threads[0], &world->scripts[0].stream, SLICE_STORES);
    kernel = side == BB_BARRIER ? kernel : &bare_kernel;
    bb_move_kernel(&enqueuing->moved[side], kernel, 0, plan->seed);
    return NULL;
}

static void *open_enqueuing(const void *spec, const struct bb_topology *topology,
                            struct bb_draw draw, struct bb_pace *pace, struct bb_text *obstacle) {
    (void)topology;
    struct enqueuing *enqueuing = bb_allocate(1, sizeof *enqueuing);
    enqueuing->item = spec;
    struct bb_world_plan plan = {.barrier = bb_barrier_named(enqueuing->item->barrier),
                                 .workload = field_workload(),
                                 .settings = bb_default_settings,
                                 .mode = {.assembly = true},
                                 .working_set_bytes = WORKING_SET_BYTES,
                                 .seed = draw.seed};
    plan.settings.marking = true;
    plan.settings.vector = true;
    plan.settings.satb_buffer_entries = BUFFER_ENTRIES;
    for (size_t turn = 0; turn < BB_SIDES; turn++) {
        const char *error = build_side(enqueuing, (draw.built_first + turn) % BB_SIDES, &plan);
        if (error) {
            *obstacle = bb_format("%s", error);
            close_enqueuing(enqueuing);
            return NULL;
        }
    }
    *pace = (struct bb_pace){.slice_operations = SLICE_STORES,
                             .slices_per_epoch = plan.settings.epoch_operations / SLICE_STORES,
                             .pass_operations = plan.settings.epoch_operations,
                             .core_bound = true};
    return enqueuing;
}

static void begin_turn(void *state, enum bb_side side) {
    struct enqueuing *enqueuing = state;
    enqueuing->kernels[side] =
        &enqueuing->moved[side].copies[enqueuing->turns[side]++ % BB_KERNEL_COPIES];
}

static bool hands_over(const struct enqueuing *enqueuing, enum bb_side side) {
    return side == BB_BARRIER && enqueuing->item->hands_over;
}

static size_t run_enqueuing(void *state, enum bb_side side, unsigned index, size_t operations) {
    struct enqueuing *enqueuing = state;
    struct bb_world *world = &enqueuing->worlds[side];
    struct bb_thread *thread = world->runtime->threads[index];
    size_t done = 0;
    while (done < operations) {
        if (!hands_over(enqueuing, side)) {
            thread->satb_queue.index_bytes = BUFFER_ENTRIES * sizeof(void *);
        }
        done +=
            enqueuing->kernels[side]->run(thread, &world->scripts[index].stream, BUFFER_ENTRIES);
    }
    return done;
}

/* A side that throws its entries away never collects, so it keeps its buffer and stays marking. */
static bool end_epoch(void *state, enum bb_side side) {
    struct enqueuing *enqueuing = state;
    if (hands_over(enqueuing, side)) {
        bb_runtime_collect(enqueuing->worlds[side].runtime);
    }
    return hands_over(enqueuing, side);
}

const struct bb_subject bb_enqueuing_subject = {.open = open_enqueuing,
                                                .run = run_enqueuing,
                                                .close = close_enqueuing,
                                                .begin_turn = begin_turn,
                                                .end_epoch = end_epoch};
