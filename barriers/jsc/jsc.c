/* JavaScriptCore's barrier, which sends the holder back to be scanned again.
 *
 * Invariant: an old or scanned object that has been written since is grey, and on a mark stack.
 * That stack is both the remembered set and the marker's list of objects to rescan. Source: Steele
 * 1975; Pizlo, "Introducing Riptide", 2017. Fast path: after the store, a compare of the holder's
 * state with a threshold, which lets only black through. It looks at neither the slot nor the
 * value. While marking, it lets all through. Ordering: while marking, a StoreLoad fence comes
 * between the store and the second look at the state. The collector has one between making an
 * object black and reading its slots. So either it sees the new value, or the mutator sees black.
 */
#include <barrierbench.h>

#include BB_ARCH_FILE(barriers/jsc)

enum cell_state {
    BLACK,
    WHITE, /* young, and not scanned */
    GREY
};

enum {
    MARKING_THRESHOLD = 100,
    SEGMENT_ENTRIES = 512 /* of a mark stack */
};

BB_INLINE uint8_t *state_of(struct bb_object *object) {
    return (uint8_t *)&object->state;
}

BB_INLINE uint8_t load_state(struct bb_object *object) {
    return __atomic_load_n(state_of(object), __ATOMIC_RELAXED);
}

BB_INLINE void store_state(struct bb_object *object, enum cell_state state) {
    __atomic_store_n(state_of(object), state, __ATOMIC_RELAXED);
}

/* In the stub, as optimised code has it, so that a marking's stores seldom make the call. */
BB_INLINE bool leaves_after_fence(struct bb_context context, struct bb_object *holder,
                                  const uint32_t *threshold) {
    if (context.mode.assembly) {
        return bb_asm_jsc_leaves_after_fence(holder, threshold, MARKING_THRESHOLD);
    }
    if (__atomic_load_n(threshold, __ATOMIC_RELAXED) != MARKING_THRESHOLD) {
        return false;
    }
    bb_count_event(context, BB_FENCES, 1);
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    return load_state(holder) != BLACK;
}

BB_INLINE void add_to_remembered_set(struct bb_context context, struct bb_object *holder) {
    bb_count_exit(context, "first-write");
    store_state(holder, GREY);
    bb_queue_push(&context.thread->log_queue, holder);
}

static BB_HELPER void jsc_slow_path(struct bb_thread *thread, struct bb_object *holder) {
    add_to_remembered_set((struct bb_context){.thread = thread}, holder);
}

BB_INLINE void after_write(struct bb_context context, struct bb_object *holder) {
    const uint32_t *threshold = (const uint32_t *)context.constants.own[0];
    if (context.mode.assembly
            ? !bb_asm_jsc_is_within(state_of(holder), threshold)
            : BB_LIKELY(load_state(holder) > __atomic_load_n(threshold, __ATOMIC_RELAXED))) {
        bb_count_exit(context, "logged-or-young");
        return;
    }
    if (leaves_after_fence(context, holder, threshold)) {
        bb_count_exit(context, "fenced-not-black");
        return;
    }
    bb_count_event(context, BB_SLOW_PATHS, 1);
    if (context.mode.counting) {
        add_to_remembered_set(context, holder);
    } else {
        jsc_slow_path(context.thread, holder);
    }
}

BB_INLINE void after_store(struct bb_context context, struct bb_write write) {
    /* The optimising tiers compile no barrier for a value that is known to be no cell. */
    if (write.is_literal_null) {
        bb_count_exit(context, "literal-null");
        return;
    }
    after_write(context, write.object);
}

BB_DEFINE_POST_BARRIER(jsc, after_store, true)

BB_INLINE void copy(struct bb_context context, struct bb_copy range) {
    bb_copy(context, range);
    after_write(context, range.array);
}

/* The collector half. An object's age goes by its address here, so young ones that a marking made
 * black become white again. */

struct jsc_collector {
    struct bb_marker *marker;
    struct bb_queue_set *stacks;
    _Alignas(BB_SEPARATE_BYTES) uint32_t threshold;
};

static void whiten_young(const struct bb_heap *heap) {
    for (struct bb_object *object = bb_heap_next_object(heap, heap->young_base, bb_heap_end(heap));
         object; object = bb_heap_next_object(heap, object + 1, bb_heap_end(heap))) {
        store_state(object, WHITE);
    }
}

/* A grey object stays so, since it is on a stack and will be scanned again. */
static void blacken(const struct bb_runtime *runtime, struct bb_object *object) {
    (void)runtime;
    if (load_state(object) == WHITE) {
        store_state(object, BLACK);
    }
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

static void rescan(void *state, void **objects, size_t count) {
    struct bb_marker *marker = ((struct jsc_collector *)state)->marker;
    for (size_t index = 0; index < count; index++) {
        struct bb_object *object = objects[index];
        store_state(object, BLACK);
        if (marker->marking) {
            __atomic_thread_fence(__ATOMIC_SEQ_CST);
            bb_marker_rescan(marker, object, bb_slot_at(object, bb_slot_count(object), false));
        }
        bb_remember_slots(marker->runtime, bb_slot_at(object, 0, false), bb_slot_count(object));
    }
}

static void *create(struct bb_runtime *runtime) {
    struct jsc_collector *collector = bb_runtime_allocate(runtime, sizeof *collector);
    struct bb_marker *marker = bb_marker_create(runtime, false);
    if (!collector || !marker) {
        return NULL;
    }
    size_t buffer_entries = runtime->settings.log_buffer_entries;
    struct bb_queue_set_options options = {
        .design = &bb_lock_free_design,
        .buffer_entries = buffer_entries ? buffer_entries : SEGMENT_ENTRIES,
        .starts_active = true,
    };
    /* Each pause empties the stacks. Threads that race may each push the same object, and a
     * concurrent collector's buffers are not free again at once. */
    size_t entries = bb_min(runtime->heap.object_count, runtime->epoch_stores) *
                     runtime->settings.threads * (runtime->settings.concurrent ? 2 : 1);
    collector->marker = marker;
    collector->stacks = bb_runtime_queue_set(runtime, options, entries);
    marker->before_scan = blacken;
    runtime->constants.own[0] = (uintptr_t)&collector->threshold;
    whiten_young(&runtime->heap);
    return collector->stacks ? collector : NULL;
}

static void attach(void *state, struct bb_thread *thread) {
    struct jsc_collector *collector = state;
    bb_queue_attach(&thread->log_queue, collector->stacks, &thread->tally);
}

static void detach(void *state, struct bb_thread *thread) {
    (void)state;
    bb_queue_detach(&thread->log_queue);
}

static void start_epoch(void *state) {
    struct jsc_collector *collector = state;
    struct bb_marker *marker = collector->marker;
    if (collector->threshold == MARKING_THRESHOLD && (!marker->marking || marker->runtime->cells)) {
        whiten_young(&marker->runtime->heap);
    }
    bb_marker_start_if_due(marker);
    collector->threshold = marker->marking ? MARKING_THRESHOLD : BLACK;
}

/* Outside a marking the barrier has no fence, so the stacks wait for the pause. */
static bool work(void *state) {
    struct jsc_collector *collector = state;
    return collector->marker->marking &&
           (bb_queue_set_consume_one(collector->stacks, rescan, collector) ||
            bb_marker_trace(collector->marker, BB_MARKING_STEP_SLOTS));
}

static void end_epoch(void *state, bool thorough) {
    struct jsc_collector *collector = state;
    struct bb_marker *marker = collector->marker;
    bool finishes = marker->marking && bb_marker_should_finish(marker, thorough);
    bb_queue_set_consume_all(collector->stacks, rescan, collector);
    if (finishes) {
        bb_marker_finish(marker);
    }
}

static void abandon(void *state) {
    struct jsc_collector *collector = state;
    collector->marker->marking = false;
}

static const struct bb_collector collector = {
    create, attach, detach, start_epoch, work, end_epoch, abandon, .is_concurrent = true,
};

static const struct bb_fast_paths paths = {BB_WRITE_HOOKS(jsc, copy)};

BB_DEFINE_BARRIER(jsc, paths, BB_USES_MARKING | BB_FINDS_OLD_TO_YOUNG | BB_UPDATES_INCREMENTALLY,
                  .name = "jsc", .family = "both",
                  .summary = "logs a black holder; a fence on every store while marking (WebKit)",
                  .invariant = "every old-to-young reference is found, and no marked object ends "
                               "up pointing to an unmarked one",
                  .collectors = {&collector});
