/* Finds, cleans and scans dirty cards, for the barriers that have no fence and no queue.
 *
 * Paused, it sweeps the mutators' table. Concurrent, it first gets the marks onto a second table
 * that it owns: JEP 522 swaps the two, and Parallel's table, whose base is a constant, has them
 * moved across. A handshake then stands in for the fence that the barrier lacks: a store that
 * found its card still dirty is visible before the sweep begins. */
#include <barrierbench.h>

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
    struct bb_sweep sweep; /* of the refinement table, beside the mutators */
};

static void *create(struct bb_runtime *runtime, bool swapping) {
    struct card_collector *collector = bb_runtime_allocate(runtime, sizeof *collector);
    if (!collector || !bb_card_table_create(&collector->mutators, runtime) ||
        !bb_card_table_create(&collector->refinement, runtime)) {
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

/* True if the card points to a younger object. Only the table that is not swapped is imprecise. */
static bool remember_card(struct card_collector *collector, char *address) {
    struct bb_runtime *runtime = collector->runtime;
    return bb_remember_range(runtime, address,
                             address + ((size_t)1 << runtime->settings.card_shift),
                             !collector->swapping);
}

static void scan_card(void *collector, char *address) {
    remember_card(collector, address);
}

static void refine_card(void *state, char *address) {
    struct card_collector *collector = state;
    if (remember_card(collector, address) && collector->swapping) {
        bb_card_store(bb_side_table_byte(collector->mutators, address), BB_CARD_TO_YOUNG);
    }
}

static void move_mark(void *state, char *address) {
    struct card_collector *collector = state;
    *bb_side_table_byte(collector->refinement, address) = BB_CARD_DIRTY;
}

static struct bb_sweep whole_heap(struct card_collector *collector, bb_entry_visitor *visit) {
    const struct bb_heap *heap = &collector->runtime->heap;
    return (struct bb_sweep){heap->base, bb_heap_end(heap), visit, collector};
}

static void sweep_whole(struct card_collector *collector, struct bb_side_table table,
                        bb_entry_visitor *visit) {
    struct bb_sweep sweep = whole_heap(collector, visit);
    bb_side_table_sweep(table, &collector->runtime->heap, &sweep, SIZE_MAX);
}

static void take_over_marks(struct card_collector *collector) {
    struct bb_side_table marked = collector->mutators;
    if (collector->swapping) {
        collector->mutators = collector->refinement;
        collector->refinement = marked;
        collector->runtime->constants.card_base = collector->mutators.biased_base;
        return;
    }
    sweep_whole(collector, marked, move_mark);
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
        collector->sweep = whole_heap(collector, refine_card);
        collector->phase = SWEEPING;
    }
    if (collector->phase != SWEEPING) {
        return false;
    }
    if (bb_side_table_sweep(collector->refinement, &collector->runtime->heap, &collector->sweep,
                            STEP_CARDS)) {
        collector->phase = IDLE;
    }
    return true;
}

static void end_epoch(void *state, bool thorough) {
    struct card_collector *collector = state;
    if (collector->runtime->settings.concurrent && !thorough) {
        return;
    }
    if (collector->phase >= HANDSHAKING) {
        sweep_whole(collector, collector->refinement, scan_card);
    }
    sweep_whole(collector, collector->mutators, scan_card);
    collector->phase = IDLE;
}

const struct bb_collector bb_card_collector = {
    .create = create_fixed, .start_epoch = start_epoch, .work = work, .end_epoch = end_epoch};

const struct bb_collector bb_swapping_card_collector = {.is_concurrent = true,
                                                        .create = create_swapping,
                                                        .start_epoch = start_epoch,
                                                        .work = work,
                                                        .end_epoch = end_epoch};
