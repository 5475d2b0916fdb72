/* The card mark of Serial and Parallel, unconditional and with UseCondCardMark.
 *
 * Invariant: a slot written since the last scan lies on a dirty card, or is a field of an object
 * whose header does.
 * Source: Wilson and Moher 1989; Hölzle 1993; HotSpot's card table barrier set.
 * Fast path: a shift and a byte store; or a shift, a compare and a branch. The value is never
 * looked at. No fence: the collector reads cards at a safepoint, or after a handshake. */
#include <barrierbench.h>

/* Imprecise for a field, precise for an element. */
BB_INLINE void *marked_address(struct bb_write write) {
    return write.element ? (void *)write.slot : (void *)write.object;
}

BB_INLINE void mark(struct bb_context context, struct bb_write write) {
    uintptr_t base = context.constants.card_base;
    if (bb_needs_no_card(context, write)) {
        return;
    }
    bb_count_exit(context, "card-marked");
    if (context.mode.assembly) {
        bb_asm_card_mark(base, (uintptr_t)marked_address(write));
    } else {
        bb_card_store(bb_card_for(base, marked_address(write)), BB_CARD_DIRTY);
    }
}

BB_INLINE void mark_conditionally(struct bb_context context, struct bb_write write) {
    uintptr_t base = context.constants.card_base;
    if (bb_needs_no_card(context, write)) {
        return;
    }
    if (context.mode.assembly) {
        bb_asm_card_mark_conditionally(base, (uintptr_t)marked_address(write));
        return;
    }
    uint8_t *card = bb_card_for(base, marked_address(write));
    /* No hint, since C2 too leaves the store in line. */
    if (bb_card_load(card) == BB_CARD_DIRTY) {
        bb_count_exit(context, "already-dirty");
        return;
    }
    bb_count_exit(context, "card-marked");
    bb_card_store(card, BB_CARD_DIRTY);
}

/* No HotSpot has this one. On Zen 3, a store of less than 32 bits waits some five cycles for the
 * last such store to its word, as if it had to read the word first. This writes the whole word, and
 * so leaves the collector up to four times as much to scan. */
BB_INLINE void mark_word(struct bb_context context, struct bb_write write) {
    _Static_assert(BB_CARD_DIRTY == 0, "a zero word is four dirty cards");
    uintptr_t index = bb_shift_to_card((uintptr_t)marked_address(write)) & -sizeof(uint32_t);
    uint32_t *cards = (uint32_t *)(context.constants.card_base + index);
    if (bb_needs_no_card(context, write)) {
        return;
    }
    bb_count_exit(context, "card-marked");
    if (context.mode.assembly) {
        bb_asm_card_dirty_four(cards);
    } else {
        __atomic_store_n(cards, 0, __ATOMIC_RELAXED);
    }
}

/* From the last card down, and never conditional. */
BB_INLINE void copy(struct bb_context context, struct bb_copy range) {
    bb_copy(context, range);
    struct bb_card_range cards = bb_cards_of_copy(context, context.constants.card_base, range);
    for (uint8_t *card = cards.last; card >= cards.first; card--) {
        bb_count_exit(context, "card-marked");
        if (context.mode.assembly) {
            bb_asm_card_dirty(card);
        } else {
            bb_card_store(card, BB_CARD_DIRTY);
        }
    }
}

BB_DEFINE_POST_BARRIER(plain, mark, false)
BB_DEFINE_POST_BARRIER(conditional, mark_conditionally, false)
BB_DEFINE_POST_BARRIER(word, mark_word, false)

static const struct bb_fast_paths paths = {BB_WRITE_HOOKS(plain, copy)};
static const struct bb_fast_paths conditional_paths = {BB_WRITE_HOOKS(conditional, copy)};
static const struct bb_fast_paths word_paths = {BB_WRITE_HOOKS(word, copy)};

enum {
    TRAITS = BB_USES_CARDS | BB_SCANS_TABLE | BB_SUPPORTS_NARROW | BB_FINDS_OLD_TO_YOUNG
};

static const char invariant[] = "every old-to-young reference is found from the dirty cards";

BB_DEFINE_BARRIER(card, paths, TRAITS | BB_IS_FEATURED, .name = "card", .family = "card",
                  .summary = "dirties the card on every store (Serial, Parallel)",
                  .invariant = invariant, .collectors = {&bb_card_collector});

BB_DEFINE_BARRIER(card_cond, conditional_paths, TRAITS | BB_IS_FEATURED, .name = "card-cond",
                  .family = "card",
                  .summary = "dirties the card only if it is not dirty (UseCondCardMark)",
                  .invariant = invariant, .collectors = {&bb_card_collector});

BB_DEFINE_BARRIER(card_word, word_paths, TRAITS, .name = "card-word", .family = "card",
                  .summary = "as card, with one 32-bit store that dirties four cards",
                  .invariant = invariant, .collectors = {&bb_card_collector});
