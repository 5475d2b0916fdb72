/* What a barrier declares. Its file writes the fast paths, names the collector halves that consume
 * their output, and ends with
 *
 *   BB_DEFINE_BARRIER(id, fast_paths, traits, .name = "...", other fields of struct bb_barrier);
 */
#ifndef BB_BARRIER_H
#define BB_BARRIER_H

#include <barrierbench/collector.h>
#include <barrierbench/kernel_table.h>
#include <barrierbench/shift_sites.h>

/* Which kernel is running. In a timed one each field is a constant, so testing it is free. It
 * fills a whole word, or clang 23 would build it on the stack and test it for every store. */
struct __attribute__((aligned(8))) bb_mode {
    bool assembly;       /* --impl asm */
    bool narrow;         /* slots have 32 bits */
    bool lse;            /* AArch64's single-instruction atomics may be used */
    bool trial;          /* a decrement that leaves a count above zero buffers a cycle candidate */
    bool marking;        /* known only to a barrier with BB_HOISTS_MARKING_TEST */
    bool counting;       /* the untimed build that tallies exits and events; always C */
    bool keeps_snapshot; /* the barrier has BB_KEEPS_SNAPSHOT */
};

struct bb_context {
    struct bb_thread *thread;
    struct bb_constants constants;
    struct bb_mode mode;
    const struct bb_fast_paths *paths; /* a constant too */
    struct bb_local *locals;           /* BB_LOCALS of them in an allocating workload; else null */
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
    bool initialising;       /* the slot is null, and its object is the thread's newest */
    bool is_literal_null;    /* a compiler knows that `value` is null, and would mark no card */
};

/* `count` is at least one. The ranges overlap only for the hook `copy_overlapping`. */
struct bb_copy {
    struct bb_object *array;
    struct bb_slot *to;
    struct bb_slot *from;
    size_t count;
};

/* Declare the functions BB_INLINE. Only `store` and `copy` are required. */
struct bb_fast_paths {
    /* Each does the write itself, with the barrier around it. Other threads may be storing to the
     * same slots, unless a trait rules that out. */
    void (*store)(struct bb_context, struct bb_write);
    void (*copy)(struct bb_context, struct bb_copy);
    /* The hooks for local references. One that is left out is the plain step: a tracing barrier
     * needs none of them, unless it tags its slots, and then it needs `acquire`. */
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
    /* An initialising store into a young object, with no safepoint since its allocation. Compilers
     * leave the barrier out of those, so the default is the plain store; but it is `store` for a
     * barrier that has `allocate` or `acquire`, whose counts or tags every store must keep. */
    void (*initialise)(struct bb_context, struct bb_write);
    /* Side tables, which the runtime makes. Fast paths reach them with bb_table, and collector
     * halves in runtime->tables. */
    struct bb_table_shape tables[BB_TABLE_LIMIT];
    /* The atomics, each sequentially consistent. The first returns whether it stored, and fails
     * only if the slot held something other than `expected`, which may be null. The second gives a
     * null local what the slot held. Unless a barrier has both, each is its `store` under a lock.
     */
    bool (*compare_and_set)(struct bb_context, struct bb_write, struct bb_object *expected);
    void (*exchange)(struct bb_context, struct bb_write, struct bb_local *old);
    /* A copy within one array, whose ranges overlap in either direction or are the same. Name
     * `copy` here if it can take that. The default calls `copy` for pieces that do not overlap. */
    void (*copy_overlapping)(struct bb_context, struct bb_copy);
    /* Given what a weak reference was found to hold, which may be null. No snapshot leads to that
     * object, so with BB_KEEPS_SNAPSHOT the default shades it while marking. */
    void (*keep_alive)(struct bb_context, struct bb_object *);
    /* As `acquire`, from a slot that holds a weak reference. The default is `acquire`, and then
     * `keep_alive`. */
    void (*acquire_weak)(struct bb_context, struct bb_local *, struct bb_slot *);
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
    BB_KEEPS_SNAPSHOT = 1 << 8,      /* all that was reachable when a marking began gets marked */
    BB_FINDS_OLD_TO_YOUNG = 1 << 9,  /* each reference into a younger generation */
    BB_FINDS_CROSS_REGION = 1 << 10, /* each one that leaves a region that is not young */
    /* Of counting barriers. */
    BB_BUFFERS_CANDIDATES = 1 << 11, /* in the fast path, when mode.trial is set */
    BB_HAS_NURSERY = 1 << 12,        /* it allocates as the tracing barriers do */
    BB_FORBIDS_SLOT_RACES = 1 << 13, /* threads share objects, but never race to one slot */
    /* Of any barrier. */
    BB_SCANS_TABLE = 1 << 14,         /* its collector sweeps a side table, so --bulk applies */
    BB_HOISTS_MARKING_TEST = 1 << 15, /* each loop is compiled for marking off and for on */
    BB_HAS_THREE_GENERATIONS = 1 << 16,
    /* While marking, a timed kernel with BB_HOISTS_MARKING_TEST points constants.own[1] at a local
     * copy of the SATB queue's index, which the fast paths must keep equal to it. */
    BB_HOLDS_SATB_INDEX = 1 << 17,
    /* More promises. */
    BB_UPDATES_INCREMENTALLY = 1 << 24, /* no marked object points to an unmarked one at the end */
    BB_KEEPS_TO_SPACE = 1 << 25, /* while objects move, mutators see only each one's winning copy */
};

/* Two loops have atomics of their own, which must be alike under every barrier. A macro, for
 * the kernel table's initialiser. */
#define BB_HAS_ATOMICS(traits, loop)                                                      \
    (((traits)&BB_USES_ATOMICS) || (loop) == BB_LOOP_CAS || (loop) == BB_LOOP_ACCESSES || \
     (loop) == BB_LOOP_REPLAY)

enum {
    BB_COLLECTOR_LIMIT = 3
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
    size_t thread_bytes;  /* of state for each thread, at thread->own */
    uint8_t region_shift; /* for regions or pages of its own size, which no option changes */
    /* Filled in when a plug-in is loaded; null in a built-in barrier. */
    const char *plug_in_path;
    const char *plug_in_compiler;
    /* Filled in by BB_DEFINE_BARRIER. */
    const struct bb_fast_paths *paths;
    struct bb_shift_sites shift_sites;
    struct bb_kernel kernels[BB_BUILDS][BB_FORMS][BB_LOOPS];
};

#endif
