#include "harness/verify/kernel_calls.h"

#include "harness/verify/scheduler.h"
#include "kernels/replay.h"
#include "runtime/barrier.h"

size_t bb_run_kernel(struct bb_thread *thread, struct bb_mode mode, enum bb_loop loop,
                     struct bb_stream *stream, size_t operations) {
    const struct bb_kernel *kernel = bb_barrier_kernel(thread->runtime->barrier, mode, loop);
    return bb_scheduled_call((struct bb_call){(void (*)(void))kernel->run,
                                              {(uintptr_t)thread, (uintptr_t)stream, operations}});
}

void bb_run_access(struct bb_thread *thread, struct bb_mode mode, struct bb_access first,
                   struct bb_access second, uintptr_t *result) {
    struct bb_access accesses[] = {first, second};
    struct bb_stream stream = bb_stream_over(accesses, false);
    stream.end += sizeof accesses;
    mode.counting = result != NULL;
    thread->decisions = result;
    bb_run_kernel(thread, mode, BB_LOOP_ACCESSES, &stream, 1);
    thread->decisions = NULL;
}

void bb_run_compiled_store(struct bb_thread *thread, struct bb_mode mode, struct bb_write write) {
    const struct bb_heap *heap = &thread->runtime->heap;
    size_t offset_bytes = (size_t)((char *)write.slot - (char *)bb_slot_at(write.object, 0, false));
    struct bb_step steps[] = {
        {.kind = write.initialising ? BB_STEP_INITIALISE : BB_STEP_NULL_STORE,
         .is_element = write.element,
         .object = bb_access_operand(heap, write.object),
         .index = (uint32_t)(offset_bytes / bb_slot_bytes(mode.narrow)),
         .value = bb_access_operand(heap, write.value)},
        {.kind = BB_STEP_END, .index = 1},
    };
    struct bb_stream stream = bb_stream_over(steps, false);
    stream.end += sizeof steps;
    bb_run_kernel(thread, mode, BB_LOOP_REPLAY, &stream, 1);
}
