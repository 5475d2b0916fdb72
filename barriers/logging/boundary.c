/* The boundary barrier: the young generation lies above one address.
 *
 * Invariant: every slot that was given a young value while old is in the log, perhaps many times.
 * Source: Blackburn and Hosking, "Barriers: Friend or Foe?", 2004.
 * Fast path: two compares with the boundary. Handing the buffer over orders the store before the
 * collector's read. */
#include <barrierbench.h>

BB_INLINE bool crosses(struct bb_context context, struct bb_write write) {
    uintptr_t young_base = context.constants.young_base;
    if (context.mode.assembly) {
        return bb_asm_crosses_boundary(young_base, write.slot, write.value);
    }
    if (BB_UNLIKELY((uintptr_t)write.slot >= young_base)) {
        bb_count_exit(context, "young-source");
        return false;
    }
    if (BB_LIKELY((uintptr_t)write.value < young_base)) {
        bb_count_exit(context, "old-value");
        return false;
    }
    return true;
}

BB_INLINE void log_slot(struct bb_context context, struct bb_write write) {
    if (crosses(context, write)) {
        bb_count_exit(context, "slot-logged");
        bb_enqueue(context, &context.thread->log_queue, write.slot);
    }
}

BB_DEFINE_POST_BARRIER(logged, log_slot, false)

BB_INLINE void copy(struct bb_context context, struct bb_copy range) {
    if ((uintptr_t)range.to >= context.constants.young_base) {
        bb_count_exit(context, "young-source");
        bb_copy(context, range);
    } else {
        bb_copy_by_stores(context, range, logged_store);
    }
}

static const struct bb_fast_paths paths = {BB_WRITE_HOOKS(logged, copy)};

BB_DEFINE_BARRIER(boundary, paths, BB_FINDS_OLD_TO_YOUNG, .name = "boundary", .family = "logging",
                  .summary = "logs the slot when an old object gets a young value",
                  .invariant = "every old-to-young reference is found from the logged slots",
                  .collectors = {&bb_slot_log_collector});
