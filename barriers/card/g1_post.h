/* G1's post barrier, before and after JEP 522. Both mark precisely, and both first leave if the
 * store stays within its region or stores null.
 *
 * Invariant: every reference from an old region to another region reaches the remembered set.
 * Source: Detlefs et al. 2004; HotSpot's G1 barrier set in JDK 25 and in JDK 26. */
#ifndef BB_BARRIERS_CARD_G1_POST_H
#define BB_BARRIERS_CARD_G1_POST_H

#include "barriers/card/card_table.h"

enum {
    BB_G1_POST_TRAITS =
        BB_USES_CARDS | BB_USES_REGIONS | BB_SUPPORTS_NARROW | BB_FINDS_CROSS_REGION,
    BB_JEP522_TRAITS = BB_G1_POST_TRAITS | BB_SCANS_TABLE
};

#define BB_JEP522_INVARIANT "every cross-region reference is found from the two card tables"

BB_INLINE bool bb_g1_is_filtered(struct bb_context context, struct bb_write write) {
    if (bb_needs_no_card(context, write)) {
        return true;
    }
    if (context.mode.assembly) {
        return bb_asm_g1_is_filtered(write.slot, write.value);
    }
    if (!bb_differ_in_region((uintptr_t)write.slot, (uintptr_t)write.value)) {
        bb_count_exit(context, "same-region");
        return true;
    }
    /* Or GCC would compute both tests as values, and combine them. */
    __asm__ volatile("");
    if (!write.value) {
        bb_count_exit(context, "new-null");
        return true;
    }
    return false;
}

/* Up to JDK 25. The fence orders the reference store before the second read of the card. It pairs
 * with the fence that refinement puts between cleaning a card and reading its slots: either this
 * thread sees the clean card, or refinement sees the reference. tests/barriers/card_fence.pml. */
BB_INLINE void bb_g1_after_store(struct bb_context context, struct bb_write write) {
    if (bb_g1_is_filtered(context, write)) {
        return;
    }
    uint8_t *card;
    if (context.mode.assembly) {
        card = bb_asm_card_address(context.constants.card_base, (uintptr_t)write.slot);
        if (bb_asm_card_is_young(card) || bb_asm_fence_then_card_is_dirty(card)) {
            return;
        }
        bb_asm_card_dirty(card);
    } else {
        card = bb_card_for(context.constants.card_base, write.slot);
        if (BB_LIKELY(bb_card_load(card) == BB_CARD_YOUNG)) {
            bb_count_exit(context, "young-card");
            return;
        }
        bb_count_event(context, BB_FENCES, 1);
        __atomic_thread_fence(__ATOMIC_SEQ_CST);
        if (BB_LIKELY(bb_card_load(card) == BB_CARD_DIRTY)) {
            bb_count_exit(context, "already-dirty");
            return;
        }
        bb_count_exit(context, "card-queued");
        bb_card_store(card, BB_CARD_DIRTY);
    }
    bb_enqueue(context, &context.thread->log_queue, card);
}

/* bb_g1_store, bb_g1_compare_and_set and bb_g1_exchange. */
BB_DEFINE_POST_BARRIER(bb_g1, bb_g1_after_store, true)

BB_SLOW_PATH void bb_g1_dirty_range(struct bb_thread *thread, struct bb_card_range cards);

BB_INLINE void bb_g1_copy(struct bb_context context, struct bb_copy copy) {
    bb_copy(context, copy);
    bb_count_event(context, BB_SLOW_PATHS, 1);
    bb_g1_dirty_range(context.thread, bb_cards_of_copy(context, context.constants.card_base, copy));
}

/* JEP 522 asks "is it clean", not "is it dirty", so that it never overwrites BB_CARD_TO_YOUNG. */
BB_INLINE void bb_jep522_mark(struct bb_context context, uint8_t *card) {
    if (context.mode.assembly) {
        bb_asm_mark_if_clean(card);
        return;
    }
    /* Even odds, so that the store stays in line, as HotSpot's does. GCC 16 would move it out. */
    if (__builtin_expect_with_probability(bb_card_load(card) != BB_CARD_CLEAN, true, 0.5)) {
        bb_count_exit(context, "not-clean");
        return;
    }
    bb_count_exit(context, "card-marked");
    bb_card_store(card, BB_CARD_DIRTY);
}

/* The base is loaded from the thread for every store, because a handshake may have swapped it. */
BB_INLINE uintptr_t bb_jep522_card_base(struct bb_context context) {
    return __atomic_load_n(&context.thread->constants.card_base, __ATOMIC_RELAXED);
}

/* No fence, queue, call or young test, and no cold block: each exit is a branch to the end. */
BB_INLINE void bb_jep522_after_store(struct bb_context context, struct bb_write write) {
    if (bb_g1_is_filtered(context, write)) {
        return;
    }
    bb_jep522_mark(context, context.mode.assembly
                                ? bb_asm_card_in_table(&context.thread->constants.card_base,
                                                       (uintptr_t)write.slot)
                                : bb_card_for(bb_jep522_card_base(context), write.slot));
}

/* bb_jep522_store, bb_jep522_compare_and_set and bb_jep522_exchange. */
BB_DEFINE_POST_BARRIER(bb_jep522, bb_jep522_after_store, true)

BB_INLINE void bb_jep522_copy(struct bb_context context, struct bb_copy copy) {
    bb_copy(context, copy);
    struct bb_card_range cards = bb_cards_of_copy(context, bb_jep522_card_base(context), copy);
    for (uint8_t *card = cards.first; card <= cards.last; card++) {
        bb_jep522_mark(context, card);
    }
}

#endif
