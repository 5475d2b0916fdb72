/* Logging with no branch on null. The old value is written below the index whatever it is, and the
 * index steps only if it was not null. The place below the index is dead, so a null there is never
 * read. */
#ifndef BB_BARRIERS_SATB_BRANCHLESS_LOG_H
#define BB_BARRIERS_SATB_BRANCHLESS_LOG_H

#include "barriers/satb/pre_barrier.h"

BB_INLINE bool bb_satb_try_push_unless_null(struct bb_context context, struct bb_object *old) {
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

BB_INLINE void bb_satb_log_without_branch(struct bb_context context, struct bb_object *old) {
    bb_count_exit(context, old ? "old-logged" : "old-null");
    if (bb_satb_try_push_unless_null(context, old)) {
        return;
    }
    /* Or clang would test for null first, on every store. */
    __asm__ volatile("" : "+r"(old));
    if (old) {
        bb_queue_push_slow(&context.thread->satb_queue, old);
    }
}

#endif
