/* A timed loop for each operation of hooks.h, and for loads. The general loop can run them all, but
 * a barrier of one or two instructions would hide in the time that it takes to decode a record. */
#ifndef BB_KERNELS_HOOK_LOOPS_H
#define BB_KERNELS_HOOK_LOOPS_H

#include "kernels/accesses.h"

/* A step of `load` and `weak` is BB_UNROLL objects. A step of `cas` is an object, the expected
 * value and the new one. Each uses the object's first slot. A step of `overlap` is that of `copy`.
 */
enum {
    BB_CAS_STEP_WORDS = 3
};

BB_INLINE void bb_load_lane(struct bb_context context, char *step, size_t lane, bool weak) {
    bool narrow = context.mode.narrow;
    struct bb_slot *slot = bb_slot_at(bb_operand(step, lane, narrow), 0, narrow);
    struct bb_object *value =
        weak ? bb_weak_load_access(context, slot) : bb_load_access(context, slot);
    __asm__ volatile("" : : "r"(value));
}

BB_INLINE size_t bb_run_loads(struct bb_context context, struct bb_stream *stream,
                              size_t operations, bool weak) {
    const struct bb_bounds bounds = {stream->begin, stream->end};
    char *step = stream->cursor;
    size_t steps = bb_divide_up(operations, BB_UNROLL);
    for (size_t left = steps; left > 0; left--) {
        bb_load_lane(context, step, 0, weak);
        bb_load_lane(context, step, 1, weak);
        bb_load_lane(context, step, 2, weak);
        bb_load_lane(context, step, 3, weak);
        bb_load_lane(context, step, 4, weak);
        bb_load_lane(context, step, 5, weak);
        bb_load_lane(context, step, 6, weak);
        bb_load_lane(context, step, 7, weak);
        step = bb_next_step(step, BB_UNROLL, bounds, context.mode.narrow);
    }
    stream->cursor = step;
    return steps * BB_UNROLL;
}

BB_INLINE size_t bb_loop_load(struct bb_context context, struct bb_stream *stream,
                              size_t operations) {
    return bb_run_loads(context, stream, operations, false);
}

BB_INLINE size_t bb_loop_weak(struct bb_context context, struct bb_stream *stream,
                              size_t operations) {
    return bb_run_loads(context, stream, operations, true);
}

BB_INLINE struct bb_object *bb_load_operand(struct bb_context context, char *step, size_t word) {
    return bb_load_access(context,
                          bb_slot_after((struct bb_slot *)step, word, context.mode.narrow));
}

BB_INLINE void bb_store_loaded(struct bb_context context, char *step, size_t lane) {
    struct bb_object *object = bb_load_operand(context, step, 2 * lane);
    bb_store_access(context,
                    (struct bb_write){.object = object,
                                      .slot = bb_slot_at(object, 0, context.mode.narrow),
                                      .value = bb_load_operand(context, step, 2 * lane + 1)});
}

/* The steps are those of `field`, but lie in an array of the heap. */
BB_INLINE size_t bb_loop_loaded(struct bb_context context, struct bb_stream *stream,
                                size_t operations) {
    const struct bb_bounds bounds = {stream->begin, stream->end};
    char *step = stream->cursor;
    size_t steps = bb_divide_up(operations, BB_UNROLL);
    for (size_t left = steps; left > 0; left--) {
        /* First, or it would queue behind the barriers' branches and shifts, which use the same
         * ports on Intel's cores, and would hold up the next turn's loads. */
        char *next = bb_next_step(step, BB_FIELD_STEP_WORDS, bounds, context.mode.narrow);
        __asm__ volatile("" : "+r"(next));
        bb_store_loaded(context, step, 0);
        bb_store_loaded(context, step, 1);
        bb_store_loaded(context, step, 2);
        bb_store_loaded(context, step, 3);
        bb_store_loaded(context, step, 4);
        bb_store_loaded(context, step, 5);
        bb_store_loaded(context, step, 6);
        bb_store_loaded(context, step, 7);
        step = next;
    }
    stream->cursor = step;
    return steps * BB_UNROLL;
}

/* Not unrolled, since the atomic instruction outweighs the loop's own. */
BB_INLINE size_t bb_loop_cas(struct bb_context context, struct bb_stream *stream,
                             size_t operations) {
    bool narrow = context.mode.narrow;
    const struct bb_bounds bounds = {stream->begin, stream->end};
    char *step = stream->cursor;
    for (size_t left = operations; left > 0; left--) {
        struct bb_object *object = bb_operand(step, 0, narrow);
        struct bb_write write = {.object = object,
                                 .slot = bb_slot_at(object, 0, narrow),
                                 .value = bb_operand(step, 2, narrow)};
        uintptr_t stored = bb_atomic_access(context, write, false, bb_operand(step, 1, narrow));
        __asm__ volatile("" : : "r"(stored));
        step = bb_next_step(step, BB_CAS_STEP_WORDS, bounds, narrow);
    }
    stream->cursor = step;
    return operations;
}

BB_INLINE size_t bb_loop_overlap(struct bb_context context, struct bb_stream *stream,
                                 size_t operations) {
    bool narrow = context.mode.narrow;
    const struct bb_bounds bounds = {stream->begin, stream->end};
    char *step = stream->cursor;
    size_t done = 0;
    while (done < operations) {
        struct bb_copy copy = bb_copy_of_step(step, narrow);
        bb_copy_access(context, copy);
        done += copy.count;
        step = bb_next_step(step, BB_COPY_STEP_WORDS, bounds, narrow);
    }
    stream->cursor = step;
    return done;
}

#endif
