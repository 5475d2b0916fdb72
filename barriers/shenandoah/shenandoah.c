/* Shenandoah's load-reference barrier and SATB, and the card mark of its generational mode.
 *
 * Invariant: no mutator holds, stores or writes into a from-space copy, and each object has one
 * winning copy. Whatever was reachable when marking began ends up marked. In generational mode,
 * every old-to-young slot lies on a dirty card of one of two tables.
 * Source: Flood et al. 2016; JEP 404; HotSpot's Shenandoah barrier set.
 * Fast path: one test of the thread's state after a load, and one before a store. The generational
 * store then dirties its card unless it is dirty, with the table's base from the thread.
 * Ordering: the CAS that installs a forwarding address publishes the copy, and the one that heals a
 * slot is a release. The state changes only at a safepoint. */
#include <barrierbench.h>

#include BB_ARCH_FILE(barriers/shenandoah)

BB_INLINE bool is_in(struct bb_context context, enum bb_shenandoah_state state) {
    const uint8_t *gc_state = bb_shenandoah_gc_state(context.thread);
    return context.mode.assembly ? bb_asm_shenandoah_is_in(gc_state, state)
                                 : BB_UNLIKELY(__atomic_load_n(gc_state, __ATOMIC_RELAXED) & state);
}

BB_INLINE bool is_from_space(struct bb_context context, struct bb_object *object) {
    if (!is_in(context, BB_SHENANDOAH_HAS_FORWARDED)) {
        bb_count_exit(context, "none-forwarded");
        return false;
    }
    const uint8_t *set = (uint8_t *)context.constants.own[BB_SHENANDOAH_COLLECTION_SET];
    if (context.mode.assembly ? !bb_asm_is_in_collection_set(set, object)
                              : !bb_is_in_collection_set(set, object)) {
        bb_count_exit(context, "not-moving");
        return false;
    }
    bb_count_event(context, BB_SLOW_PATHS, 1);
    return true;
}

/* If the CAS fails, another thread has healed the slot or stored to it, and either will do. */
static BB_SLOW_PATH struct bb_object *
shenandoah_heal(struct bb_thread *thread, struct bb_object *object, struct bb_slot *slot) {
    struct bb_object *copy = bb_relocate(thread, object);
    uint64_t stale = (uintptr_t)object;
    bb_tally_exit(&thread->tally, "load-healed");
    bb_tally_event(&thread->tally, BB_ATOMICS, 1);
    __atomic_compare_exchange_n((uint64_t *)slot, &stale, (uintptr_t)copy, false, __ATOMIC_RELEASE,
                                __ATOMIC_RELAXED);
    return copy;
}

BB_INLINE void acquire(struct bb_context context, struct bb_local *local, struct bb_slot *slot) {
    struct bb_object *object = bb_load(context, slot);
    local->object =
        is_from_space(context, object) ? shenandoah_heal(context.thread, object, slot) : object;
}

/* For a reference that is in no slot, so that there is nothing to heal. */
BB_INLINE void resolve(struct bb_context context, struct bb_local *local,
                       struct bb_object *object) {
    local->object = is_from_space(context, object) ? bb_relocate(context.thread, object) : object;
}

BB_INLINE bool is_marking(struct bb_context context) {
    if (is_in(context, BB_SHENANDOAH_MARKING)) {
        return true;
    }
    bb_count_exit(context, "marking-off");
    return false;
}

BB_INLINE void keep_alive(struct bb_context context, struct bb_object *object) {
    if (is_marking(context)) {
        bb_satb_log(context, object);
    }
}

BB_INLINE void plain_store(struct bb_context context, struct bb_write write) {
    if (is_marking(context)) {
        bb_satb_log_old(context, write.slot);
    }
    bb_store(context, write);
}

/* A slot that holds the from-space copy of what is expected must not make it fail. */
BB_INLINE bool plain_compare_and_set(struct bb_context context, struct bb_write write,
                                     struct bb_object *expected) {
    keep_alive(context, expected);
    uint64_t seen = (uintptr_t)expected;
    while (!bb_compare_and_set_bits(context, write.slot, &seen, (uintptr_t)write.value)) {
        struct bb_local current = {0};
        resolve(context, &current, bb_decode(seen, false));
        if (current.object != expected) {
            return false;
        }
    }
    return true;
}

BB_INLINE void plain_exchange(struct bb_context context, struct bb_write write,
                              struct bb_local *old) {
    bb_exchange_slot(context, write, old);
    resolve(context, old, old->object);
    keep_alive(context, old->object);
}

static BB_SLOW_PATH void shenandoah_heal_range(struct bb_thread *thread, struct bb_slot *first,
                                               size_t count) {
    const uint8_t *set = thread->runtime->relocator->collection_set;
    for (size_t index = 0; index < count; index++) {
        struct bb_slot *slot = bb_slot_after(first, index, false);
        struct bb_object *object = bb_decode(bb_slot_load_bits(slot, false), false);
        if (bb_is_in_collection_set(set, object)) {
            shenandoah_heal(thread, object, slot);
        }
    }
}

/* A source that has been healed stays so, since every store is of a to-space reference. */
BB_INLINE void plain_copy(struct bb_context context, struct bb_copy range) {
    if (is_in(context, BB_SHENANDOAH_HAS_FORWARDED)) {
        bb_count_exit(context, "range-healed");
        bb_count_event(context, BB_SLOW_PATHS, 1);
        shenandoah_heal_range(context.thread, range.from, range.count);
    }
    bb_satb_copy(context, range);
}

BB_INLINE void dirty(struct bb_context context, uint8_t *card) {
    bb_count_exit(context, "card-marked");
    if (context.mode.assembly) {
        bb_asm_card_dirty(card);
    } else {
        bb_card_store(card, BB_CARD_DIRTY);
    }
}

/* HotSpot turns UseCondCardMark on in this mode. A handshake stands in for the fence. */
BB_INLINE void mark_card(struct bb_context context, struct bb_write write) {
    if (bb_needs_no_card(context, write)) {
        return;
    }
    uintptr_t base = __atomic_load_n(&context.thread->constants.card_base, __ATOMIC_RELAXED);
    if (context.mode.assembly) {
        bb_asm_card_mark_conditionally(base, (uintptr_t)write.slot);
        return;
    }
    uint8_t *card = bb_card_for(base, write.slot);
    if (bb_card_load(card) == BB_CARD_DIRTY) {
        bb_count_exit(context, "already-dirty");
    } else {
        dirty(context, card);
    }
}

BB_INLINE void generational_store(struct bb_context context, struct bb_write write) {
    plain_store(context, write);
    mark_card(context, write);
}

BB_INLINE bool generational_compare_and_set(struct bb_context context, struct bb_write write,
                                            struct bb_object *expected) {
    bool stored = plain_compare_and_set(context, write, expected);
    mark_card(context, write);
    return stored;
}

BB_INLINE void generational_exchange(struct bb_context context, struct bb_write write,
                                     struct bb_local *old) {
    plain_exchange(context, write, old);
    mark_card(context, write);
}

BB_INLINE void generational_copy(struct bb_context context, struct bb_copy range) {
    plain_copy(context, range);
    struct bb_card_range cards =
        bb_cards_of_copy(context, context.thread->constants.card_base, range);
    for (uint8_t *card = cards.last; card >= cards.first; card--) {
        dirty(context, card);
    }
}

/* The collector half is the SATB one, but for the epochs in which it relocates. */

struct shenandoah_collector {
    struct bb_runtime *runtime;
    void *satb;
};

static void *create(struct bb_runtime *runtime) {
    struct shenandoah_collector *collector = bb_runtime_allocate(runtime, sizeof *collector);
    if (!collector || !bb_relocator_create(runtime)) {
        return NULL;
    }
    *collector = (struct shenandoah_collector){runtime, bb_satb_collector.create(runtime)};
    runtime->constants.own[BB_SHENANDOAH_COLLECTION_SET] =
        (uintptr_t)runtime->relocator->collection_set;
    return collector->satb ? collector : NULL;
}

static void attach(void *state, struct bb_thread *thread) {
    bb_satb_collector.attach(((struct shenandoah_collector *)state)->satb, thread);
}

static void detach(void *state, struct bb_thread *thread) {
    bb_satb_collector.detach(((struct shenandoah_collector *)state)->satb, thread);
}

static void start_epoch(void *state) {
    struct shenandoah_collector *collector = state;
    struct bb_runtime *runtime = collector->runtime;
    if (!bb_relocator_start_if_due(runtime->relocator)) {
        bb_satb_collector.start_epoch(collector->satb);
    }
    runtime->constants.own[BB_SHENANDOAH_GC_STATE] =
        (runtime->relocator->relocating ? BB_SHENANDOAH_HAS_FORWARDED : 0) |
        (runtime->marker->marking ? BB_SHENANDOAH_MARKING : 0);
}

static bool work(void *state) {
    struct shenandoah_collector *collector = state;
    return bb_relocator_work(collector->runtime->relocator) ||
           bb_satb_collector.work(collector->satb);
}

static void end_epoch(void *state, bool thorough) {
    struct shenandoah_collector *collector = state;
    bb_relocator_finish(collector->runtime->relocator);
    bb_satb_collector.end_epoch(collector->satb, thorough);
}

static void abandon(void *state) {
    bb_satb_collector.abandon(((struct shenandoah_collector *)state)->satb);
}

static const struct bb_collector collector = {
    create, attach, detach, start_epoch, work, end_epoch, abandon, .is_concurrent = true,
};

static const struct bb_fast_paths paths = {
    BB_WRITE_HOOKS(plain, plain_copy), .acquire = acquire,     .revive = resolve,
    .keep_alive = keep_alive,          .initialise = bb_store,
};

static const struct bb_fast_paths generational_paths = {
    BB_WRITE_HOOKS(generational, generational_copy),
    .acquire = acquire,
    .revive = resolve,
    .keep_alive = keep_alive,
    .initialise = bb_store,
};

enum {
    TRAITS = BB_USES_MARKING | BB_USES_SATB_BUFFERS | BB_KEEPS_SNAPSHOT | BB_KEEPS_TO_SPACE
};

BB_DEFINE_BARRIER(shenandoah, paths, TRAITS, .name = "shenandoah", .family = "SATB",
                  .summary = "satb, and a load barrier that forwards and heals (Shenandoah)",
                  .invariant = "the snapshot is marked, and no load gives a from-space copy",
                  .options = {BB_RELOCATION_OPTION}, .collectors = {&collector});

BB_DEFINE_BARRIER(shenandoah_gen, generational_paths,
                  TRAITS | BB_USES_CARDS | BB_SCANS_TABLE | BB_FINDS_OLD_TO_YOUNG,
                  .name = "shenandoah-gen", .family = "both",
                  .summary = "shenandoah, and a conditional card mark (generational mode)",
                  .invariant = "those of shenandoah, and every old-to-young reference is found",
                  .options = {BB_RELOCATION_OPTION},
                  .collectors = {&collector, &bb_swapping_card_collector});
