/* The object log of rc-coalescing and rc-ulterior.
 *
 * An object's log_index is zero while it is clean, BB_LOGGED_AS_NEW from its allocation to the next
 * collection, and otherwise the place of its entry: the object, then its slots as they were. */
#ifndef BB_BARRIERS_RC_COALESCING_H
#define BB_BARRIERS_RC_COALESCING_H

#include "barriers/rc/count_word.h"

#define BB_LOGGED_AS_NEW UINT32_MAX

/* One thread's. Places are indices in `words`, which all threads' logs share. */
struct bb_object_log {
    _Alignas(BB_SEPARATE_BYTES) uint64_t *words;
    size_t begin;
    size_t next;
    size_t end;
};

extern const struct bb_collector bb_coalescing_collector;
extern const struct bb_collector bb_ulterior_collector;
extern const struct bb_counting bb_coalesced_counting;

BB_SLOW_PATH void bb_log_object(struct bb_thread *thread, struct bb_object *object);

BB_INLINE void bb_log_before_first_change(struct bb_context context, struct bb_object *object) {
    if (context.mode.assembly
            ? bb_asm_is_logged(object)
            : BB_LIKELY(__atomic_load_n(&object->log_index, __ATOMIC_RELAXED) != 0)) {
        bb_count_exit(context, "logged-or-young");
        return;
    }
    bb_count_exit(context, "first-write");
    bb_log_object(context.thread, object);
}

#endif
