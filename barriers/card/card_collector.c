/* Finds, cleans and scans dirty cards, for the barriers that have no fence and no queue.
 *
 * Paused, it sweeps the mutators' table. Concurrent, it first gets the marks onto a second table
 * that it owns: JEP 522 swaps the two, and Parallel's table, whose base is a constant, has them
 * moved across. A handshake then stands in for the fence that the barrier lacks: a store that
 * found its card still dirty is visible before the sweep begins. */
#include "barriers/card/card_table.h"

enum {
    STEP_CARDS = 64
};

enum phase {
    IDLE,
    REQUESTED,
    HANDSHAKING,
    SWEEPING
};

struct card_collector {
    struct bb_runtime *runtime;
    bool swapping;
    struct bb_side_table mutators;
    struct bb_side_table refinement;
    enum phase phase;
    size_t region; /* where the sweep stands */
    size_t card_in_region;
};

static void *create(struct bb_runtime *runtime, bool swapping) {
    struct card_collector *collector = bb_runtime_allocate(runtime, sizeof *collector);
    const struct bb_heap *heap = &runtime->heap;
    unsigned shift = runtime->settings.card_shift;
    if (!collector || !bb_side_table_init(&collector->mutators, heap, shift, BB_CARD_CLEAN) ||
        !bb_side_table_init(&collector->refinement, heap, shift, BB_CARD_CLEAN)) {
        return NULL;
    }
    collector->runtime = runtime;
    collector->swapping = swapping;
    runtime->constants.card_base = collector->mutators.biased_base;
    return collector;
}

static void *create_fixed(struct bb_runtime *runtime) {
    return create(runtime, false);
}

static void *create_swapping(struct bb_runtime *runtime) {
    return create(runtime, true);
}

static void rewind_sweep(struct card_collector *collector) {
    collector->region = 0;
    collector->card_in_region = 0;
}

/* Cleans and returns the next card that is not clean. Null at the table's end. */
static uint8_t *take_marked_card(struct card_collector *collector, struct bb_side_table table) {
    const struct bb_heap *heap = &collector->runtime->heap;
    for (; collector->region < heap->region_count; collector->region++) {
        const struct bb_region *region = &heap->regions[collector->region];
        uint8_t *first = bb_side_table_byte(table, region->bottom);
        uint8_t *end = bb_side_table_end(table, region);
        uint8_t *card = bb_find_other_byte(first + collector->card_in_region, end, BB_CARD_CLEAN,
                                           collector->runtime->settings.vector);
        if (card < end) {
            collector->card_in_region = (size_t)(card + 1 - first);
            bb_card_store(card, BB_CARD_CLEAN);
            return card;
        }
        collector->card_in_region = 0;
    }
    return NULL;
}

/* True at the table's end. */
static bool sweep(struct card_collector *collector, struct bb_side_table table, size_t card_limit,
                  bool mark_to_young) {
    for (size_t swept = 0; swept < card_limit; swept++) {
        uint8_t *card = take_marked_card(collector, table);
        if (!card) {
            return true;
        }
        char *address = bb_side_table_address(table, card);
        if (!bb_heap_is_young(&collector->runtime->heap, address) &&
            bb_card_scan(collector->runtime, table, card, !collector->swapping) && mark_to_young) {
            bb_card_store(bb_side_table_byte(collector->mutators, address), BB_CARD_TO_YOUNG);
        }
    }
    return false;
}

static void take_over_marks(struct card_collector *collector) {
    struct bb_side_table marked = collector->mutators;
    if (collector->swapping) {
        collector->mutators = collector->refinement;
        collector->refinement = marked;
        collector->runtime->constants.card_base = collector->mutators.biased_base;
        return;
    }
    rewind_sweep(collector);
    for (uint8_t *card; (card = take_marked_card(collector, marked));) {
        char *address = bb_side_table_address(marked, card);
        *bb_side_table_byte(collector->refinement, address) = BB_CARD_DIRTY;
    }
}

static void start_epoch(void *state) {
    struct card_collector *collector = state;
    if (collector->phase == IDLE && collector->runtime->settings.concurrent) {
        collector->phase = REQUESTED;
    }
}

static bool work(void *state) {
    struct card_collector *collector = state;
    if (collector->phase == REQUESTED) {
        take_over_marks(collector);
        bb_handshake_begin(collector->runtime, NULL, NULL);
        collector->phase = HANDSHAKING;
        return true;
    }
    if (collector->phase == HANDSHAKING && bb_handshake_is_done(collector->runtime)) {
        rewind_sweep(collector);
        collector->phase = SWEEPING;
    }
    if (collector->phase != SWEEPING) {
        return false;
    }
    if (sweep(collector, collector->refinement, STEP_CARDS, collector->swapping)) {
        collector->phase = IDLE;
    }
    return true;
}

static void sweep_whole(struct card_collector *collector, struct bb_side_table table) {
    rewind_sweep(collector);
    sweep(collector, table, SIZE_MAX, false);
}

static void end_epoch(void *state, bool thorough) {
    struct card_collector *collector = state;
    if (collector->runtime->settings.concurrent && !thorough) {
        return;
    }
    if (collector->phase >= HANDSHAKING) {
        sweep_whole(collector, collector->refinement);
    }
    sweep_whole(collector, collector->mutators);
    collector->phase = IDLE;
}

const struct bb_collector bb_card_collector = {
    .create = create_fixed, .start_epoch = start_epoch, .work = work, .end_epoch = end_epoch};

const struct bb_collector bb_swapping_card_collector = {
    .create = create_swapping, .start_epoch = start_epoch, .work = work, .end_epoch = end_epoch};
