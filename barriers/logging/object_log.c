/* The object-remembering barrier.
 *
 * Invariant: an old object written since its last scan is in the log, once.
 * Source: MMTk's object barrier.
 * Fast path: a test of the object's bit in a side bitmap. Slot and value are ignored. */
#include <barrierbench.h>

BB_INLINE void log_object(struct bb_context context, struct bb_write write) {
    bb_log_once(context, write.object);
}

BB_DEFINE_POST_BARRIER(logged, log_object, false)

BB_INLINE void copy(struct bb_context context, struct bb_copy range) {
    bb_copy(context, range);
    bb_log_once(context, range.array);
}

static const struct bb_fast_paths paths = {BB_WRITE_HOOKS(logged, copy)};

BB_DEFINE_BARRIER(object_log, paths, BB_FINDS_OLD_TO_YOUNG | BB_IS_FEATURED, .name = "object-log",
                  .family = "logging",
                  .summary = "logs an old object on its first write in an epoch (MMTk)",
                  .invariant = "every old-to-young reference is found from the logged objects",
                  .collectors = {&bb_object_log_collector});
