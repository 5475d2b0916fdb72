/* The loop that stands in for a program. Beside the accesses of accesses.h it has what decides
 * their cost in real code: branches of their own for each site, the loads that lead up to each
 * store, and other work in between. docs/replay.md has the method. */
#ifndef BB_KERNELS_REPLAY_H
#define BB_KERNELS_REPLAY_H

#include "kernels/accesses.h"

enum bb_step_kind {
    BB_STEP_FIELD_STORE,
    BB_STEP_INITIALISE,
    BB_STEP_ALLOCATE,
    BB_STEP_ELEMENT_STORE,
    BB_STEP_NULL_STORE, /* of a literal null */
    BB_STEP_LOADS,      /* and nothing more */
    BB_STEP_END,        /* of a run of steps; `index` is how many operations that stands for */
    /* As in accesses.h, each of these is followed by a second step with the other operands. */
    BB_STEP_COPY,
    BB_STEP_FRESH_COPY, /* into an array that was just allocated */
    BB_STEP_ATOMIC,
};

struct bb_step {
    uint8_t kind;
    bool is_element;
    uint16_t site;
    /* The loads that come first. Each of a chain needs the value of the one before, and the step
     * itself needs the last one's. The loose ones need nothing. */
    uint8_t loose_loads;
    uint8_t chained_loads;
    bool starts_chain; /* the chain does not go on from the last step's */
    uint8_t work_shares;
    /* As in struct bb_access. */
    uint32_t object;
    uint32_t index;
    uint32_t value;
};

/* Work like compiled code's. It is straight code, so that it takes room in the instruction cache,
 * and does not fill the branch history as a loop would. The turns do not wait for each other, since
 * a long chain of dependent instructions would hide any barrier. */
BB_INLINE void bb_do_work(uint64_t scratch[2], size_t turns) {
    enum {
        TURNS_AT_ONCE = 64
    };
    while (turns > 0) {
        size_t some = bb_min(turns, TURNS_AT_ONCE);
        bb_cpu_work(scratch, some);
        turns -= some;
        __asm__ volatile("" : "+r"(turns));
    }
}

/* A compiler's borrow: a barrier that can leave a short-lived local uncounted does so. */
BB_INLINE uintptr_t bb_replay_load(struct bb_context context, uintptr_t address) {
    struct bb_slot *slot = (struct bb_slot *)address;
    return (uintptr_t)(bb_borrows_uncounted(context) ? bb_load(context, slot)
                                                     : bb_load_access(context, slot));
}

BB_INLINE void bb_replay_copy(struct bb_context context, struct bb_copy copy, bool is_fresh) {
    if (is_fresh && !context.paths->initialise && !context.paths->allocate &&
        !context.paths->acquire) {
        bb_count_exit(context, "barrier-left-out");
        bb_copy(context, copy);
    } else {
        bb_copy_access(context, copy);
    }
}

/* It returns only at the end of a run of steps. */
BB_INLINE size_t bb_loop_replay(struct bb_context context, struct bb_stream *stream,
                                size_t operations) {
    enum {
        ALLOCATION_PREFETCH_BYTES = 256,
        STEP_PREFETCH_BYTES = 1024
    };
    bool narrow = context.mode.narrow;
    struct bb_replay_cursor *cursor = &stream->replay;
    uintptr_t base = (uintptr_t)context.thread->runtime->heap.base;
    uintptr_t origin = base - sizeof(uint64_t);
    const struct bb_step *next = (const struct bb_step *)stream->cursor;
    const uint32_t *loads = cursor->loads;
    uintptr_t chain = 0; /* always zero, but not known to be until the chain's loads are done */
    ptrdiff_t site = 0;
    size_t done = 0;
    while (operations > 0) {
        const struct bb_step *step = next++;
        /* The program has no such stream, so this keeps it out of the outer caches. */
        __builtin_prefetch((const char *)step + STEP_PREFETCH_BYTES, 0, 0);
        bb_cpu_jump_by((step->site - site) * cursor->site_stride_bytes);
        site = step->site;
        for (size_t left = step->loose_loads; left > 0; left--) {
            __asm__ volatile(""
                             : "+r"(left)
                             : "r"(bb_replay_load(context, base + 4 * (uintptr_t)*loads++)));
        }
        if (step->starts_chain) {
            chain = 0;
            __asm__ volatile("" : "+r"(chain));
        }
        for (size_t left = step->chained_loads; left > 0; left--) {
            chain =
                bb_cpu_zero_from(bb_replay_load(context, base + 4 * (uintptr_t)*loads++ + chain));
            __asm__ volatile("" : "+r"(left));
        }
        bb_do_work(cursor->scratch,
                   step->work_shares * cursor->work_per_share >> BB_WORK_FRACTION_BITS);
        struct bb_object *object = bb_access_object(origin + chain, step->object);
        struct bb_write write = {.object = object, .slot = bb_slot_at(object, step->index, narrow)};
        uint8_t kind = step->kind;
        if (kind == BB_STEP_FIELD_STORE) {
            write.value = bb_access_value(origin, step->value);
            bb_store_access(context, write);
        } else if (kind == BB_STEP_INITIALISE) {
            write.value = bb_access_value(origin, step->value);
            write.element = step->is_element;
            write.initialising = true;
            bb_store_access(context, write);
        } else if (kind == BB_STEP_ALLOCATE) {
            /* Nothing that was loaded decides where a new object goes. */
            object = bb_access_object(origin, step->object);
            __builtin_prefetch((char *)object + ALLOCATION_PREFETCH_BYTES, 1);
            bb_allocate_access(context, object, step->index);
        } else if (kind == BB_STEP_ELEMENT_STORE) {
            write.value = bb_access_value(origin, step->value);
            write.element = true;
            bb_store_access(context, write);
        } else if (kind == BB_STEP_NULL_STORE) {
            write.element = step->is_element;
            write.is_literal_null = true;
            bb_store_access(context, write);
        } else if (kind == BB_STEP_ATOMIC) {
            write.value = bb_access_value(origin, step->value);
            write.element = step->is_element;
            struct bb_object *expected = bb_access_value(origin, next->value);
            __asm__ volatile("" : : "r"(bb_atomic_access(context, write, next->index, expected)));
            next++;
        } else if (kind >= BB_STEP_COPY) {
            struct bb_slot *from =
                bb_slot_at(bb_access_object(origin, next->object), next->index, narrow);
            bb_replay_copy(context, (struct bb_copy){object, write.slot, from, step->value},
                           kind == BB_STEP_FRESH_COPY);
            next++;
        } else if (kind == BB_STEP_END) {
            next = (const struct bb_step *)bb_cpu_wrap((char *)next, stream->end, stream->begin);
            done += step->index;
            if (done >= operations) {
                break;
            }
        }
    }
    stream->cursor = (char *)next;
    cursor->loads = loads;
    return done;
}

#endif
