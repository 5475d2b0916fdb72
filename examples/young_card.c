/* A starting point: a card mark that is skipped unless the value is young.
 *
 * Invariant: a slot that was given a young value lies on a dirty card, or is a field of an object
 * whose header does. */
#include <barrierbench.h>

BB_INLINE void store(struct bb_context context, struct bb_write write) {
    bb_store(context, write);
    /* The young generation lies above the old one, so null counts as old. */
    if (BB_LIKELY((uintptr_t)write.value < context.constants.young_base)) {
        bb_count_exit(context, "old-value");
        return;
    }
    bb_count_exit(context, "card-marked");
    void *marked = write.element ? (void *)write.slot : (void *)write.object;
    bb_card_store(bb_card_for(context.constants.card_base, marked), BB_CARD_DIRTY);
}

BB_INLINE void copy(struct bb_context context, struct bb_copy range) {
    bb_copy_by_stores(context, range, store);
}

static const struct bb_fast_paths paths = {.store = store, .copy = copy};

BB_DEFINE_BARRIER(young_card, paths,
                  BB_C_ONLY | BB_SUPPORTS_NARROW | BB_USES_CARDS | BB_FINDS_OLD_TO_YOUNG,
                  .name = "young-card", .summary = "dirties the card only for a young value",
                  .collectors = {&bb_card_collector});
