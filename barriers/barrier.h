/* The one interface that a barrier implements. A barrier's file writes its fast paths, names the
 * collector halves that consume their output, and ends with BB_DEFINE_BARRIER (kernels.h). */
#ifndef BB_BARRIERS_BARRIER_H
#define BB_BARRIERS_BARRIER_H

#include "barriers/arch/arch.h"
#include "barriers/geometry.h"
#include "barriers/heap/heap.h"
#include "barriers/thread.h"

/* Which kernel is being compiled. Every field is a constant there, so tests of it cost nothing. */
struct bb_mode {
    bool assembly;
    bool narrow;
    bool lse;      /* AArch64's single-instruction atomics may be used */
    bool counting; /* the untimed build that tallies exits and events; always C */
};

struct bb_context {
    struct bb_thread *thread;
    struct bb_constants constants;
    struct bb_mode mode;
};

struct bb_write {
    struct bb_object *object;
    struct bb_slot *slot;
    struct bb_object *value; /* may be null */
    bool element;            /* of an array, not a field */
};

/* The ranges do not overlap, and `count` is at least one. */
struct bb_copy {
    struct bb_object *array;
    struct bb_slot *to;
    struct bb_slot *from;
    size_t count;
};

/* Each does the write itself, with the barrier around it. Declare them BB_INLINE. */
struct bb_fast_paths {
    void (*store)(struct bb_context, struct bb_write);
    void (*copy)(struct bb_context, struct bb_copy);
};

/* A collector half. Only `create` is required. None of them frees anything: take memory from
 * runtime->heap.pages, which is released as a whole. */
struct bb_collector {
    /* Runs once the workload has claimed its regions. Returns the state, or null on failure. */
    void *(*create)(struct bb_runtime *);
    /* On a thread's start and exit, while other mutators run. */
    void (*attach)(void *state, struct bb_thread *);
    void (*detach)(void *state, struct bb_thread *);
    /* At a safepoint: arms the barrier. */
    void (*start_epoch)(void *state);
    /* One bounded step beside running mutators. False when there is nothing to do just now. */
    bool (*work)(void *state);
    /* At a safepoint. Unless `thorough`, it may leave work to later epochs. */
    void (*end_epoch)(void *state, bool thorough);
    /* At a safepoint: gives up a marking that is under way. */
    void (*abandon)(void *state);
};

enum bb_trait {
    /* The options that mean something to the barrier. */
    BB_USES_MARKING = 1 << 0,
    BB_USES_SATB_BUFFERS = 1 << 1,
    BB_USES_CARDS = 1 << 2,
    BB_USES_REGIONS = 1 << 3,
    BB_SUPPORTS_NARROW = 1 << 4,
    BB_USES_ATOMICS = 1 << 5,    /* in the fast path, so AArch64 needs LSE and LL/SC kernels */
    BB_THREAD_CONFINED = 1 << 6, /* unsound on objects that threads share */
    BB_C_ONLY = 1 << 7,
    /* The promises that `verify` holds it to. */
    BB_KEEPS_SNAPSHOT = 1 << 8,
    BB_FINDS_OLD_TO_YOUNG = 1 << 9,
    BB_FINDS_CROSS_REGION = 1 << 10,
    BB_KEEPS_COUNTS = 1 << 11,
};

enum bb_loop {
    BB_LOOP_FIELD,
    BB_LOOP_ARRAY,
    BB_LOOP_COPY,
    BB_LOOPS
};

enum bb_variant {
    BB_VARIANT_C,
    BB_VARIANT_ASM,
    BB_VARIANT_COUNTING,
    BB_VARIANT_C_NARROW,
    BB_VARIANT_ASM_NARROW,
    BB_VARIANT_COUNTING_NARROW,
    BB_VARIANT_C_LSE,
    BB_VARIANT_ASM_LSE,
    BB_VARIANTS
};

struct bb_stream;

struct bb_kernel {
    /* Does at least `operations`, in whole steps, and returns how many it did. */
    size_t (*run)(struct bb_thread *, struct bb_stream *, size_t operations);
    const char *symbol;
};

enum {
    BB_COLLECTOR_LIMIT = 3
};

struct bb_barrier {
    const char *name;
    const char *family;
    const char *summary;
    const char *invariant;
    unsigned traits;
    uint8_t low_tag_bits; /* of a slot: see struct bb_slot_format */
    uint8_t high_tag_bits;
    const struct bb_collector *collectors[BB_COLLECTOR_LIMIT];
    /* Filled in by BB_DEFINE_BARRIER. */
    struct bb_shift_sites shift_sites;
    struct bb_kernel kernels[BB_VARIANTS][BB_LOOPS];
};

/* Names the way that the fast path left. Only the counting build contains these calls. */
BB_INLINE void bb_count_exit(struct bb_context context, const char *name) {
    if (context.mode.counting) {
        bb_tally_exit(&context.thread->tally, name);
    }
}

BB_INLINE void bb_count_event(struct bb_context context, enum bb_event event, uint64_t count) {
    if (context.mode.counting) {
        bb_tally_event(&context.thread->tally, event, count);
    }
}

/* The steps that most barriers share, in C or in assembly as the mode says. */

BB_INLINE struct bb_object *bb_load(struct bb_context context, struct bb_slot *slot) {
    bool narrow = context.mode.narrow;
    return context.mode.assembly ? bb_asm_load(slot, narrow)
                                 : bb_decode(bb_slot_load_bits(slot, narrow), narrow);
}

BB_INLINE void bb_store_bits(struct bb_context context, struct bb_slot *slot, uint64_t bits) {
    if (context.mode.assembly) {
        bb_asm_store_bits(slot, bits, context.mode.narrow);
    } else {
        bb_slot_store_bits(slot, bits, context.mode.narrow);
    }
}

BB_INLINE void bb_store(struct bb_context context, struct bb_write write) {
    bb_store_bits(context, write.slot, bb_encode(write.value, context.mode.narrow));
}

BB_INLINE void bb_enqueue(struct bb_context context, struct bb_queue *queue, void *entry) {
    if (!context.mode.assembly) {
        bb_queue_push(queue, entry);
    } else if (!bb_asm_queue_try_push(queue, entry)) {
        bb_queue_push_slow(queue, entry);
    }
}

/* Copies with no barrier. No slot is ever torn. */
BB_SLOW_PATH void bb_copy_slots(struct bb_slot *to, struct bb_slot *from, size_t count,
                                bool narrow);

BB_INLINE void bb_copy(struct bb_context context, struct bb_copy copy) {
    bb_copy_slots(copy.to, copy.from, copy.count, context.mode.narrow);
}

/* The bulk form of a barrier that has nothing better than its store, element by element. */
BB_INLINE void bb_copy_by_stores(struct bb_context context, struct bb_copy copy,
                                 void (*store)(struct bb_context, struct bb_write)) {
    bool narrow = context.mode.narrow;
    for (size_t index = 0; index < copy.count; index++) {
        struct bb_object *value = bb_load(context, bb_slot_after(copy.from, index, narrow));
        store(context,
              (struct bb_write){copy.array, bb_slot_after(copy.to, index, narrow), value, true});
    }
}

/* The kernel for a mode, with LSE where the barrier and the CPU both have it; null if none. */
const struct bb_kernel *bb_barrier_kernel(const struct bb_barrier *barrier, struct bb_mode mode,
                                          enum bb_loop loop);

/* Whether anything runs at the end of its epochs. */
bool bb_barrier_has_collector(const struct bb_barrier *barrier);

#endif
