/* Release 0.1.0's form of count_steps.h: the file that includes this defines four functions with
 * these names, and gets bb_counted_store and the other hooks. */
#ifndef BB_0_1_BARRIERS_RC_IMMEDIATE_H
#define BB_0_1_BARRIERS_RC_IMMEDIATE_H

#include "barriers/rc/count_steps.h"

BB_INLINE void bb_count_up(struct bb_context, struct bb_object *);
BB_INLINE bool bb_count_down(struct bb_context, struct bb_object *);
BB_INLINE bool bb_is_only_reference(struct bb_context, const struct bb_object *);
BB_INLINE void bb_at_zero(struct bb_context, struct bb_object *);

static const struct bb_count_steps bb_named_count_steps = {
    .increment = bb_count_up,
    .decrement = bb_count_down,
    .is_only_reference = bb_is_only_reference,
    .at_zero = bb_at_zero,
};
BB_DEFINE_COUNTED_HOOKS(bb_counted, bb_named_count_steps)

#define bb_drop_count bb_counted_drop
#define BB_COUNTED_PATHS BB_COUNTED_HOOKS(bb_counted)

#endif
