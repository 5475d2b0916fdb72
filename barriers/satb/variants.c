/* Two pre barriers that no HotSpot has. Both log exactly what `satb` does, to the same queues.
 *
 * satb-branchless writes the old value below the index whatever it is, and steps the index only if
 * it was not null. The place below the index is dead, so a null there is never read.
 *
 * satb-hoisted tests the flag once for each kernel call, and has a copy of the loop for each
 * answer. That is sound because marking starts and stops only at safepoints, and a kernel has none.
 */
#include <barrierbench.h>

BB_INLINE bool try_push_unless_null(struct bb_context context, struct bb_object *old) {
    struct bb_queue *queue = &context.thread->satb_queue;
    if (context.mode.assembly) {
        return bb_asm_queue_try_push_unless_null(queue, old);
    }
    size_t index_bytes = queue->index_bytes;
    if (BB_UNLIKELY(index_bytes == 0)) {
        return false;
    }
    *(void **)((char *)queue->entries + index_bytes - sizeof(void *)) = old;
    queue->index_bytes = index_bytes - (old != NULL) * sizeof(void *);
    return true;
}

BB_INLINE void store_without_branch(struct bb_context context, struct bb_write write) {
    if (bb_satb_is_active(context)) {
        struct bb_object *old = bb_load(context, write.slot);
        bb_count_exit(context, old ? "old-logged" : "old-null");
        if (!try_push_unless_null(context, old) && old) {
            bb_queue_push_slow(&context.thread->satb_queue, old);
        }
    } else {
        bb_count_exit(context, "marking-off");
    }
    bb_store(context, write);
}

BB_INLINE void store_hoisted(struct bb_context context, struct bb_write write) {
    if (context.mode.marking) {
        bb_satb_log_old(context, write.slot);
    } else {
        bb_count_exit(context, "marking-off");
    }
    bb_store(context, write);
}

static const struct bb_fast_paths branchless_paths = {.store = store_without_branch, BB_SATB_HOOKS};
static const struct bb_fast_paths hoisted_paths = {.store = store_hoisted, BB_SATB_HOOKS};

BB_DEFINE_BARRIER(satb_branchless, branchless_paths, BB_SATB_TRAITS, .name = "satb-branchless",
                  .family = "SATB", .summary = "as satb, with no branch on a null old value",
                  .invariant = BB_SATB_INVARIANT, .collectors = {&bb_satb_collector});

BB_DEFINE_BARRIER(satb_hoisted, hoisted_paths, BB_SATB_TRAITS | BB_HOISTS_MARKING_TEST,
                  .name = "satb-hoisted", .family = "SATB",
                  .summary = "as satb, with one marking test between two safepoints",
                  .invariant = BB_SATB_INVARIANT, .collectors = {&bb_satb_collector});
