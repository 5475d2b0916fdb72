/* JEP 522's post barrier with its two filters turned into conditional moves. No HotSpot has it.
 *
 * Invariant and ordering: those of g1-post-jep522, whose cards it marks exactly.
 * Fast path: a filtered store is sent to a stand-in card that is never clean. One branch is left,
 * which jumps over the mark for all but a card's first store in an epoch. */
#include <barrierbench.h>

static const uint8_t stand_in = BB_CARD_DIRTY;

BB_INLINE void mark(struct bb_context context, struct bb_write write) {
    if (bb_needs_no_card(context, write)) {
        return;
    }
    if (context.mode.assembly) {
        bb_asm_load_and_mark_if_clean(bb_asm_g1_card_or(&context.thread->constants.card_base,
                                                        write.slot, write.value, &stand_in));
        return;
    }
    if (context.mode.counting && bb_g1_is_filtered(context, write)) {
        return;
    }
    uintptr_t card = (uintptr_t)bb_card_for(bb_jep522_card_base(context), write.slot);
    /* A mask, since compilers make a branch of the conditional operator. */
    uintptr_t passes =
        -(uintptr_t)(bb_differ_in_region((uintptr_t)write.slot, (uintptr_t)write.value) &
                     (write.value != NULL));
    bb_jep522_mark(context, (uint8_t *)((card & passes) | ((uintptr_t)&stand_in & ~passes)));
}

BB_DEFINE_POST_BARRIER(branchless, mark, true)

static const struct bb_fast_paths paths = {BB_WRITE_HOOKS(branchless, bb_jep522_copy)};

BB_DEFINE_BARRIER(g1_post_branchless, paths, BB_JEP522_TRAITS, .name = "g1-post-branchless",
                  .family = "card", .summary = "as g1-post-jep522, with no branch in the filters",
                  .invariant = BB_JEP522_INVARIANT, .collectors = {&bb_swapping_card_collector});
