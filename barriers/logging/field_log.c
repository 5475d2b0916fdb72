/* The field-logging barrier, in its generational use.
 *
 * Invariant: an old slot written since its last scan is in the log, once.
 * Source: Blackburn, "Design and Analysis of Field-Logging Write Barriers", 2019; MMTk's LXR.
 * Fast path: a test of the slot's bit in a side bitmap, before the store. The collector reads the
 * slot only after a handshake, which cannot fall between the test and the store. */
#include <barrierbench.h>

BB_INLINE void log_slot(struct bb_context context, struct bb_slot *slot) {
    bb_log_once(context, slot);
}

BB_INLINE void logged_store(struct bb_context context, struct bb_write write) {
    log_slot(context, write.slot);
    bb_store(context, write);
}

BB_INLINE bool logged_compare_and_set(struct bb_context context, struct bb_write write,
                                      struct bb_object *expected) {
    log_slot(context, write.slot);
    return bb_compare_and_set(context, write, expected);
}

BB_INLINE void logged_exchange(struct bb_context context, struct bb_write write,
                               struct bb_local *old) {
    log_slot(context, write.slot);
    bb_exchange_slot(context, write, old);
}

BB_INLINE void copy(struct bb_context context, struct bb_copy range) {
    bb_copy_after_each_unlogged(context, range, log_slot);
}

static const struct bb_fast_paths paths = {BB_WRITE_HOOKS(logged, copy)};

BB_DEFINE_BARRIER(field_log, paths, BB_FINDS_OLD_TO_YOUNG, .name = "field-log", .family = "logging",
                  .summary = "logs an old slot on its first write in an epoch (LXR's test)",
                  .invariant = "every old-to-young reference is found from the logged slots",
                  .collectors = {&bb_field_log_collector});
