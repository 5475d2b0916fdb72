/* The loops compiled once for every barrier, calling its fast paths through their pointers. The
 * counting build runs here, since specialised copies of it would double the code to compile. */
#include "barriers/kernels.h"

size_t bb_run_shared(const struct bb_context *given, enum bb_loop loop, struct bb_stream *stream,
                     size_t operations) {
    struct bb_context context = *given;
    switch (loop) {
    case BB_LOOP_FIELD:
        return bb_loop_field(context, stream, operations);
    case BB_LOOP_ARRAY:
        return bb_loop_array(context, stream, operations);
    case BB_LOOP_COPY:
        return bb_loop_copy(context, stream, operations);
    case BB_LOOP_LIST:
        return bb_loop_list(context, stream, operations);
    case BB_LOOP_APPEND:
        return bb_loop_append(context, stream, operations);
    case BB_LOOP_TREE:
        return bb_loop_tree(context, stream, operations);
    case BB_LOOP_LRU:
        return bb_loop_lru(context, stream, operations);
    case BB_LOOP_CYCLES:
        return bb_loop_cycles(context, stream, operations);
    default:
        return bb_loop_commands(context, stream, operations);
    }
}
