/* The workloads that do something other than store: loads, atomics and copies within an array. */
#include "harness/workloads/builders.h"
#include "kernels/hook_loops.h"

enum {
    /* 32 for the object, 4 for an eighth of a value object, and 4 for the cards and bitmaps. */
    BYTES_PER_HOLDER = 40,
    HOLDERS_PER_VALUE = 8,
    CAS_FAILS_ONE_IN = 4,
    /* 8 for the element, 4 for its share of a value, 1 for side tables. */
    BYTES_PER_ELEMENT = 13,
    LONGEST_ARRAY = 8192, /* unless one copy is longer */
};

/* `populate` gives holder N the value N. */
static bool claim_holders(struct bb_build *build, struct bb_script *script, size_t visits,
                          size_t step_words) {
    size_t holder_bytes = BYTES_PER_HOLDER + visits * step_words * sizeof(uint64_t);
    size_t holders = build->bytes / holder_bytes / BB_UNROLL * BB_UNROLL;
    return bb_claim_small(build, BB_OLD, holders, &script->arrays) &&
           bb_claim_small(build, BB_OLD, bb_max(holders / HOLDERS_PER_VALUE, 2), &script->values) &&
           bb_open_stream(build, script, holders * visits * step_words, holders * visits);
}

void bb_populate_holders(struct bb_thread *thread, const struct bb_script *script,
                         struct bb_mode mode) {
    struct bb_runtime *runtime = thread->runtime;
    const struct bb_kernel *kernel = bb_barrier_kernel(runtime->barrier, mode, BB_LOOP_FIELD);
    size_t stored_in_epoch = 0;
    for (size_t first = 0; first < script->arrays.object_count; first += BB_UNROLL) {
        uint64_t words[BB_FIELD_STEP_WORDS];
        struct bb_stream step = bb_stream_over(words, runtime->settings.narrow);
        for (size_t index = first; index < first + BB_UNROLL; index++) {
            bb_stream_append(&step, bb_block_object(&script->arrays, index));
            bb_stream_append(&step, bb_pick(&script->values, index));
        }
        stored_in_epoch += kernel->run(thread, &step, BB_UNROLL);
        if (stored_in_epoch + BB_UNROLL > runtime->settings.epoch_operations) {
            bb_runtime_collect(runtime);
            stored_in_epoch = 0;
        }
    }
    bb_runtime_collect(runtime);
}

bool bb_build_loads(struct bb_build *build, struct bb_script *script) {
    if (!claim_holders(build, script, 1, 1)) {
        return false;
    }
    for (size_t index = 0; index < script->pass_operations; index++) {
        bb_stream_append(&script->stream, bb_block_object(&script->arrays, index));
    }
    return true;
}

/* The second visit to a slot undoes the first, so that every pass has the same outcomes. */
bool bb_build_cas(struct bb_build *build, struct bb_script *script) {
    if (!claim_holders(build, script, BB_VISITS_PER_SLOT, BB_CAS_STEP_WORDS)) {
        return false;
    }
    size_t holders = script->arrays.object_count;
    for (size_t position = 0; position < script->pass_operations; position++) {
        size_t index = position % holders;
        struct bb_object *first = bb_pick(&script->values, index);
        struct bb_object *second =
            bb_pick(&script->values, index + script->values.object_count / 2);
        /* Some slots are only ever expected to hold the second value, and so keep the first. */
        bool expects_second = position >= holders || index % CAS_FAILS_ONE_IN == 0;
        bb_stream_append(&script->stream, bb_block_object(&script->arrays, index));
        bb_stream_append(&script->stream, expects_second ? second : first);
        bb_stream_append(&script->stream, expects_second ? first : second);
    }
    return true;
}

/* As in a list: the first visit to a run removes an element, and the second makes room for one. */
bool bb_build_overlapping_copy(struct bb_build *build, struct bb_script *script) {
    size_t span = build->copy_length + 1;
    size_t step_words = (size_t)BB_VISITS_PER_SLOT * BB_COPY_STEP_WORDS;
    size_t wanted = build->bytes / (span * BYTES_PER_ELEMENT + step_words * sizeof(uint64_t));
    size_t arrays = bb_divide_up(bb_max(wanted, 1), bb_max(LONGEST_ARRAY / span, 1));
    size_t runs_per_array = bb_max(wanted / arrays, 1);
    size_t runs = arrays * runs_per_array;
    struct bb_shape shape = {bb_round_up(runs_per_array * span, BB_UNROLL), BB_OBJECT_ARRAY, 0};
    if (!bb_claim_pinned(build, BB_OLD, shape, arrays, &script->arrays) ||
        !bb_claim_small(build, BB_OLD, bb_max(runs * span / HOLDERS_PER_VALUE, 2),
                        &script->values) ||
        !bb_open_stream(build, script, runs * step_words,
                        BB_VISITS_PER_SLOT * runs * build->copy_length)) {
        return false;
    }
    for (size_t position = 0; position < BB_VISITS_PER_SLOT * runs; position++) {
        struct bb_object *array =
            bb_block_object(&script->arrays, position % runs / runs_per_array);
        size_t first = position % runs_per_array * span;
        bool inserts = position >= runs;
        bb_stream_append(&script->stream, array);
        bb_stream_append_number(&script->stream, first + inserts);
        bb_stream_append(&script->stream, array);
        bb_stream_append_number(&script->stream, first + !inserts);
        bb_stream_append_number(&script->stream, build->copy_length);
    }
    return true;
}
