/* The workloads that store to array elements, one by one or in bulk. */
#include "harness/workloads/builders.h"

enum {
    LONGEST_ARRAY = 8192, /* unless one copy is longer */
    ELEMENTS_PER_VALUE = 8,
    /* 8 for the element, 20 for its stream entries, 4 for its share of a value, 1 for side tables.
     */
    BYTES_PER_STORED_ELEMENT = 33,
    /* The same, with a source element, and without the stream entries. */
    BYTES_PER_COPIED_ELEMENT = 22,
    BYTES_PER_COPY = BB_VISITS_PER_SLOT * BB_COPY_STEP_WORDS * 8,
};

/* Equal arrays that together hold nearly `elements`, each a multiple of `grain` long. */
static size_t array_length(size_t elements, size_t grain) {
    size_t arrays = bb_divide_up(elements, bb_max(LONGEST_ARRAY, grain));
    return bb_max(elements / arrays / grain, 1) * grain;
}

static bool claim_arrays(struct bb_build *build, enum bb_generation generation, size_t length,
                         size_t count, struct bb_block *block) {
    return bb_claim_pinned(build, generation, (struct bb_shape){length, BB_OBJECT_ARRAY, 0}, count,
                           block);
}

static bool claim_values(struct bb_build *build, size_t elements, struct bb_block *block) {
    return bb_claim_small(build, build->young_values ? BB_YOUNG : BB_OLD,
                          bb_max(elements / ELEMENTS_PER_VALUE, 2), block);
}

static void append_array_step(struct bb_stream *stream, struct bb_object *array, size_t first,
                              const struct bb_block *values, size_t first_value) {
    bb_stream_append(stream, array);
    bb_stream_append_number(stream, first);
    for (size_t lane = 0; lane < BB_UNROLL; lane++) {
        bb_stream_append(stream, bb_pick(values, first_value + lane));
    }
}

bool bb_build_array(struct bb_build *build, struct bb_script *script) {
    size_t wanted = build->bytes / BYTES_PER_STORED_ELEMENT;
    size_t length = array_length(wanted, BB_UNROLL);
    size_t elements = wanted / length * length;
    size_t operations = BB_VISITS_PER_SLOT * elements;
    struct bb_block arrays;
    struct bb_block values;
    if (!claim_arrays(build, BB_OLD, length, elements / length, &arrays) ||
        !claim_values(build, elements, &values) ||
        !bb_open_stream(build, script, operations / BB_UNROLL * BB_ARRAY_STEP_WORDS, operations)) {
        return false;
    }
    for (size_t position = 0; position < operations; position += BB_UNROLL) {
        size_t index = position % elements;
        append_array_step(&script->stream, bb_block_object(&arrays, index / length), index % length,
                          &values, index + position / elements * (values.object_count / 2));
    }
    return true;
}

size_t bb_workload_smallest_bytes(const struct bb_workload *workload, size_t copy_length) {
    size_t one_copy_bytes = copy_length * BYTES_PER_COPIED_ELEMENT + BYTES_PER_COPY;
    return bb_max(BB_SMALLEST_SHARE_BYTES, bb_workload_copies(workload) ? one_copy_bytes : 0);
}

static bool build_copies(struct bb_build *build, struct bb_script *script,
                         enum bb_generation target_generation) {
    size_t run = build->copy_length;
    size_t wanted = build->bytes / (run * BYTES_PER_COPIED_ELEMENT + BYTES_PER_COPY) * run;
    size_t length = array_length(wanted, run);
    size_t elements = wanted / length * length;
    size_t operations = BB_VISITS_PER_SLOT * elements;
    /* The second visit copies from one element further on. */
    size_t source_length = bb_round_up(length + 1, BB_UNROLL);
    struct bb_block targets;
    if (!claim_arrays(build, target_generation, length, elements / length, &targets) ||
        !claim_arrays(build, BB_OLD, source_length, elements / length, &script->arrays) ||
        !claim_values(build, elements, &script->values) ||
        !bb_open_stream(build, script, operations / run * BB_COPY_STEP_WORDS, operations)) {
        return false;
    }
    for (size_t position = 0; position < operations; position += run) {
        size_t array = position % elements / length;
        bb_stream_append(&script->stream, bb_block_object(&targets, array));
        bb_stream_append_number(&script->stream, position % length);
        bb_stream_append(&script->stream, bb_block_object(&script->arrays, array));
        bb_stream_append_number(&script->stream, position % length + position / elements);
        bb_stream_append_number(&script->stream, run);
    }
    return true;
}

bool bb_build_arraycopy(struct bb_build *build, struct bb_script *script) {
    return build_copies(build, script, BB_OLD);
}

bool bb_build_young_copy(struct bb_build *build, struct bb_script *script) {
    return build_copies(build, script, BB_YOUNG);
}

void bb_populate_arrays(struct bb_thread *thread, const struct bb_script *script,
                        struct bb_mode mode) {
    struct bb_runtime *runtime = thread->runtime;
    const struct bb_kernel *kernel = bb_barrier_kernel(runtime->barrier, mode, BB_LOOP_ARRAY);
    size_t stored = 0;
    size_t stored_in_epoch = 0;
    for (size_t index = 0; index < script->arrays.object_count; index++) {
        struct bb_object *array = bb_block_object(&script->arrays, index);
        for (size_t first = 0; first < array->slot_count; first += BB_UNROLL) {
            _Alignas(uint64_t) char words[BB_ARRAY_STEP_WORDS * sizeof(uint64_t)];
            struct bb_stream step = bb_stream_over(words, runtime->settings.narrow);
            append_array_step(&step, array, first, &script->values, stored);
            stored += kernel->run(thread, &step, BB_UNROLL);
            stored_in_epoch += BB_UNROLL;
            if (stored_in_epoch + BB_UNROLL > runtime->settings.epoch_operations) {
                bb_runtime_collect(runtime);
                stored_in_epoch = 0;
            }
        }
    }
    bb_runtime_collect(runtime);
}
