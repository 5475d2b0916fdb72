/* .NET's write barrier for a heap of regions, with a bit or a byte for each card.
 *
 * Invariant: a slot that was given a value of a younger generation lies on a set card, whose bundle
 * is set too. While marking, a slot written since its page was last revisited lies on a dirty page.
 * Source: CoreCLR's JIT_WriteBarrier, in its Bit_Region and Byte_Region forms.
 * Fast path: a call, for every store but that of a literal null. The helper stores, then filters
 * by the regions' generations. While marking, another helper takes its place, which first dirties
 * the slot's write-watch byte.
 * Ordering: the store is a release. There is no StoreLoad fence: cards are read at a safepoint, and
 * a handshake comes between cleaning a page's byte and revisiting the page. */
#include <barrierbench.h>

#include BB_ARCH_FILE(barriers/dotnet)

BB_INLINE uint8_t *byte_for(struct bb_context context, enum bb_dotnet_table table,
                            const void *address, unsigned shift) {
    return (uint8_t *)(context.thread->constants.table_bases[table] +
                       ((uintptr_t)address >> shift));
}

BB_INLINE uint8_t load_byte(const uint8_t *byte) {
    return __atomic_load_n(byte, __ATOMIC_RELAXED);
}

/* Each of the next two is true if it changed the byte. */

BB_INLINE bool set_byte(struct bb_context context, uint8_t *byte) {
    if (context.mode.assembly) {
        return bb_asm_dotnet_set_byte(byte);
    }
    if (BB_LIKELY(load_byte(byte) == BB_DOTNET_DIRTY)) {
        return false;
    }
    __atomic_store_n(byte, BB_DOTNET_DIRTY, __ATOMIC_RELAXED);
    return true;
}

BB_INLINE bool set_bit(struct bb_context context, uint8_t *byte, struct bb_slot *slot) {
    uint8_t mask = (uint8_t)(1U << ((uintptr_t)slot >> BB_DOTNET_CARD_BIT_SHIFT) % 8);
    if (context.mode.assembly) {
        return bb_asm_dotnet_set_bit(byte, mask);
    }
    if (BB_LIKELY(load_byte(byte) & mask)) {
        return false;
    }
    bb_count_event(context, BB_ATOMICS, 1);
    __atomic_fetch_or(byte, mask, __ATOMIC_RELAXED);
    return true;
}

BB_INLINE void watch(struct bb_context context, struct bb_slot *slot) {
    uint8_t *page = byte_for(context, BB_DOTNET_WRITE_WATCH, slot, BB_DOTNET_WATCH_SHIFT);
    if (context.mode.assembly) {
        bb_asm_dotnet_watch(page);
    } else if (load_byte(page) == 0) {
        bb_count_exit(context, "page-dirtied");
        __atomic_store_n(page, BB_DOTNET_DIRTY, __ATOMIC_RELAXED);
    }
}

BB_INLINE bool is_younger(struct bb_context context, struct bb_slot *slot,
                          struct bb_object *value) {
    const struct bb_constants *constants = &context.thread->constants;
    if (context.mode.assembly) {
        return bb_asm_dotnet_is_younger(constants, slot, value);
    }
    uint8_t generation = *byte_for(context, BB_DOTNET_GENERATIONS, slot, BB_DOTNET_REGION_SHIFT);
    if (generation == 0) {
        bb_count_exit(context, "young-source");
        return false;
    }
    if ((uintptr_t)value < constants->own[BB_DOTNET_LOWEST] ||
        (uintptr_t)value >= constants->own[BB_DOTNET_END]) {
        bb_count_exit(context, "new-null");
        return false;
    }
    if (*byte_for(context, BB_DOTNET_GENERATIONS, value, BB_DOTNET_REGION_SHIFT) >= generation) {
        bb_count_exit(context, "not-younger");
        return false;
    }
    return true;
}

/* The helper, after its store. A set card's bundle is set already, or will be by the safepoint. */
BB_INLINE void record(struct bb_context context, bool has_bit_cards, struct bb_slot *slot,
                      struct bb_object *value) {
    if (context.mode.marking) {
        watch(context, slot);
    }
    if (!is_younger(context, slot, value)) {
        return;
    }
    uint8_t *card = byte_for(context, BB_DOTNET_CARDS, slot, BB_DOTNET_CARD_BYTE_SHIFT);
    if (!(has_bit_cards ? set_bit(context, card, slot) : set_byte(context, card))) {
        bb_count_exit(context, "already-dirty");
        return;
    }
    bb_count_exit(context, "card-marked");
    set_byte(context, byte_for(context, BB_DOTNET_BUNDLES, slot, BB_DOTNET_BUNDLE_SHIFT));
}

BB_INLINE void store_and_record(struct bb_context context, bool has_bit_cards, struct bb_slot *slot,
                                struct bb_object *value) {
    if (context.mode.assembly) {
        bb_asm_dotnet_store(slot, value);
    } else {
        __atomic_store_n((uint64_t *)slot, (uintptr_t)value, __ATOMIC_RELEASE);
    }
    record(context, has_bit_cards, slot, value);
}

/* The runtime copies one form of the helper into place. Here each is a function of its own, and a
 * loop is compiled once for marking off and once for on, so that no store tests which to call. */
#define DEFINE_HELPER(name, has_bit_cards, ...)                                \
    static BB_HELPER void name(struct bb_slot *slot, struct bb_object *value,  \
                               struct bb_thread *thread) {                     \
        struct bb_context context = {.thread = thread, .mode = {__VA_ARGS__}}; \
        store_and_record(context, has_bit_cards, slot, value);                 \
    }

DEFINE_HELPER(dotnet_byte_c, false, .assembly = false)
DEFINE_HELPER(dotnet_byte_asm, false, .assembly = true)
DEFINE_HELPER(dotnet_byte_watch_c, false, .marking = true)
DEFINE_HELPER(dotnet_byte_watch_asm, false, .marking = true, .assembly = true)
DEFINE_HELPER(dotnet_bit_c, true, .assembly = false)
DEFINE_HELPER(dotnet_bit_asm, true, .assembly = true)
DEFINE_HELPER(dotnet_bit_watch_c, true, .marking = true)
DEFINE_HELPER(dotnet_bit_watch_asm, true, .marking = true, .assembly = true)

/* By bit cards, marking and assembly. */
static void (*const helpers[2][2][2])(struct bb_slot *, struct bb_object *, struct bb_thread *) = {
    {{dotnet_byte_c, dotnet_byte_asm}, {dotnet_byte_watch_c, dotnet_byte_watch_asm}},
    {{dotnet_bit_c, dotnet_bit_asm}, {dotnet_bit_watch_c, dotnet_bit_watch_asm}},
};

BB_INLINE bool has_bit_cards_in(struct bb_context context) {
    return context.paths->tables[BB_DOTNET_CARDS].bits == 1;
}

BB_INLINE void dotnet_store(struct bb_context context, struct bb_write write) {
    if (bb_needs_no_card(context, write)) {
        bb_store(context, write);
        return;
    }
    bb_count_event(context, BB_SLOW_PATHS, 1);
    if (context.mode.counting) {
        store_and_record(context, has_bit_cards_in(context), write.slot, write.value);
    } else {
        helpers[has_bit_cards_in(context)][context.mode.marking][context.mode.assembly](
            write.slot, write.value, context.thread);
    }
}

/* The Interlocked methods have a barrier of their own, in C++, which sets a card's whole byte. */
static BB_HELPER void dotnet_record(struct bb_slot *slot, struct bb_object *value,
                                    struct bb_thread *thread) {
    struct bb_context context = {.thread = thread, .mode.marking = thread->satb_queue.active};
    record(context, false, slot, value);
}

BB_INLINE void after_atomic(struct bb_context context, struct bb_write write) {
    bb_count_event(context, BB_SLOW_PATHS, 1);
    if (context.mode.counting) {
        record(context, false, write.slot, write.value);
    } else {
        dotnet_record(write.slot, write.value, context.thread);
    }
}

BB_INLINE bool dotnet_compare_and_set(struct bb_context context, struct bb_write write,
                                      struct bb_object *expected) {
    bool stored = bb_compare_and_set(context, write, expected);
    if (stored) {
        after_atomic(context, write);
    }
    return stored;
}

BB_INLINE void dotnet_exchange(struct bb_context context, struct bb_write write,
                               struct bb_local *old) {
    bb_exchange_slot(context, write, old);
    after_atomic(context, write);
}

BB_INLINE void set_bytes(struct bb_context context, enum bb_dotnet_table table, unsigned shift,
                         struct bb_slot *first, struct bb_slot *last) {
    uint8_t *end = byte_for(context, table, last, shift) + 1;
    for (uint8_t *byte = byte_for(context, table, first, shift); byte < end; byte++) {
        set_byte(context, byte);
    }
}

/* It looks at no value and no generation, and sets whole bytes even where cards are bits. */
static BB_HELPER void dotnet_mark_range(struct bb_thread *thread, struct bb_slot *first,
                                        struct bb_slot *last) {
    struct bb_context context = {.thread = thread};
    if (thread->satb_queue.active) {
        set_bytes(context, BB_DOTNET_WRITE_WATCH, BB_DOTNET_WATCH_SHIFT, first, last);
    }
    set_bytes(context, BB_DOTNET_CARDS, BB_DOTNET_CARD_BYTE_SHIFT, first, last);
    set_bytes(context, BB_DOTNET_BUNDLES, BB_DOTNET_BUNDLE_SHIFT, first, last);
}

BB_INLINE void copy(struct bb_context context, struct bb_copy range) {
    /* In place of each element's release. It is no instruction on x86-64. */
    __atomic_thread_fence(__ATOMIC_RELEASE);
    bb_copy(context, range);
    bb_count_exit(context, "range-marked");
    bb_count_event(context, BB_SLOW_PATHS, 1);
    dotnet_mark_range(context.thread, range.to, bb_slot_after(range.to, range.count - 1, false));
}

#define OTHER_TABLES                                         \
    [BB_DOTNET_BUNDLES] = {BB_DOTNET_BUNDLE_SHIFT, 8, 0},    \
    [BB_DOTNET_WRITE_WATCH] = {BB_DOTNET_WATCH_SHIFT, 8, 0}, \
    [BB_DOTNET_GENERATIONS] = {BB_DOTNET_REGION_SHIFT, 8, 0}

/* The compiler calls the helper for a store into a fresh object too. */
static const struct bb_fast_paths bit_paths = {
    BB_WRITE_HOOKS(dotnet, copy),
    .initialise = dotnet_store,
    .tables = {[BB_DOTNET_CARDS] = {BB_DOTNET_CARD_BIT_SHIFT, 1, 0}, OTHER_TABLES},
};

static const struct bb_fast_paths byte_paths = {
    BB_WRITE_HOOKS(dotnet, copy),
    .initialise = dotnet_store,
    .tables = {[BB_DOTNET_CARDS] = {BB_DOTNET_CARD_BYTE_SHIFT, 8, 0}, OTHER_TABLES},
};

enum {
    TRAITS = BB_USES_MARKING | BB_HOISTS_MARKING_TEST | BB_SCANS_TABLE | BB_HAS_THREE_GENERATIONS |
             BB_FINDS_OLD_TO_YOUNG | BB_UPDATES_INCREMENTALLY
};

static const char invariant[] = "every reference into a younger generation is found, and no marked "
                                "object ends up pointing to an unmarked one";

BB_DEFINE_BARRIER(dotnet, bit_paths, TRAITS, .name = "dotnet", .family = "card",
                  .summary = "calls a helper: generations, card bits, bundles, write watch (.NET)",
                  .invariant = invariant, .region_shift = BB_DOTNET_REGION_SHIFT,
                  .collectors = {&bb_dotnet_collector});

BB_DEFINE_BARRIER(
    dotnet_byte, byte_paths, TRAITS, .name = "dotnet-byte", .family = "card",
    .summary = "as dotnet, with a byte for each card and no atomic (GCWriteBarrier=2)",
    .invariant = invariant, .region_shift = BB_DOTNET_REGION_SHIFT,
    .collectors = {&bb_dotnet_collector});
