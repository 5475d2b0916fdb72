/* Release 0.1.0's form of BB_FREE_AT_ONCE: an object is freed as soon as its count is zero. */
#ifndef BB_0_1_BARRIERS_RC_PROMPT_FREEING_H
#define BB_0_1_BARRIERS_RC_PROMPT_FREEING_H

#include "barriers/rc/freeing.h"
#include "barriers/rc/immediate.h"

BB_INLINE bool bb_drop_child(struct bb_context context, struct bb_local reference) {
    return bb_drop_count(context, reference.object);
}

BB_INLINE void bb_at_zero(struct bb_context context, struct bb_object *object) {
    bb_free_dead(context.thread, object);
}

#endif
