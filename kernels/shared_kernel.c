/* The loops compiled once for all barriers, calling their fast paths through pointers. Whatever is
 * not timed runs here: the counting of exits, and the verifier's single steps. */
#include "kernels/define.h"

#include <err.h>
#include <stdlib.h>

/* A function for each loop, since one that held them all would take longer to compile. */
#define DEFINE_LOOP(name, ...)                                                                  \
    static __attribute__((noinline))                                                            \
    size_t run_##name(struct bb_context context, struct bb_stream *stream, size_t operations) { \
        return bb_loop_##name(context, stream, operations);                                     \
    }
BB_EACH_LOOP(DEFINE_LOOP, )

#define RUN_LOOP(name, constant, ...) \
    case constant:                    \
        return run_##name(__VA_ARGS__);

__attribute__((noinline)) size_t bb_run_shared(struct bb_thread *thread, struct bb_stream *stream,
                                               size_t operations, const struct bb_fast_paths *paths,
                                               struct bb_mode mode, enum bb_loop loop) {
    mode.marking = thread->satb_queue.active;
    /* Only the caller was copied for each site, and not this function. */
    stream->replay.site_stride_bytes = 0;
    struct bb_context context = {thread, thread->constants, mode, paths, NULL};
    switch (loop) {
        BB_EACH_LOOP(RUN_LOOP, context, stream, operations)
    default:
        __builtin_unreachable();
    }
}

#define DEFINE_COUNTING_KERNEL(loop_name, loop, name, build, form, ...)                            \
    BB_KERNEL size_t bb_shared_##loop_name##_##name(struct bb_thread *thread,                      \
                                                    struct bb_stream *stream, size_t operations) { \
        const struct bb_barrier *barrier = thread->runtime->barrier;                               \
        return bb_run_shared(thread, stream, operations, barrier->paths,                           \
                             BB_MODE(barrier->traits, build, form), loop);                         \
    }
BB_EACH_COUNTING_KERNEL(DEFINE_COUNTING_KERNEL, )

size_t bb_left_out_kernel(struct bb_thread *thread, struct bb_stream *stream, size_t operations) {
    (void)thread, (void)stream, (void)operations;
    errx(EXIT_FAILURE, "this build lacks a kernel; configure with -DBARRIERBENCH_ALL_KERNELS=ON");
}
