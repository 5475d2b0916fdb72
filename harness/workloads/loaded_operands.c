/* Moves a stream of field stores into an old array. Its operands are then references like any
 * other: tagged, seen by the collector, and read through the load barrier. */
#include "harness/workloads/builders.h"

enum {
    /* Every stream starts a page, since a load waits for a recent store at its page offset. */
    PAGE_BYTES = 4096
};

static size_t word_count(const struct bb_stream *stream) {
    return (size_t)(stream->end - stream->begin) / bb_slot_bytes(stream->narrow);
}

bool bb_claim_operand_array(struct bb_build *build, struct bb_script *script) {
    size_t spare_slots = PAGE_BYTES / bb_slot_bytes(script->stream.narrow);
    struct bb_shape shape = {word_count(&script->stream) + spare_slots, BB_OBJECT_ARRAY, 0};
    return bb_claim_pinned(build, BB_OLD, shape, 1, &script->arrays);
}

void bb_move_operands(struct bb_thread *thread, struct bb_script *script, struct bb_mode mode) {
    struct bb_runtime *runtime = thread->runtime;
    const struct bb_kernel *kernel = bb_barrier_kernel(runtime->barrier, mode, BB_LOOP_ARRAY);
    const struct bb_stream given = script->stream;
    struct bb_object *array = bb_block_object(&script->arrays, 0);
    size_t first =
        -(uintptr_t)bb_slot_at(array, 0, given.narrow) % PAGE_BYTES / bb_slot_bytes(given.narrow);
    size_t stored_in_epoch = 0;
    for (size_t word = 0; word < word_count(&given); word += BB_UNROLL) {
        uint64_t words[BB_ARRAY_STEP_WORDS];
        struct bb_stream step = bb_stream_over(words, given.narrow);
        bb_stream_append(&step, array);
        bb_stream_append_number(&step, first + word);
        for (size_t lane = 0; lane < BB_UNROLL; lane++) {
            bb_stream_append(&step, bb_operand(given.begin, word + lane, given.narrow));
        }
        stored_in_epoch += kernel->run(thread, &step, BB_UNROLL);
        if (stored_in_epoch + BB_UNROLL > runtime->settings.epoch_operations) {
            bb_runtime_collect(runtime);
            stored_in_epoch = 0;
        }
    }
    bb_runtime_collect(runtime);
    script->stream = bb_stream_over(bb_slot_at(array, first, given.narrow), given.narrow);
    script->stream.end += given.end - given.begin;
}
