/* The timed loops, written once. Each is inlined with constant fast paths and mode, so a kernel
 * contains its barrier and no indirect call. */
#ifndef BB_KERNELS_LOOPS_H
#define BB_KERNELS_LOOPS_H

#include "kernels/locals.h"
#include "kernels/stream.h"

BB_INLINE uint64_t bb_operand_number(const char *step, size_t word, bool narrow) {
    return narrow ? ((const uint32_t *)step)[word] : ((const uint64_t *)step)[word];
}

BB_INLINE struct bb_object *bb_operand(const char *step, size_t word, bool narrow) {
    return bb_decode(bb_operand_number(step, word, narrow), narrow);
}

/* A loop's own copy of a stream's ends, which no store can be taken to change. */
struct bb_bounds {
    const char *begin;
    const char *end;
};

/* Wraps with a conditional move: a branch would be mispredicted once a pass, or not, by luck. */
BB_INLINE char *bb_next_step(char *step, size_t words, struct bb_bounds bounds, bool narrow) {
    return bb_cpu_wrap(step + words * bb_slot_bytes(narrow), bounds.end, bounds.begin);
}

/* A value in the stream is a reference like any other, so a barrier may change its tag. */
BB_INLINE void bb_store_operand(struct bb_context context, struct bb_write write, char *step,
                                size_t word) {
    uint64_t bits = bb_operand_number(step, word, context.mode.narrow);
    bool packs_tags = context.paths->packs_tags;
    struct bb_local origin =
        packs_tags ? bb_unpack(bits) : (struct bb_local){bb_decode(bits, context.mode.narrow), 0};
    write.value = origin.object;
    write.origin = &origin;
    context.paths->store(bb_for_hook(context), write);
    if (packs_tags) {
        ((uint64_t *)step)[word] = bb_pack(origin);
    }
}

BB_INLINE void bb_store_field(struct bb_context context, char *step, size_t lane) {
    struct bb_object *object = bb_operand(step, 2 * lane, context.mode.narrow);
    struct bb_write write = {.object = object, .slot = bb_slot_at(object, 0, context.mode.narrow)};
    bb_store_operand(context, write, step, 2 * lane + 1);
}

BB_INLINE void bb_store_element(struct bb_context context, struct bb_object *array,
                                struct bb_slot *first, char *step, size_t lane) {
    struct bb_write write = {
        .object = array, .slot = bb_slot_after(first, lane, context.mode.narrow), .element = true};
    bb_store_operand(context, write, step, 2 + lane);
}

/* The lanes are written out because compilers will not unroll a loop that holds an asm goto. */
_Static_assert(BB_UNROLL == 8, "the loops below have eight lanes");

BB_INLINE size_t bb_loop_field(struct bb_context context, struct bb_stream *stream,
                               size_t operations) {
    const struct bb_bounds bounds = {stream->begin, stream->end};
    char *step = stream->cursor;
    size_t steps = bb_divide_up(operations, BB_UNROLL);
    for (size_t left = steps; left > 0; left--) {
        bb_store_field(context, step, 0);
        bb_store_field(context, step, 1);
        bb_store_field(context, step, 2);
        bb_store_field(context, step, 3);
        bb_store_field(context, step, 4);
        bb_store_field(context, step, 5);
        bb_store_field(context, step, 6);
        bb_store_field(context, step, 7);
        step = bb_next_step(step, BB_FIELD_STEP_WORDS, bounds, context.mode.narrow);
    }
    stream->cursor = step;
    return steps * BB_UNROLL;
}

BB_INLINE size_t bb_loop_array(struct bb_context context, struct bb_stream *stream,
                               size_t operations) {
    bool narrow = context.mode.narrow;
    const struct bb_bounds bounds = {stream->begin, stream->end};
    char *step = stream->cursor;
    size_t steps = bb_divide_up(operations, BB_UNROLL);
    for (size_t left = steps; left > 0; left--) {
        struct bb_object *array = bb_operand(step, 0, narrow);
        struct bb_slot *first = bb_slot_at(array, bb_operand_number(step, 1, narrow), narrow);
        bb_store_element(context, array, first, step, 0);
        bb_store_element(context, array, first, step, 1);
        bb_store_element(context, array, first, step, 2);
        bb_store_element(context, array, first, step, 3);
        bb_store_element(context, array, first, step, 4);
        bb_store_element(context, array, first, step, 5);
        bb_store_element(context, array, first, step, 6);
        bb_store_element(context, array, first, step, 7);
        step = bb_next_step(step, BB_ARRAY_STEP_WORDS, bounds, narrow);
    }
    stream->cursor = step;
    return steps * BB_UNROLL;
}

BB_INLINE struct bb_copy bb_copy_of_step(const char *step, bool narrow) {
    struct bb_object *array = bb_operand(step, 0, narrow);
    struct bb_object *source = bb_operand(step, 2, narrow);
    return (struct bb_copy){
        .array = array,
        .to = bb_slot_at(array, bb_operand_number(step, 1, narrow), narrow),
        .from = bb_slot_at(source, bb_operand_number(step, 3, narrow), narrow),
        .count = bb_operand_number(step, 4, narrow),
    };
}

BB_INLINE size_t bb_loop_copy(struct bb_context context, struct bb_stream *stream,
                              size_t operations) {
    bool narrow = context.mode.narrow;
    const struct bb_bounds bounds = {stream->begin, stream->end};
    char *step = stream->cursor;
    size_t done = 0;
    while (done < operations) {
        struct bb_copy copy = bb_copy_of_step(step, narrow);
        context.paths->copy(bb_for_hook(context), copy);
        done += copy.count;
        step = bb_next_step(step, BB_COPY_STEP_WORDS, bounds, narrow);
    }
    stream->cursor = step;
    return done;
}

#endif
