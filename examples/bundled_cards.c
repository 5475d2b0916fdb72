/* Side tables of a barrier's own, after .NET: a bit for each card, and a byte for each bundle of
 * cards, in a heap of three generations.
 *
 * Invariant: a slot that was given a value younger than its object lies on a set card, and that
 * card's bundle is set too.
 * Ordering: none is needed, since the collector half reads the tables only at a safepoint. */
#include <barrierbench.h>

enum {
    CARDS,
    BUNDLES
};

enum {
    CARD_SHIFT = 8,
    BUNDLE_SHIFT = 21,
    BUNDLE_SET = 0xff
};

/* Younger generations lie higher, and null lies below them all. */
BB_INLINE unsigned youth(struct bb_context context, const void *address) {
    return ((uintptr_t)address >= context.constants.middle_base) +
           ((uintptr_t)address >= context.constants.young_base);
}

BB_INLINE void store(struct bb_context context, struct bb_write write) {
    bb_store(context, write);
    if (BB_LIKELY(youth(context, write.value) <= youth(context, write.slot))) {
        bb_count_exit(context, "not-younger");
        return;
    }
    if (bb_side_table_is(bb_table(context, CARDS), write.slot, 1)) {
        bb_count_exit(context, "already-set");
        return;
    }
    bb_count_exit(context, "card-set");
    bb_count_event(context, BB_ATOMICS, 1);
    bb_side_table_set(bb_table(context, CARDS), write.slot, 1);
    bb_side_table_set(bb_table(context, BUNDLES), write.slot, BUNDLE_SET);
}

BB_INLINE void copy(struct bb_context context, struct bb_copy range) {
    bb_copy_by_stores(context, range, store);
}

static const struct bb_fast_paths paths = {
    .store = store,
    .copy = copy,
    .tables = {[CARDS] = {.granule_shift = CARD_SHIFT, .bits = 1, .clean = 0},
               [BUNDLES] = {.granule_shift = BUNDLE_SHIFT, .bits = 8, .clean = 0}},
};

/* The collector half has no `create`, so its state is the runtime. */

static void scan_card(void *runtime, char *address) {
    bb_remember_range(runtime, address, address + (1 << CARD_SHIFT), false);
}

static void scan_bundle(void *state, char *address) {
    struct bb_runtime *runtime = state;
    struct bb_sweep cards = {address, address + (1 << BUNDLE_SHIFT), scan_card, runtime};
    bb_side_table_sweep(runtime->tables[CARDS], &runtime->heap, &cards, SIZE_MAX);
}

static void end_epoch(void *state, bool thorough) {
    (void)thorough;
    struct bb_runtime *runtime = state;
    struct bb_sweep bundles = {runtime->heap.base, runtime->heap.young_base, scan_bundle, runtime};
    bb_side_table_sweep(runtime->tables[BUNDLES], &runtime->heap, &bundles, SIZE_MAX);
}

static const struct bb_collector collector = {.end_epoch = end_epoch};

BB_DEFINE_BARRIER(bundled_cards, paths,
                  BB_C_ONLY | BB_SUPPORTS_NARROW | BB_SCANS_TABLE | BB_HAS_THREE_GENERATIONS |
                      BB_FINDS_OLD_TO_YOUNG,
                  .name = "bundled-cards", .summary = "sets a card bit and its bundle (after .NET)",
                  .region_shift = 22, .collectors = {&collector});
