/* JEP 522's post barrier behind a test of the holder's address. No HotSpot has it.
 *
 * Invariant and ordering: those of g1-post-jep522, whose old cards it marks exactly. A young object
 * needs no card, since every collection that could free its targets scans it.
 * Fast path: a compare and a branch for a young holder, which a site seldom mispredicts.
 * The VM must keep all young regions, and no others, above one address. That is loaded from the
 * thread for every store, so any safepoint may move it. */
#include <barrierbench.h>

BB_INLINE bool is_young(struct bb_context context, const struct bb_object *holder) {
    const uintptr_t *young_base = &context.thread->constants.young_base;
    bool young = context.mode.assembly
                     ? bb_asm_is_at_or_above(holder, young_base)
                     : (uintptr_t)holder >= __atomic_load_n(young_base, __ATOMIC_RELAXED);
    if (young) {
        bb_count_exit(context, "young-source");
    }
    return young;
}

BB_INLINE void mark(struct bb_context context, struct bb_write write) {
    if (bb_needs_no_card(context, write) || is_young(context, write.object) ||
        bb_g1_is_filtered(context, write)) {
        return;
    }
    uint8_t *card = bb_card_for(bb_jep522_card_base(context), write.slot);
    if (context.mode.assembly) {
        bb_asm_load_and_mark_if_clean(card);
    } else {
        bb_jep522_mark(context, card);
    }
}

BB_DEFINE_POST_BARRIER(old_only, mark, true)

BB_INLINE void copy(struct bb_context context, struct bb_copy range) {
    if (is_young(context, range.array)) {
        bb_copy(context, range);
    } else {
        bb_jep522_copy(context, range);
    }
}

static const struct bb_fast_paths paths = {BB_WRITE_HOOKS(old_only, copy)};

BB_DEFINE_BARRIER(g1_post_old_only, paths, BB_JEP522_TRAITS, .name = "g1-post-old-only",
                  .family = "card", .summary = "as g1-post-jep522, but a young holder leaves first",
                  .invariant = BB_JEP522_INVARIANT, .collectors = {&bb_swapping_card_collector});
