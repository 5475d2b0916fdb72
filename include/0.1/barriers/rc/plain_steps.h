/* Release 0.1.0's form of bb_plain_count_steps. */
#ifndef BB_0_1_BARRIERS_RC_PLAIN_STEPS_H
#define BB_0_1_BARRIERS_RC_PLAIN_STEPS_H

#include "barriers/rc/immediate.h"

BB_INLINE void bb_count_up(struct bb_context context, struct bb_object *object) {
    bb_increment(context, object);
}

BB_INLINE bool bb_count_down(struct bb_context context, struct bb_object *object) {
    return bb_decrement(context, object);
}

BB_INLINE bool bb_is_only_reference(struct bb_context context, const struct bb_object *object) {
    (void)context;
    return object->count == 1;
}

#endif
