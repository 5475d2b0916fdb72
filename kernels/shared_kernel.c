/* The loops compiled once for every barrier, calling its fast paths through their pointers. The
 * counting build runs here, since specialised copies of it would double the code to compile. */
#include "kernels/define.h"

#define RUN_LOOP(name, constant, ...) \
    case constant:                    \
        return bb_loop_##name(__VA_ARGS__);

size_t bb_run_shared(const struct bb_context *context, enum bb_loop loop, struct bb_stream *stream,
                     size_t operations) {
    switch (loop) {
        BB_EACH_LOOP(RUN_LOOP, *context, stream, operations)
    default:
        __builtin_unreachable();
    }
}
