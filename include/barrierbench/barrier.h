/* The one interface that a barrier implements. A barrier's file writes its fast paths, names the
 * collector halves that consume their output, and ends with BB_DEFINE_BARRIER (kernels.h). */
#ifndef BB_BARRIER_H
#define BB_BARRIER_H

#include "barrierbench/arch.h"
#include "runtime/geometry.h"
#include "runtime/heap/bulk.h"
#include "runtime/heap/heap.h"
#include "runtime/thread.h"

/* Which kernel is running. Every field is a constant in a timed one, so tests of it cost nothing.
 */
struct bb_mode {
    bool assembly;
    bool narrow;
    bool lse;      /* AArch64's single-instruction atomics may be used */
    bool trial;    /* a decrement that leaves a count above zero buffers a cycle candidate */
    bool marking;  /* known only to a barrier with BB_HOISTS_MARKING_TEST */
    bool counting; /* the untimed build that tallies exits and events; always C */
};

struct bb_context {
    struct bb_thread *thread;
    struct bb_constants constants;
    struct bb_mode mode;
    const struct bb_fast_paths *paths; /* a constant too */
    struct bb_local *locals;           /* BB_LOCALS of them in a program's kernel; otherwise null */
};

/* A copy to pass to one of context.paths. Given the original, clang takes it to escape through the
 * indirect call, and so never learns which function that is. */
BB_INLINE struct bb_context bb_for_hook(struct bb_context context) {
    return (struct bb_context){context.thread, context.constants, context.mode, context.paths,
                               context.locals};
}

struct bb_write {
    struct bb_object *object;
    struct bb_slot *slot;
    struct bb_object *value; /* may be null */
    bool element;            /* of an array, not a field */
    struct bb_local *origin; /* holds the value, and goes on holding it */
};

/* The ranges do not overlap, and `count` is at least one. */
struct bb_copy {
    struct bb_object *array;
    struct bb_slot *to;
    struct bb_slot *from;
    size_t count;
};

/* Declare the functions BB_INLINE. Only the first two are required; each of those does the write
 * itself, with the barrier around it. locals.h says what happens where the others are null. */
struct bb_fast_paths {
    void (*store)(struct bb_context, struct bb_write);
    void (*copy)(struct bb_context, struct bb_copy);
    /* Each of these four gives a value to a local that was null. */
    void (*allocate)(struct bb_context, struct bb_local *);
    void (*acquire)(struct bb_context, struct bb_local *, struct bb_slot *);
    void (*duplicate)(struct bb_context, struct bb_local *, struct bb_local *from); /* not null */
    void (*revive)(struct bb_context, struct bb_local *, struct bb_object *); /* a weak target */
    /* Given a copy of a local that was not null, and has just been made null. */
    void (*release)(struct bb_context, struct bb_local);
    /* Whether no other reference to the local's object exists. */
    bool (*is_unique)(struct bb_context, const struct bb_local *);
    /* A store that uses up its origin. A barrier that has it also borrows without counting, unless
     * it sets counts_borrows. */
    void (*move)(struct bb_context, struct bb_write);
    /* A reference keeps its tag in the top bits of a slot or stream word. */
    bool packs_tags;
    /* For rc/count_steps.h: threads may race to store to one slot. */
    bool exchanges_slots;
    bool counts_borrows;
    /* Gives a null local an object that a reference in an enclosing scope keeps alive. */
    void (*anchor)(struct bb_context, struct bb_local *, struct bb_object *); /* may be null */
};

enum {
    BB_PACKED_TAG_SHIFT = 48
};

/* How code that serves every counting barrier reads its counts, at a safepoint. */
struct bb_counting {
    uint64_t (*read)(const struct bb_object *);
    void (*write)(struct bb_object *, uint64_t count);
    /* Optional: what else to reset when a collector frees an object. */
    void (*forget)(struct bb_runtime *, struct bb_object *);
    bool counts_locals;
    bool weighted;        /* a reference adds its tag plus one, not just one */
    uint64_t stuck_count; /* a count that reaches this stays; zero if there is none */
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
    /* Of counting barriers. */
    BB_BUFFERS_CANDIDATES =
        1 << 11,              /* in the fast path, so trial deletion needs kernels of its own */
    BB_HAS_NURSERY = 1 << 12, /* it allocates as the tracing barriers do */
    BB_FORBIDS_SLOT_RACES =
        1 << 13,              /* threads may share objects, but not store to one slot at once */
    BB_SCANS_TABLE = 1 << 14, /* its collector uses bb_find_other_byte, so --bulk applies */
    BB_HOISTS_MARKING_TEST = 1 << 15, /* each loop is compiled for marking off and for on */
};

enum bb_loop {
    BB_LOOP_FIELD,
    BB_LOOP_ARRAY,
    BB_LOOP_COPY,
    /* The programs, which allocate and have locals. They have no narrow form. */
    BB_LOOP_LIST,
    BB_LOOP_APPEND,
    BB_LOOP_TREE,
    BB_LOOP_LRU,
    BB_LOOP_CYCLES,
    BB_LOOP_COMMANDS, /* one of the programs' steps at a time, for the verifier */
    BB_LOOP_TURNS,
    BB_LOOPS
};

enum bb_build_kind {
    BB_BUILD_C,
    BB_BUILD_ASM,
    BB_BUILD_COUNTING,
    BB_BUILD_C_LSE,
    BB_BUILD_ASM_LSE,
    BB_BUILDS
};

enum bb_form {
    BB_FORM_WIDE,
    BB_FORM_NARROW,
    BB_FORM_TRIAL,
    BB_FORMS
};

struct bb_stream;

struct bb_kernel {
    /* Does at least `operations`, in whole steps, and returns how many it did. */
    size_t (*run)(struct bb_thread *, struct bb_stream *, size_t operations);
    const char *symbol;
};

enum {
    BB_COLLECTOR_LIMIT = 3,
    BB_OPTION_LIMIT = 4
};

/* A whole number that users set with --option NAME=VALUE, and can sweep. Collector halves find it
 * in runtime->settings.options, at the index that it has in the barrier's list. */
struct bb_barrier_option {
    const char *name;
    const char *summary;
    uint64_t default_value;
    uint64_t minimum;
    uint64_t maximum;
};

struct bb_barrier {
    const char *name;
    const char *family;
    const char *summary;
    const char *invariant;
    unsigned traits;
    uint8_t low_tag_bits; /* of a slot: see struct bb_slot_format */
    uint8_t high_tag_bits;
    const struct bb_counting *counting; /* for a counting barrier: its promise is exact counts */
    const struct bb_collector *collectors[BB_COLLECTOR_LIMIT];
    struct bb_barrier_option options[BB_OPTION_LIMIT];
    /* Filled in when a plug-in is loaded; null in a built-in barrier. */
    const char *plug_in_path;
    const char *plug_in_compiler;
    /* Filled in by BB_DEFINE_BARRIER. */
    const struct bb_fast_paths *paths;
    struct bb_shift_sites shift_sites;
    struct bb_kernel kernels[BB_BUILDS][BB_FORMS][BB_LOOPS];
};

/* Names the way that the fast path left. No timed kernel contains these calls. */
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
BB_INLINE void bb_copy(struct bb_context context, struct bb_copy copy) {
    bb_copy_slots(copy.to, copy.from, copy.count, context.mode.narrow, context.constants.vector);
}

/* The bulk form of a barrier that has nothing better than its store, element by element. */
BB_INLINE void bb_copy_by_stores(struct bb_context context, struct bb_copy copy,
                                 void (*store)(struct bb_context, struct bb_write)) {
    bool narrow = context.mode.narrow;
    for (size_t index = 0; index < copy.count; index++) {
        struct bb_object *value = bb_load(context, bb_slot_after(copy.from, index, narrow));
        store(context, (struct bb_write){copy.array, bb_slot_after(copy.to, index, narrow), value,
                                         true, NULL});
    }
}

/* The kernel for a mode, with LSE where the barrier and the CPU both have it; null if none. */
const struct bb_kernel *bb_barrier_kernel(const struct bb_barrier *barrier, struct bb_mode mode,
                                          enum bb_loop loop);

/* Whether `verify` has more to check than that stores are stored. */
bool bb_barrier_makes_promise(const struct bb_barrier *barrier);

/* Whether anything runs at the end of its epochs; and whether any of it can run concurrently. */
bool bb_barrier_has_collector(const struct bb_barrier *barrier);
bool bb_barrier_can_be_concurrent(const struct bb_barrier *barrier);

#endif
