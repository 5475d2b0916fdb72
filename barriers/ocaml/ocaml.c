/* OCaml 5's caml_modify, which is a function in C.
 *
 * Invariant: every old slot that holds a young value is in a ref table, and whatever was reachable
 * when marking began ends up marked.
 * Source: Sivaramakrishnan et al., "Retrofitting Parallelism onto OCaml", 2020; OCaml's runtime.
 * Fast path: a call, for every store. It passes over a young slot, and over one whose old value is
 * young, since that is in a table already. Otherwise it darkens the old value, and adds the slot to
 * the table if the new value is young.
 * Ordering: an acquire fence and a release store, for the language's memory model. */
#include <barrierbench.h>

/* Indices of constants.own. */
enum {
    YOUNG_END,
    MARKED_COLOUR /* what a marked object's `state` holds; each marking has a new one */
};

enum {
    /* A ref table has an eighth as many entries as the default minor heap has words. */
    REF_TABLE_ENTRIES = 32768
};

BB_INLINE bool is_young(const struct bb_thread *thread, const void *address) {
    return (uintptr_t)address < thread->constants.own[YOUNG_END] &&
           (uintptr_t)address >= thread->constants.young_base;
}

/* With no CAS, so two threads may both push the object. */
BB_INLINE void darken_if_unmarked(struct bb_context context, struct bb_object *object) {
    struct bb_thread *thread = context.thread;
    uint16_t marked = (uint16_t)thread->constants.own[MARKED_COLOUR];
    if (__atomic_load_n(&object->state, __ATOMIC_RELAXED) != marked && thread->satb_queue.active) {
        bb_count_exit(context, "old-darkened");
        __atomic_store_n(&object->state, marked, __ATOMIC_RELAXED);
        bb_queue_push(&thread->satb_queue, object);
    }
}

/* As caml_darken, it is a second call, made whether or not a marking is under way. */
static BB_HELPER void ocaml_darken(struct bb_thread *thread, struct bb_object *object) {
    darken_if_unmarked((struct bb_context){.thread = thread}, object);
}

BB_INLINE void darken(struct bb_context context, struct bb_object *object) {
    bb_count_event(context, BB_SLOW_PATHS, 1);
    if (context.mode.counting) {
        darken_if_unmarked(context, object);
    } else {
        ocaml_darken(context.thread, object);
    }
}

BB_INLINE void record(struct bb_context context, struct bb_slot *slot, struct bb_object *old,
                      struct bb_object *value) {
    if (is_young(context.thread, slot)) {
        bb_count_exit(context, "young-source");
        return;
    }
    if (old) {
        if (is_young(context.thread, old)) {
            bb_count_exit(context, "already-logged");
            return;
        }
        darken(context, old);
    }
    if (value && is_young(context.thread, value)) {
        bb_count_exit(context, "slot-logged");
        bb_queue_push(&context.thread->log_queue, slot);
    } else {
        bb_count_exit(context, "old-value");
    }
}

BB_INLINE void modify(struct bb_context context, struct bb_slot *slot, struct bb_object *value) {
    record(context, slot, bb_load(context, slot), value);
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    __atomic_store_n((uint64_t *)slot, (uintptr_t)value, __ATOMIC_RELEASE);
}

static BB_HELPER void ocaml_modify(struct bb_slot *slot, struct bb_object *value,
                                   struct bb_thread *thread) {
    modify((struct bb_context){.thread = thread}, slot, value);
}

BB_INLINE void ocaml_store(struct bb_context context, struct bb_write write) {
    bb_count_event(context, BB_SLOW_PATHS, 1);
    if (context.mode.counting) {
        modify(context, write.slot, write.value);
    } else {
        ocaml_modify(write.slot, write.value, context.thread);
    }
}

/* An atomic's barrier comes afterwards, on the value that it replaced. */
static BB_HELPER void ocaml_record(struct bb_slot *slot, struct bb_object *old,
                                   struct bb_object *value, struct bb_thread *thread) {
    record((struct bb_context){.thread = thread}, slot, old, value);
}

BB_INLINE void after_atomic(struct bb_context context, struct bb_write write,
                            struct bb_object *old) {
    bb_count_event(context, BB_SLOW_PATHS, 1);
    if (context.mode.counting) {
        record(context, write.slot, old, write.value);
    } else {
        ocaml_record(write.slot, old, write.value, context.thread);
    }
}

BB_INLINE bool ocaml_compare_and_set(struct bb_context context, struct bb_write write,
                                     struct bb_object *expected) {
    bool stored = bb_compare_and_set(context, write, expected);
    if (stored) {
        after_atomic(context, write, expected);
    }
    return stored;
}

BB_INLINE void ocaml_exchange(struct bb_context context, struct bb_write write,
                              struct bb_local *old) {
    bb_exchange_slot(context, write, old);
    after_atomic(context, write, old->object);
}

/* As Weak.get does. */
BB_INLINE void keep_alive(struct bb_context context, struct bb_object *object) {
    if (object && !is_young(context.thread, object)) {
        darken(context, object);
    }
}

/* As Array.blit does. */
BB_INLINE void copy(struct bb_context context, struct bb_copy range) {
    if (is_young(context.thread, range.array)) {
        bb_count_exit(context, "young-source");
        bb_copy(context, range);
    } else {
        bb_copy_by_stores(context, range, ocaml_store);
    }
}

/* The collector half for the ref tables and the colours. bb_satb_collector does the marking, and
 * its queues are the threads' mark stacks. */

struct ocaml_collector {
    struct bb_runtime *runtime;
    struct bb_queue_set *ref_tables;
    /* The slots that the tables named. Where young objects stay young, so that the barrier will not
     * log such a slot again, it stays here for as long as it holds one. */
    struct bb_side_table slots;
    bool was_marking;
};

static void note_slots(void *state, void **slots, size_t count) {
    struct ocaml_collector *collector = state;
    for (size_t index = 0; index < count; index++) {
        bb_side_table_set(collector->slots, slots[index], 1);
    }
}

static void assist(void *collector, void **slots, size_t count, struct bb_tally *tally) {
    bb_tally_event(tally, BB_ATOMICS, count);
    note_slots(collector, slots, count);
}

static void colour_marked(const struct bb_runtime *runtime, struct bb_object *object) {
    __atomic_store_n(&object->state, (uint16_t)runtime->constants.own[MARKED_COLOUR],
                     __ATOMIC_RELAXED);
}

static void *create(struct bb_runtime *runtime) {
    struct ocaml_collector *collector = bb_runtime_allocate(runtime, sizeof *collector);
    struct bb_table_shape bit_for_each_slot = {.granule_shift = 3, .bits = 1};
    if (!collector || !bb_side_table_create(&collector->slots, &runtime->heap, bit_for_each_slot)) {
        return NULL;
    }
    size_t buffer_entries = runtime->settings.log_buffer_entries;
    struct bb_queue_set_options options = {
        .design = &bb_lock_free_design,
        .buffer_entries = buffer_entries ? buffer_entries : REF_TABLE_ENTRIES,
        .starts_active = true,
        .assist = assist,
        .context = collector,
    };
    collector->runtime = runtime;
    collector->ref_tables =
        bb_runtime_queue_set(runtime, options, bb_runtime_epoch_operations(runtime));
    runtime->marker->before_scan = colour_marked;
    runtime->constants.own[YOUNG_END] = (uintptr_t)bb_heap_end(&runtime->heap);
    return collector->ref_tables ? collector : NULL;
}

static void attach(void *state, struct bb_thread *thread) {
    struct ocaml_collector *collector = state;
    bb_queue_attach(&thread->log_queue, collector->ref_tables, &thread->tally);
}

static void detach(void *state, struct bb_thread *thread) {
    (void)state;
    bb_queue_detach(&thread->log_queue);
}

/* The barrier lets young slots change unseen, because OCaml starts marking with none. So any that
 * there are must be read in this pause. */
static void start_epoch(void *state) {
    struct ocaml_collector *collector = state;
    struct bb_runtime *runtime = collector->runtime;
    if (runtime->marker->marking && !collector->was_marking) {
        uintptr_t *colour = &runtime->constants.own[MARKED_COLOUR];
        *colour = *colour % UINT16_MAX + 1;
        if (!runtime->cells) {
            bb_marker_rescan(runtime->marker, runtime->heap.young_base,
                             bb_heap_end(&runtime->heap));
        }
    }
}

static void visit_slot(void *state, char *address) {
    struct ocaml_collector *collector = state;
    if (bb_remember_slots(collector->runtime, (struct bb_slot *)address, 1) &&
        !collector->runtime->cells) {
        bb_side_table_set(collector->slots, address, 1);
    }
}

static void end_epoch(void *state, bool thorough) {
    (void)thorough;
    struct ocaml_collector *collector = state;
    const struct bb_heap *heap = &collector->runtime->heap;
    struct bb_sweep sweep = {heap->base, heap->young_base, visit_slot, collector};
    bb_queue_set_consume_all(collector->ref_tables, note_slots, collector);
    bb_side_table_sweep(collector->slots, heap, &sweep, SIZE_MAX);
    collector->was_marking = collector->runtime->marker->marking;
}

static const struct bb_collector collector = {
    .create = create,
    .attach = attach,
    .detach = detach,
    .start_epoch = start_epoch,
    .end_epoch = end_epoch,
};

static const struct bb_fast_paths paths = {BB_WRITE_HOOKS(ocaml, copy), .keep_alive = keep_alive};

BB_DEFINE_BARRIER(
    ocaml, paths,
    BB_C_ONLY | BB_USES_MARKING | BB_USES_SATB_BUFFERS | BB_KEEPS_SNAPSHOT | BB_FINDS_OLD_TO_YOUNG,
    .name = "ocaml", .family = "both",
    .summary = "calls caml_modify: darkens the old value, logs old-to-young (OCaml 5)",
    .invariant = "the snapshot is marked, and every old-to-young reference is found",
    .collectors = {&bb_satb_collector, &collector});
