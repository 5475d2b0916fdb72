/* Release 0.1.0's form of recursive_freeing.h: the file that includes this defines bb_drop_child,
 * and gets bb_free_dead. */
#ifndef BB_0_1_BARRIERS_RC_FREEING_H
#define BB_0_1_BARRIERS_RC_FREEING_H

#include "barriers/rc/recursive_freeing.h"

BB_INLINE bool bb_drop_child(struct bb_context context, struct bb_local reference);
BB_DEFINE_FREEING(bb_free_dead, bb_drop_child)

#endif
