/* Two pre barriers that no HotSpot has. Both log exactly what `satb` does.
 *
 * satb-branchless has no branch on a null old value.
 *
 * satb-hoisted tests the flag once for each kernel call, and has a copy of the loop for each
 * answer. That is sound because marking starts and stops only at safepoints, and a kernel has none.
 * For the same reason it can keep the queue's index in a register. It still stores the index, for
 * the slow path to find, but no store waits to load what the last one wrote. Its full buffers are
 * filtered by vectors.
 */
#include "barriers/satb/branchless_log.h"

#include <barrierbench.h>

BB_INLINE void store_without_branch(struct bb_context context, struct bb_write write) {
    if (bb_satb_is_active(context)) {
        bb_satb_log_without_branch(context, bb_load(context, write.slot));
    } else {
        bb_count_exit(context, "marking-off");
    }
    bb_store(context, write);
}

/* The loops that all barriers share have no copy, so there it is the queue's own. */
BB_INLINE size_t *held_index(struct bb_context context) {
    size_t *copy = (size_t *)context.constants.own[1];
    return copy ? copy : &context.thread->satb_queue.index_bytes;
}

/* After anything else has pushed. */
BB_INLINE void reload_index(struct bb_context context) {
    if (context.mode.marking) {
        *held_index(context) = context.thread->satb_queue.index_bytes;
    }
}

BB_INLINE bool try_push_at_held_index(struct bb_context context, struct bb_object *old) {
    struct bb_queue *queue = &context.thread->satb_queue;
    size_t index_bytes = *held_index(context);
    if (BB_UNLIKELY(index_bytes == 0)) {
        return false;
    }
    index_bytes -= sizeof(void *);
    *held_index(context) = index_bytes;
    if (context.mode.assembly) {
        bb_asm_queue_push_at(queue, index_bytes, old);
    } else {
        queue->index_bytes = index_bytes;
        *(void **)((char *)queue->entries + index_bytes) = old;
    }
    return true;
}

BB_INLINE void log_at_held_index(struct bb_context context, struct bb_object *old) {
    if (context.mode.assembly ? bb_asm_is_null(old) : BB_UNLIKELY(!old)) {
        bb_count_exit(context, "old-null");
        return;
    }
    bb_count_exit(context, "old-logged");
    if (BB_UNLIKELY(!try_push_at_held_index(context, old))) {
        bb_queue_push_slow(&context.thread->satb_queue, old);
        reload_index(context);
    }
}

BB_INLINE void store_hoisted(struct bb_context context, struct bb_write write) {
    if (context.mode.marking) {
        log_at_held_index(context, bb_load(context, write.slot));
    } else {
        bb_count_exit(context, "marking-off");
    }
    bb_store(context, write);
}

/* The other hooks are those of `satb`. */

BB_INLINE void copy_hoisted(struct bb_context context, struct bb_copy copy) {
    bb_satb_copy(context, copy);
    reload_index(context);
}

BB_INLINE bool compare_and_set_hoisted(struct bb_context context, struct bb_write write,
                                       struct bb_object *expected) {
    bool stored = bb_satb_compare_and_set(context, write, expected);
    reload_index(context);
    return stored;
}

BB_INLINE void exchange_hoisted(struct bb_context context, struct bb_write write,
                                struct bb_local *old) {
    bb_satb_exchange(context, write, old);
    reload_index(context);
}

BB_INLINE void keep_alive_hoisted(struct bb_context context, struct bb_object *object) {
    bb_satb_keep_alive(context, object);
    reload_index(context);
}

static const struct bb_fast_paths branchless_paths = {.store = store_without_branch, BB_SATB_HOOKS};
static const struct bb_fast_paths hoisted_paths = {.store = store_hoisted,
                                                   .copy = copy_hoisted,
                                                   .compare_and_set = compare_and_set_hoisted,
                                                   .exchange = exchange_hoisted,
                                                   .copy_overlapping = copy_hoisted,
                                                   .keep_alive = keep_alive_hoisted};

BB_DEFINE_BARRIER(satb_branchless, branchless_paths, BB_SATB_TRAITS, .name = "satb-branchless",
                  .family = "SATB", .summary = "as satb, with no branch on a null old value",
                  .invariant = BB_SATB_INVARIANT, .collectors = {&bb_satb_collector});

BB_DEFINE_BARRIER(satb_hoisted, hoisted_paths,
                  BB_SATB_TRAITS | BB_HOISTS_MARKING_TEST | BB_HOLDS_SATB_INDEX,
                  .name = "satb-hoisted", .family = "SATB",
                  .summary = "as satb, with one marking test between two safepoints",
                  .invariant = BB_SATB_INVARIANT, .collectors = {&bb_satb_tuned_collector});
