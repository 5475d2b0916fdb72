/* The SATB barrier on a range of an array, while marking. One operation is an element. The
 * reference has production's filter, and the tuned side the one by vectors. */
#include "barriers/satb/pre_barrier.h"
#include "harness/bulk/bulk.h"
#include "harness/plug_ins/registry.h"
#include "runtime/runtime.h"
#include "support/memory.h"

enum {
    RANGE_ELEMENTS = 1024,
    VALUES = 128,
    SLICE_ELEMENTS = 8 * RANGE_ELEMENTS,
    GENERATION_BYTES = 4 << 20
};

struct ranges {
    const struct bb_bulk_case *item;
    struct bb_runtime *runtimes[BB_SIDES];
    struct bb_slot *elements[BB_SIDES];
};

static void close_ranges(void *state) {
    struct ranges *ranges = state;
    for (enum bb_side side = 0; side < BB_SIDES && ranges->runtimes[side]; side++) {
        bb_runtime_destroy(ranges->runtimes[side]);
    }
    free(ranges);
}

/* The elements of an array with no null in it, which is the element loop's best case. */
static struct bb_slot *start_with_array(struct bb_runtime *runtime) {
    struct bb_block array;
    struct bb_block values;
    struct bb_claim array_claim = {BB_OLD, {RANGE_ELEMENTS, BB_OBJECT_ARRAY, 0}, 1, 0, true};
    struct bb_claim values_claim = {BB_OLD, {2, 0, 0}, VALUES, 0, true};
    if (bb_runtime_error(runtime) || !bb_heap_claim(&runtime->heap, array_claim, &array) ||
        !bb_heap_claim(&runtime->heap, values_claim, &values)) {
        return NULL;
    }
    struct bb_slot *first = bb_slot_at(bb_block_object(&array, 0), 0, false);
    for (size_t index = 0; index < RANGE_ELEMENTS; index++) {
        bb_heap_store(&runtime->heap, bb_slot_after(first, index, false),
                      bb_block_object(&values, index % VALUES));
    }
    return bb_runtime_start(runtime) ? first : NULL;
}

static void *open_ranges(const void *spec, const struct bb_topology *topology, struct bb_draw draw,
                         struct bb_pace *pace, struct bb_text *obstacle) {
    (void)topology;
    (void)draw;
    struct ranges *ranges = bb_allocate(1, sizeof *ranges);
    ranges->item = spec;
    struct bb_settings settings = bb_default_settings;
    settings.marking = true;
    settings.vector = true;
    settings.satb_buffer_entries = RANGE_ELEMENTS;
    for (enum bb_side side = 0; side < BB_SIDES; side++) {
        struct bb_runtime *runtime = ranges->runtimes[side] = bb_checked(
            bb_runtime_create(bb_barrier_named(side == BB_BARRIER ? "satb-hoisted" : "satb"),
                              settings, (struct bb_pages){0}, GENERATION_BYTES));
        ranges->elements[side] = start_with_array(runtime);
        if (!ranges->elements[side]) {
            *obstacle = bb_format("%s", bb_runtime_error(runtime));
            close_ranges(ranges);
            return NULL;
        }
    }
    *pace = (struct bb_pace){.slice_operations = SLICE_ELEMENTS,
                             .slices_per_epoch = settings.epoch_operations / SLICE_ELEMENTS,
                             .pass_operations = settings.epoch_operations};
    return ranges;
}

/* The marking test is made once, as in the bulk barrier. */
static __attribute__((noinline)) void log_one_by_one(struct bb_thread *thread,
                                                     struct bb_slot *first) {
    struct bb_context context = {.thread = thread};
    for (size_t index = 0; index < RANGE_ELEMENTS; index++) {
        bb_satb_log_old(context, bb_slot_after(first, index, false));
    }
}

static size_t run_ranges(void *state, enum bb_side side, unsigned index, size_t operations) {
    struct ranges *ranges = state;
    struct bb_thread *thread = ranges->runtimes[side]->threads[index];
    struct bb_queue *queue = &thread->satb_queue;
    size_t done = 0;
    for (; done < operations; done += RANGE_ELEMENTS) {
        if (side == BB_BASELINE) {
            log_one_by_one(thread, ranges->elements[side]);
        } else {
            bb_satb_log_range(queue, ranges->elements[side], RANGE_ELEMENTS, false, true);
        }
        /* The array keeps its values alive, so the marking loses nothing by this. */
        if (!ranges->item->hands_over) {
            queue->index_bytes = RANGE_ELEMENTS * sizeof(void *);
        }
    }
    return done;
}

static bool end_epoch(void *state, enum bb_side side) {
    struct ranges *ranges = state;
    bb_runtime_collect(ranges->runtimes[side]);
    return true;
}

const struct bb_subject bb_range_logging_subject = {
    .open = open_ranges, .run = run_ranges, .close = close_ranges, .end_epoch = end_epoch};
