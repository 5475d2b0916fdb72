/* What Shenandoah's barriers read of the collector's state. */
#ifndef BB_BARRIERS_SHENANDOAH_GC_STATE_H
#define BB_BARRIERS_SHENANDOAH_GC_STATE_H

#include <barrierbench/relocator.h>

/* Indices of constants.own. */
enum {
    BB_SHENANDOAH_GC_STATE, /* read from the thread each time; its low byte is the state */
    BB_SHENANDOAH_COLLECTION_SET
};

enum bb_shenandoah_state {
    BB_SHENANDOAH_HAS_FORWARDED = 1 << 0,
    BB_SHENANDOAH_MARKING = 1 << 1
};

BB_INLINE const uint8_t *bb_shenandoah_gc_state(const struct bb_thread *thread) {
    return (const uint8_t *)&thread->constants.own[BB_SHENANDOAH_GC_STATE];
}

#endif
