/* One operation through a barrier's kernel, where the scheduler can interrupt it. */
#ifndef BB_HARNESS_VERIFY_KERNEL_CALLS_H
#define BB_HARNESS_VERIFY_KERNEL_CALLS_H

#include "kernels/accesses.h"

size_t bb_run_kernel(struct bb_thread *thread, struct bb_mode mode, enum bb_loop loop,
                     struct bb_stream *stream, size_t operations);

/* Through the general loop. The timed kernels drop the result of a load or an atomic, so unless
 * `result` is null, the counting build runs in their place. */
void bb_run_access(struct bb_thread *thread, struct bb_mode mode, struct bb_access first,
                   struct bb_access second, uintptr_t *result);

/* A store that is `initialising` or `is_literal_null`, through the loop that replays. No other loop
 * tells a barrier of a literal null. */
void bb_run_compiled_store(struct bb_thread *thread, struct bb_mode mode, struct bb_write write);

#endif
