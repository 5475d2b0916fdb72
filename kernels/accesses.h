/* The general loop: any mixture of stores, copies, loads, allocations and atomics, on objects of
 * any size. The loops of loops.h are its special cases, for which nothing has to be decoded. */
#ifndef BB_KERNELS_ACCESSES_H
#define BB_KERNELS_ACCESSES_H

#include "kernels/hooks.h"
#include "kernels/loops.h"

enum bb_access_kind {
    BB_ACCESS_LOAD,
    BB_ACCESS_FIELD_STORE,
    BB_ACCESS_ELEMENT_STORE,
    /* Into the young object that the thread allocated last, whose slot is still null. */
    BB_ACCESS_INITIALISE,
    /* The object, whose slots are null, becomes new. `index` is its words after the header. */
    BB_ACCESS_ALLOCATE,
    /* Each of the next two is followed by a second record, of the same kind. */
    BB_ACCESS_COPY,   /* `value` is the count; the second has the source and its first index */
    BB_ACCESS_ATOMIC, /* an exchange if the second's `index` is set; else its `value` is expected */
    /* Of a weak reference. If `index` lies past the object's slots, no collector follows it. */
    BB_ACCESS_WEAK_LOAD,
};

/* A stream is an array of these. Objects are given by bb_access_operand. */
struct bb_access {
    uint32_t kind;
    uint32_t object;
    uint32_t index; /* of the slot */
    uint32_t value;
};

/* Words from just below the heap's base, so that a heap of 32 GiB fits and zero can mean null. */
BB_INLINE uint32_t bb_access_operand(const struct bb_heap *heap, const struct bb_object *object) {
    return object ? (uint32_t)((size_t)((const char *)object - heap->base) / sizeof(uint64_t)) + 1
                  : 0;
}

BB_INLINE struct bb_object *bb_access_object(uintptr_t origin, uint32_t operand) {
    return (struct bb_object *)(origin + (uintptr_t)operand * sizeof(uint64_t));
}

/* With a mask, since a branch here would teach the predictor what the barrier's null test finds. */
BB_INLINE struct bb_object *bb_access_value(uintptr_t origin, uint32_t operand) {
    uintptr_t mask = -(uintptr_t)(operand != 0);
    __asm__("" : "+r"(mask));
    return (struct bb_object *)((uintptr_t)bb_access_object(origin, operand) & mask);
}

/* A stream's value has no weight to split, so a barrier with weights first gives it some. */
BB_INLINE void bb_store_access(struct bb_context context, struct bb_write write) {
    struct bb_local origin = {write.value, 0};
    bool needs_weight = context.paths->packs_tags && write.value;
    if (needs_weight) {
        context.paths->revive(bb_for_hook(context), &origin, write.value);
    }
    write.origin = &origin;
    if (write.initialising && context.paths->initialise) {
        context.paths->initialise(bb_for_hook(context), write);
    } else if (write.initialising && !context.paths->allocate && !context.paths->acquire) {
        bb_count_exit(context, "barrier-left-out");
        bb_store(context, write);
    } else {
        context.paths->store(bb_for_hook(context), write);
    }
    if (needs_weight) {
        bb_release(context, &origin);
    }
}

/* Loads through the barrier, and lets go of the reference at once. */
BB_INLINE struct bb_object *bb_load_access(struct bb_context context, struct bb_slot *slot) {
    struct bb_local local = {0};
    bb_acquire_slot(context, &local, slot);
    return bb_drop_result(context, &local);
}

/* The object is offered as the next cell, of either kind, so that the hook needs no other form. */
BB_INLINE void bb_allocate_access(struct bb_context context, struct bb_object *object,
                                  size_t words) {
    for (size_t word = 0; word < words; word++) {
        __atomic_store_n((uint64_t *)(object + 1) + word, 0, __ATOMIC_RELAXED);
    }
    if (context.paths->allocate) {
        struct bb_local local = {0};
        context.thread->free_cells = object;
        context.thread->nursery_cursor = (char *)object;
        context.paths->allocate(bb_for_hook(context), &local);
    }
}

/* An operation is a record, or a pair of them. */
BB_INLINE size_t bb_loop_accesses(struct bb_context context, struct bb_stream *stream,
                                  size_t operations) {
    bool narrow = context.mode.narrow;
    uintptr_t origin = (uintptr_t)context.thread->runtime->heap.base - sizeof(uint64_t);
    const struct bb_bounds bounds = {stream->begin, stream->end};
    const struct bb_access *next = (const struct bb_access *)stream->cursor;
    for (size_t left = operations; left > 0; left--) {
        const struct bb_access *access = next++;
        uint32_t kind = access->kind;
        struct bb_object *object = bb_access_object(origin, access->object);
        struct bb_write write = {.object = object,
                                 .slot = bb_slot_at(object, access->index, narrow)};
        if (kind == BB_ACCESS_LOAD) {
            __asm__ volatile("" : : "r"(bb_load_access(context, write.slot)));
        } else if (kind <= BB_ACCESS_ELEMENT_STORE) {
            write.value = bb_access_value(origin, access->value);
            write.element = kind == BB_ACCESS_ELEMENT_STORE;
            bb_store_access(context, write);
        } else if (kind == BB_ACCESS_INITIALISE) {
            write.value = bb_access_value(origin, access->value);
            write.element = object->flags & BB_OBJECT_ARRAY;
            write.initialising = true;
            bb_store_access(context, write);
        } else if (kind == BB_ACCESS_ALLOCATE) {
            bb_allocate_access(context, object, access->index);
        } else if (kind == BB_ACCESS_COPY) {
            struct bb_slot *from =
                bb_slot_at(bb_access_object(origin, next->object), next->index, narrow);
            bb_copy_access(context, (struct bb_copy){object, write.slot, from, access->value});
            next++;
        } else if (kind == BB_ACCESS_WEAK_LOAD) {
            __asm__ volatile("" : : "r"(bb_weak_load_access(context, write.slot)));
        } else {
            write.value = bb_access_value(origin, access->value);
            write.element = object->flags & BB_OBJECT_ARRAY;
            struct bb_object *expected = bb_access_value(origin, next->value);
            __asm__ volatile("" : : "r"(bb_atomic_access(context, write, next->index, expected)));
            next++;
        }
        next = (const struct bb_access *)bb_cpu_wrap((char *)next, bounds.end, bounds.begin);
    }
    stream->cursor = (char *)next;
    return operations;
}

#endif
