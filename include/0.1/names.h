/* What <barrierbench.h> gave in release 0.1.0, and today's interface does not. */
#ifndef BB_0_1_NAMES_H
#define BB_0_1_NAMES_H

#include <barrierbench/barrier.h>
#include <barrierbench/marker.h>
#include <pthread.h>

/* Structures gain optional fields at their ends. A plug-in that fills one by position must still
 * compile with -Wextra -Werror. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

BB_INLINE bool bb_marker_is_ready_for_remark(struct bb_marker *marker) {
    return bb_marker_should_finish(marker, false);
}

// NOLINTBEGIN(readability-redundant-declaration)
const struct bb_kernel *bb_barrier_kernel(const struct bb_barrier *barrier, struct bb_mode mode,
                                          enum bb_loop loop);
bool bb_barrier_makes_promise(const struct bb_barrier *barrier);
bool bb_barrier_has_collector(const struct bb_barrier *barrier);
bool bb_barrier_can_be_concurrent(const struct bb_barrier *barrier);
// NOLINTEND(readability-redundant-declaration)

#endif
