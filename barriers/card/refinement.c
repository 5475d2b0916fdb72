/* G1's refinement up to JDK 25: buffers of dirty cards become remembered-set entries. */
#include <barrierbench.h>

#include <stdlib.h>

/* G1UpdateBufferSize */
enum {
    BUFFER_CARDS = 256
};

struct refinement {
    struct bb_runtime *runtime;
    struct bb_side_table cards;
    struct bb_queue_set *set;
};

void bb_g1_dirty_range(struct bb_thread *thread, struct bb_card_range cards) {
    uint8_t *card = cards.first;
    for (; card <= cards.last && bb_card_load(card) == BB_CARD_YOUNG; card++) {
        bb_tally_exit(&thread->tally, "young-card");
    }
    if (card > cards.last) {
        return;
    }
    bb_tally_event(&thread->tally, BB_FENCES, 1);
    bb_asm_store_load_fence();
    for (; card <= cards.last; card++) {
        bool clean = bb_card_load(card) == BB_CARD_CLEAN;
        bb_tally_exit(&thread->tally, clean ? "card-queued" : "already-dirty");
        if (clean) {
            bb_card_store(card, BB_CARD_DIRTY);
            bb_queue_push(&thread->log_queue, card);
        }
    }
}

static int by_descending_address(const void *left, const void *right) {
    uintptr_t left_card = (uintptr_t) * (void *const *)left;
    uintptr_t right_card = (uintptr_t) * (void *const *)right;
    return (left_card < right_card) - (left_card > right_card);
}

static void refine(void *state, void **cards, size_t count) {
    struct refinement *refinement = state;
    for (size_t index = 0; index < count; index++) {
        bb_card_store(cards[index], BB_CARD_CLEAN);
    }
    /* One fence for the buffer; it pairs with the barrier's. */
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    qsort(cards, count, sizeof *cards, by_descending_address);
    for (size_t index = 0; index < count; index++) {
        const uint8_t *card = cards[index];
        bb_remember_range(refinement->runtime, bb_side_table_address(refinement->cards, card),
                          bb_side_table_address(refinement->cards, card + 1), false);
    }
}

static void assist(void *state, void **cards, size_t count, struct bb_tally *tally) {
    bb_tally_event(tally, BB_FENCES, 1);
    refine(state, cards, count);
}

static void *create(struct bb_runtime *runtime) {
    const struct bb_heap *heap = &runtime->heap;
    struct refinement *refinement = bb_runtime_allocate(runtime, sizeof *refinement);
    if (!refinement || !bb_card_table_create(&refinement->cards, runtime)) {
        return NULL;
    }
    for (size_t index = 0; index < heap->region_count; index++) {
        if (bb_heap_is_young(heap, heap->regions[index].bottom)) {
            bb_side_table_fill(refinement->cards, &heap->regions[index], BB_CARD_YOUNG);
        }
    }
    size_t buffer_entries = runtime->settings.log_buffer_entries;
    struct bb_queue_set_options options = {
        .design = &bb_lock_free_design,
        .buffer_entries = buffer_entries ? buffer_entries : BUFFER_CARDS,
        .starts_active = true,
        .assist = assist,
        .context = refinement,
    };
    refinement->runtime = runtime;
    refinement->set = bb_runtime_queue_set(runtime, options, bb_runtime_epoch_operations(runtime));
    runtime->constants.card_base = refinement->cards.biased_base;
    return refinement->set ? refinement : NULL;
}

static void attach(void *state, struct bb_thread *thread) {
    struct refinement *refinement = state;
    bb_queue_attach(&thread->log_queue, refinement->set, &thread->tally);
}

static void detach(void *state, struct bb_thread *thread) {
    (void)state;
    bb_queue_detach(&thread->log_queue);
}

static bool work(void *state) {
    struct refinement *refinement = state;
    return bb_queue_set_consume_one(refinement->set, refine, refinement);
}

static void end_epoch(void *state, bool thorough) {
    struct refinement *refinement = state;
    if (refinement->runtime->settings.concurrent && !thorough) {
        bb_queue_set_flush_all(refinement->set);
    } else {
        bb_queue_set_consume_all(refinement->set, refine, refinement);
    }
}

const struct bb_collector bb_refinement_collector = {.create = create,
                                                     .attach = attach,
                                                     .detach = detach,
                                                     .work = work,
                                                     .end_epoch = end_epoch,
                                                     .is_concurrent = true};
