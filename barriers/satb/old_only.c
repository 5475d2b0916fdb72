/* A pre barrier that logs nothing for a young holder. No HotSpot has it.
 *
 * Invariant: that of `satb`. A young object either is newer than the snapshot, or is a root that
 * the marker scans before anything else. Once those roots are scanned, no reference of the snapshot
 * can be lost from a young object.
 * Fast path: one compare of the holder with the thread's limit, in place of the test of the flag.
 * The limit is zero with marking off, the top of the address space until the young roots are
 * scanned, and from then on the young generation's base. It is loaded for every store.
 * Ordering: a safepoint or a handshake lowers the limit, so the scan comes before any store that
 * goes unlogged.
 * The VM must keep all young regions, and no others, above one address. */
#include "barriers/satb/branchless_log.h"

#include <barrierbench.h>

BB_INLINE bool must_log(struct bb_context context, const struct bb_object *holder) {
    const uintptr_t *limit = &context.thread->constants.own[BB_SATB_HOLDER_LIMIT];
    if (context.mode.assembly
            ? bb_asm_is_below_limit(holder, limit)
            : BB_UNLIKELY((uintptr_t)holder < __atomic_load_n(limit, __ATOMIC_RELAXED))) {
        return true;
    }
    bb_count_exit(context, context.mode.counting && *limit ? "young-source" : "marking-off");
    return false;
}

BB_INLINE void before_store(struct bb_context context, struct bb_write write) {
    if (must_log(context, write.object)) {
        bb_satb_log_without_branch(context, bb_load(context, write.slot));
    }
}

BB_INLINE void store(struct bb_context context, struct bb_write write) {
    before_store(context, write);
    bb_store(context, write);
}

BB_INLINE bool compare_and_set(struct bb_context context, struct bb_write write,
                               struct bb_object *expected) {
    if (must_log(context, write.object)) {
        bb_satb_log_without_branch(context, expected);
    }
    return bb_compare_and_set(context, write, expected);
}

BB_INLINE void exchange(struct bb_context context, struct bb_write write, struct bb_local *old) {
    before_store(context, write);
    bb_exchange_slot(context, write, old);
}

BB_INLINE void copy(struct bb_context context, struct bb_copy range) {
    if (must_log(context, range.array)) {
        bb_satb_log_destination(context, range);
    }
    bb_copy(context, range);
}

/* A weak reference's target is logged wherever the reference lies, since no snapshot leads to it.
 */
static const struct bb_fast_paths paths = {.store = store,
                                           .copy = copy,
                                           .compare_and_set = compare_and_set,
                                           .exchange = exchange,
                                           .copy_overlapping = copy,
                                           .keep_alive = bb_satb_keep_alive};

BB_DEFINE_BARRIER(satb_old_only, paths, BB_SATB_TRAITS, .name = "satb-old-only", .family = "SATB",
                  .summary = "as satb, but one compare tests for marking and for an old holder",
                  .invariant = BB_SATB_INVARIANT, .collectors = {&bb_satb_old_only_collector});
