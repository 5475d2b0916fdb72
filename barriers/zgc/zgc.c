/* Generational ZGC's store barrier: alone as `zgc`, and with the load barrier below as `zgc-full`.
 *
 * Invariant: the first store to a slot since the colours flipped records the slot and its old
 * value. That serves both as the snapshot's log and as the remembered set. A raw null has no bad
 * bit, so a store over one records nothing; no old slot holds one.
 * Source: JEP 439; HotSpot's Z barrier set.
 * Fast path: a test of the slot's old colour; then a shift and an OR to colour the new value. */
#include <barrierbench.h>

#include BB_ARCH_FILE(barriers/zgc)

BB_INLINE void store(struct bb_context context, struct bb_write write) {
    struct bb_thread *thread = context.thread;
    uint64_t good = context.constants.store_good;
    uint64_t bad = context.constants.store_bad;
    if (context.mode.assembly) {
        if (bb_asm_zgc_is_store_bad(write.slot, bad)) {
            struct bb_slot *slot = bb_asm_zgc_late_address(write.slot);
            if (!bb_asm_zgc_try_record(thread->own, slot)) {
                bb_zgc_record_slow(thread, slot);
            }
        }
        bb_asm_zgc_store(write.slot, write.value, good);
        return;
    }
    if (BB_LIKELY(!(bb_slot_load_bits(write.slot, false) & bad))) {
        bb_count_exit(context, "store-good");
    } else {
        bb_count_exit(context, "first-write");
        if (!bb_zgc_try_record(thread->own, write.slot)) {
            bb_zgc_record_slow(thread, write.slot);
        }
    }
    bb_slot_store_bits(write.slot, (uintptr_t)write.value << BB_ZGC_COLOUR_BITS | good, false);
}

BB_INLINE uint64_t coloured(struct bb_context context, const struct bb_object *object) {
    return (uintptr_t)object << BB_ZGC_COLOUR_BITS | context.constants.store_good;
}

/* An atomic compares whole words, so the slot must have the good colour, which a raw null lacks. It
 * then keeps that colour until the next safepoint. */
BB_INLINE void heal(struct bb_context context, struct bb_slot *slot) {
    uint64_t good = context.constants.store_good;
    if (context.mode.assembly ? bb_asm_zgc_has_colour(slot, good)
                              : BB_LIKELY((uint16_t)bb_slot_load_bits(slot, false) == good)) {
        bb_count_exit(context, "store-good");
    } else {
        bb_count_exit(context, "healed");
        bb_zgc_heal_slow(context.thread, slot);
    }
}

BB_INLINE bool compare_and_set(struct bb_context context, struct bb_write write,
                               struct bb_object *expected) {
    heal(context, write.slot);
    uint64_t seen = coloured(context, expected);
    return bb_compare_and_set_bits(context, write.slot, &seen, coloured(context, write.value));
}

BB_INLINE void exchange(struct bb_context context, struct bb_write write, struct bb_local *old) {
    heal(context, write.slot);
    uint64_t bits = bb_exchange_bits(context, write.slot, coloured(context, write.value));
    old->object = bb_decode(bits >> BB_ZGC_COLOUR_BITS, false);
}

BB_INLINE void copy_element(struct bb_context context, struct bb_copy range, size_t index) {
    uint64_t bits = bb_slot_load_bits(bb_slot_after(range.from, index, false), false);
    store(context, (struct bb_write){.object = range.array,
                                     .slot = bb_slot_after(range.to, index, false),
                                     .value = bb_decode(bits >> BB_ZGC_COLOUR_BITS, false),
                                     .element = true});
}

/* Every element is checked and recoloured: by vectors, until one holds a stale colour. */
BB_INLINE void copy(struct bb_context context, struct bb_copy range) {
    size_t index = 0;
    if (context.constants.vector) {
        struct bb_recolouring colours = {(1U << BB_ZGC_COLOUR_BITS) - 1,
                                         context.constants.store_good, context.constants.store_bad};
        index = bb_copy_recolouring(range.to, range.from, range.count, &colours);
    }
    for (size_t counted = 0; context.mode.counting && counted < index; counted++) {
        bb_count_exit(context, "store-good");
    }
    for (; index < range.count; index++) {
        copy_element(context, range, index);
    }
}

BB_INLINE void copy_overlapping(struct bb_context context, struct bb_copy range) {
    if (!bb_must_copy_downward(range.to, range.from, range.count, false)) {
        copy(context, range);
        return;
    }
    for (size_t left = range.count; left > 0; left--) {
        copy_element(context, range, left - 1);
    }
}

BB_INLINE void acquire(struct bb_context context, struct bb_local *local, struct bb_slot *slot) {
    local->object = bb_decode((uintptr_t)bb_load(context, slot) >> BB_ZGC_COLOUR_BITS, false);
}

static const struct bb_fast_paths paths = {.store = store,
                                           .copy = copy,
                                           .acquire = acquire,
                                           .compare_and_set = compare_and_set,
                                           .exchange = exchange,
                                           .copy_overlapping = copy_overlapping};

enum {
    TRAITS = BB_SCANS_TABLE | BB_KEEPS_SNAPSHOT | BB_FINDS_OLD_TO_YOUNG
};

BB_DEFINE_BARRIER(zgc, paths, TRAITS | BB_IS_FEATURED, .name = "zgc", .family = "logging",
                  .summary = "records a slot whose colour is stale (generational ZGC, stores only)",
                  .invariant = "the snapshot is marked, and every old-to-young reference is found",
                  .low_tag_bits = BB_ZGC_COLOUR_BITS, .thread_bytes = sizeof(struct bb_zgc_buffer),
                  .collectors = {&bb_zgc_collector});

/* The load barrier.
 *
 * Invariant: a load gives the object's one current copy. Healing never makes a slot store-good,
 * changes what it refers to, or undoes a racing store.
 * Fast path: on x86-64, the shift that removes the colour leaves the good bit in the carry flag,
 * for one branch. On AArch64, a test of the stale bit and a shift. Ordering: the CAS that installs
 * a forwarding address publishes the copy. */

BB_INLINE void acquire_and_heal(struct bb_context context, struct bb_local *local,
                                struct bb_slot *slot) {
    struct bb_object *object = NULL;
    bool is_good = false;
    if (context.mode.assembly) {
        is_good = bb_asm_zgc_try_load(slot, &object);
    } else {
        uint64_t bits = bb_slot_load_bits(slot, false);
        object = bb_decode(bits >> BB_ZGC_COLOUR_BITS, false);
        is_good = BB_LIKELY(!(bits & BB_ZGC_REMAPPED_STALE));
    }
    if (is_good) {
        bb_count_exit(context, "load-good");
    } else {
        object = bb_zgc_load_slow(context.thread,
                                  context.mode.assembly ? bb_asm_zgc_late_address(slot) : slot);
    }
    local->object = object;
}

/* A weak reference of the allocating workloads is in no slot, and so has no colour. */
BB_INLINE void resolve(struct bb_context context, struct bb_local *local,
                       struct bb_object *object) {
    local->object = bb_current_copy(context.thread, object);
}

/* A fresh slot's raw null needs no test, but the value must still be coloured. */
BB_INLINE void initialise(struct bb_context context, struct bb_write write) {
    if (context.mode.assembly) {
        bb_asm_zgc_store(write.slot, write.value, context.constants.store_good);
    } else {
        bb_slot_store_bits(write.slot, coloured(context, write.value), false);
    }
}

/* Outside a relocation every address is current, whatever its colour. */
BB_INLINE void heal_source(struct bb_context context, struct bb_copy range) {
    for (size_t index = 0;
         BB_UNLIKELY(context.constants.own[BB_ZGC_RELOCATING]) && index < range.count; index++) {
        struct bb_local element = {0};
        acquire_and_heal(context, &element, bb_slot_after(range.from, index, false));
    }
}

BB_INLINE void heal_and_copy(struct bb_context context, struct bb_copy range) {
    heal_source(context, range);
    copy(context, range);
}

BB_INLINE void heal_and_copy_overlapping(struct bb_context context, struct bb_copy range) {
    heal_source(context, range);
    copy_overlapping(context, range);
}

static const struct bb_fast_paths full_paths = {.store = store,
                                                .copy = heal_and_copy,
                                                .acquire = acquire_and_heal,
                                                .revive = resolve,
                                                .initialise = initialise,
                                                .compare_and_set = compare_and_set,
                                                .exchange = exchange,
                                                .copy_overlapping = heal_and_copy_overlapping};

BB_DEFINE_BARRIER(zgc_full, full_paths, TRAITS | BB_KEEPS_TO_SPACE, .name = "zgc-full",
                  .family = "logging",
                  .summary = "zgc, and its load barrier, which relocates and heals",
                  .invariant = "those of zgc, and no load gives a from-space copy",
                  .low_tag_bits = BB_ZGC_COLOUR_BITS, .thread_bytes = sizeof(struct bb_zgc_buffer),
                  .options = {BB_RELOCATION_OPTION}, .collectors = {&bb_zgc_collector});
