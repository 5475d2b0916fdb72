/* V8's generational and marking barrier.
 *
 * Invariant: every old-to-young slot has its bit in a slot set. Every value stored while marking is
 * marked, so at the end no marked object points to an unmarked one; what was deleted may die.
 * Source: Dijkstra et al. 1978; V8's RecordWrite builtin and its optimised code.
 * Fast path: after the store, a test of the value for null, which stands for a small integer, and
 * one of the flags of the holder's page. A stub tests the value's page, and calls the builtin.
 * Nothing disarms it: every old-to-young store makes the call, and so does every store in a
 * marking. Ordering: none. Flags change, and slot sets are read, only at a safepoint. */
#include <barrierbench.h>

#include BB_ARCH_FILE(barriers/v8)

BB_INLINE struct bb_v8_page *page_of(const struct bb_thread *thread, const void *address) {
    return bb_v8_page_of(thread->constants.own[BB_V8_HEADER_OFFSET], address);
}

BB_INLINE size_t word_in_page(const struct bb_object *holder, const struct bb_slot *slot) {
    return ((uintptr_t)slot - bb_v8_page_start(holder)) / sizeof(uint64_t);
}

/* With no test of whether the bit was set. False if it has no bucket yet. */
BB_INLINE bool try_insert(const struct bb_thread *thread, struct bb_object *holder,
                          struct bb_slot *slot) {
    size_t word = word_in_page(holder, slot);
    struct bb_v8_bucket **set = page_of(thread, holder)->slot_sets[thread->index];
    struct bb_v8_bucket *bucket = BB_LIKELY(set) ? set[word / BB_V8_BUCKET_SLOTS] : NULL;
    if (BB_UNLIKELY(!bucket)) {
        return false;
    }
    bucket->cells[word / BB_V8_CELL_SLOTS % BB_V8_BUCKET_CELLS] |= 1U << word % BB_V8_CELL_SLOTS;
    return true;
}

static BB_SLOW_PATH void v8_mark(struct bb_thread *thread, void *value) {
    bb_tally_event(&thread->tally, BB_SLOW_PATHS, 1);
    bb_marker_shade_from_mutator(thread->runtime->marker, &value, 1, &thread->tally);
}

static BB_SLOW_PATH void v8_add_bucket_and_record(struct bb_object *holder, struct bb_slot *slot,
                                                  struct bb_object *value,
                                                  struct bb_thread *thread) {
    const struct bb_marker *marker = thread->runtime->marker;
    bb_v8_add_bucket(thread, page_of(thread, holder),
                     word_in_page(holder, slot) / BB_V8_BUCKET_SLOTS);
    try_insert(thread, holder, slot);
    if (marker->marking && !bb_marker_is_marked(marker, value)) {
        v8_mark(thread, value);
    }
}

/* The builtin. Outside a marking, only an old-to-young store gets this far. Its calls all come
 * last, so that it need not save a register. */
BB_INLINE void record_write(struct bb_context context, struct bb_object *holder,
                            struct bb_slot *slot, struct bb_object *value) {
    struct bb_thread *thread = context.thread;
    const struct bb_marker *marker = (struct bb_marker *)thread->constants.own[BB_V8_MARKER];
    bool is_marking = marker->marking;
    if (BB_LIKELY(!is_marking) || ((page_of(thread, value)->flags & BB_V8_YOUNG) &&
                                   !(page_of(thread, holder)->flags & BB_V8_YOUNG))) {
        bb_count_exit(context, "slot-recorded");
        if (!try_insert(thread, holder, slot)) {
            v8_add_bucket_and_record(holder, slot, value, thread);
            return;
        }
    }
    if (BB_LIKELY(!is_marking)) {
        return;
    }
    if (BB_LIKELY(bb_marker_is_marked(marker, value))) {
        bb_count_exit(context, "already-marked");
    } else {
        bb_count_exit(context, "new-marked");
        v8_mark(thread, value);
    }
}

static BB_HELPER void v8_record_write(struct bb_object *holder, struct bb_slot *slot,
                                      struct bb_object *value, struct bb_thread *thread) {
    record_write((struct bb_context){.thread = thread}, holder, slot, value);
}

/* Atomic, so that the compiler reads the flags for every store, as V8's code does. */
BB_INLINE bool has_flag(uintptr_t header_offset, const void *address, enum bb_v8_page_flag flag) {
    return __atomic_load_n(&bb_v8_page_of(header_offset, address)->flags, __ATOMIC_RELAXED) & flag;
}

BB_INLINE bool is_from_here(struct bb_context context, struct bb_object *holder) {
    uintptr_t offset = context.constants.own[BB_V8_HEADER_OFFSET];
    if (context.mode.assembly ? bb_asm_v8_is_from_here(offset, holder)
                              : BB_UNLIKELY(has_flag(offset, holder, BB_V8_FROM_HERE))) {
        return true;
    }
    bb_count_exit(context, "young-source");
    return false;
}

BB_INLINE void after_store(struct bb_context context, struct bb_write write) {
    /* The optimiser compiles no barrier for a constant that is immortal, or a small integer. */
    if (write.is_literal_null) {
        bb_count_exit(context, "literal-null");
        return;
    }
    uintptr_t offset = context.constants.own[BB_V8_HEADER_OFFSET];
    if (context.mode.assembly ? bb_asm_is_null(write.value) : !write.value) {
        bb_count_exit(context, "new-null");
        return;
    }
    if (!is_from_here(context, write.object)) {
        return;
    }
    if (!(context.mode.assembly ? bb_asm_v8_is_to_here(offset, write.value)
                                : has_flag(offset, write.value, BB_V8_TO_HERE))) {
        bb_count_exit(context, "old-value");
        return;
    }
    bb_count_event(context, BB_SLOW_PATHS, 1);
    if (context.mode.counting) {
        record_write(context, write.object, write.slot, write.value);
    } else {
        v8_record_write(write.object, write.slot, write.value, context.thread);
    }
}

BB_DEFINE_POST_BARRIER(v8, after_store, true)

static BB_HELPER void v8_record_range(struct bb_thread *thread, struct bb_object *array,
                                      struct bb_slot *first, size_t count) {
    for (size_t index = 0; index < count; index++) {
        struct bb_slot *slot = bb_slot_after(first, index, false);
        struct bb_object *value = bb_decode(bb_slot_load_bits(slot, false), false);
        if (value && (page_of(thread, value)->flags & BB_V8_TO_HERE)) {
            record_write((struct bb_context){.thread = thread}, array, slot, value);
        }
    }
}

BB_INLINE void copy(struct bb_context context, struct bb_copy range) {
    bb_copy(context, range);
    if (is_from_here(context, range.array)) {
        bb_count_exit(context, "range-recorded");
        bb_count_event(context, BB_SLOW_PATHS, 1);
        v8_record_range(context.thread, range.array, range.to, range.count);
    }
}

static const struct bb_fast_paths paths = {BB_WRITE_HOOKS(v8, copy)};

BB_DEFINE_BARRIER(v8, paths, BB_USES_MARKING | BB_FINDS_OLD_TO_YOUNG | BB_UPDATES_INCREMENTALLY,
                  .name = "v8", .family = "both",
                  .summary = "page flags, then a call: slot sets, and marking by insertion (V8)",
                  .invariant = "every old-to-young reference is found, and no marked object ends "
                               "up pointing to an unmarked one",
                  .region_shift = BB_V8_PAGE_SHIFT, .collectors = {&bb_v8_collector});
