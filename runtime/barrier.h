/* What the harness asks about a barrier. */
#ifndef BB_RUNTIME_BARRIER_H
#define BB_RUNTIME_BARRIER_H

#include <barrierbench/barrier.h>

/* The kernel for a mode, with LSE where the barrier and the CPU both have it; null if none. */
const struct bb_kernel *bb_barrier_kernel(const struct bb_barrier *barrier, struct bb_mode mode,
                                          enum bb_loop loop);

/* Whether `verify` has more to check than that stores are stored. */
bool bb_barrier_makes_promise(const struct bb_barrier *barrier);

/* `settings`, with the heap that the barrier asks for. Its baseline gets the same. */
struct bb_settings bb_barrier_settings(const struct bb_barrier *barrier,
                                       struct bb_settings settings);

/* Whether anything runs at the end of its epochs; and whether any of it can run concurrently. */
bool bb_barrier_has_collector(const struct bb_barrier *barrier);
bool bb_barrier_can_be_concurrent(const struct bb_barrier *barrier);

/* Whether the original of some collector half of it runs beside the mutators. */
bool bb_barrier_is_concurrent(const struct bb_barrier *barrier);

#endif
