/* Turns logged slots and objects into remembered-set entries, and re-arms their bits.
 *
 * The barriers have no fence. So the concurrent collector re-arms a buffer's bits, waits for a
 * handshake, and only then reads the slots: a store that still saw "logged" is visible by then. */
#include <barrierbench.h>

/* MMTk's buffer size. */
enum {
    BUFFER_ENTRIES = 4096,
    HELD_BUFFER_LIMIT = 8
};

enum log_kind {
    SLOTS,
    OBJECTS,
    FIELDS
};

struct log_collector {
    struct bb_runtime *runtime;
    enum log_kind kind;
    struct bb_side_table unlogged;
    struct bb_queue_set *set;
    /* Re-armed, and waiting for the handshake. */
    struct bb_buffer *held[HELD_BUFFER_LIMIT];
    size_t held_count;
};

bool bb_claim_unlogged(struct bb_thread *thread, const void *address) {
    struct bb_side_table bits = bb_unlogged_bits(thread->constants.log_base);
    uint8_t *byte = bb_side_table_byte(bits, address);
    uint8_t mask = bb_side_table_mask(bits, address);
    uint8_t seen = __atomic_load_n(byte, __ATOMIC_RELAXED);
    while (seen & mask) {
        bb_tally_event(&thread->tally, BB_ATOMICS, 1);
        if (__atomic_compare_exchange_n(byte, &seen, seen & ~mask, false, __ATOMIC_SEQ_CST,
                                        __ATOMIC_RELAXED)) {
            return true;
        }
        bb_tally_event(&thread->tally, BB_CAS_RETRIES, 1);
    }
    return false;
}

void bb_log_once_slow(struct bb_thread *thread, void *address) {
    bb_tally_event(&thread->tally, BB_SLOW_PATHS, 1);
    if (bb_claim_unlogged(thread, address)) {
        bb_queue_push(&thread->log_queue, address);
    }
}

static void rearm(const struct log_collector *collector, void **entries, size_t count) {
    for (size_t index = 0; collector->kind != SLOTS && index < count; index++) {
        bb_side_table_set(bb_unlogged_bits(collector->unlogged.biased_base), entries[index], 1);
    }
}

static void scan(const struct log_collector *collector, void **entries, size_t count) {
    for (size_t index = 0; index < count; index++) {
        if (collector->kind == OBJECTS) {
            struct bb_object *object = entries[index];
            bb_remember_slots(collector->runtime, bb_slot_at(object, 0, false),
                              bb_slot_count(object));
        } else {
            bb_remember_slots(collector->runtime, entries[index], 1);
        }
    }
}

static void rearm_and_scan(void *collector, void **entries, size_t count) {
    rearm(collector, entries, count);
    scan(collector, entries, count);
}

/* Only for slots that are logged on every store: a mutator cannot wait for a handshake. */
static void assist(void *collector, void **entries, size_t count, struct bb_tally *tally) {
    (void)tally;
    scan(collector, entries, count);
}

/* Returns how many entries can be logged before any is re-armed, or zero on failure. */
static size_t create_bits(struct log_collector *collector) {
    struct bb_runtime *runtime = collector->runtime;
    const struct bb_heap *heap = &runtime->heap;
    if (!bb_unlogged_bits_create(&collector->unlogged, runtime)) {
        return 0;
    }
    for (const struct bb_region *region = heap->regions; !bb_heap_is_young(heap, region->bottom);
         region++) {
        bb_side_table_fill(collector->unlogged, region, 1);
    }
    return 1 + (collector->kind == OBJECTS ? heap->object_count : heap->slot_count);
}

static void *create(struct bb_runtime *runtime, enum log_kind kind) {
    struct log_collector *collector = bb_runtime_allocate(runtime, sizeof *collector);
    if (!collector) {
        return NULL;
    }
    *collector = (struct log_collector){.runtime = runtime, .kind = kind};
    size_t loggable = kind == SLOTS ? SIZE_MAX : create_bits(collector);
    if (loggable == 0) {
        return NULL;
    }
    size_t buffer_entries = runtime->settings.log_buffer_entries;
    struct bb_queue_set_options options = {
        .design = &bb_lock_free_design,
        .buffer_entries = buffer_entries ? buffer_entries : BUFFER_ENTRIES,
        .starts_active = true,
        .assist = kind == SLOTS ? assist : NULL,
        .context = collector,
    };
    /* A concurrent collector may still have the last epoch's log while this one's grows. */
    size_t entries = bb_min(loggable, bb_runtime_epoch_operations(runtime)) *
                     (runtime->settings.concurrent ? 2 : 1);
    collector->set = bb_runtime_queue_set(runtime, options, entries);
    return collector->set ? collector : NULL;
}

static void *create_for_slots(struct bb_runtime *runtime) {
    return create(runtime, SLOTS);
}

static void *create_for_objects(struct bb_runtime *runtime) {
    return create(runtime, OBJECTS);
}

static void *create_for_fields(struct bb_runtime *runtime) {
    return create(runtime, FIELDS);
}

static void attach(void *state, struct bb_thread *thread) {
    struct log_collector *collector = state;
    bb_queue_attach(&thread->log_queue, collector->set, &thread->tally);
}

static void detach(void *state, struct bb_thread *thread) {
    (void)state;
    bb_queue_detach(&thread->log_queue);
}

static size_t entry_count(const struct log_collector *collector, const struct bb_buffer *buffer) {
    return bb_queue_set_options_of(collector->set)->buffer_entries - buffer->first;
}

static void scan_held(struct log_collector *collector) {
    while (collector->held_count > 0) {
        struct bb_buffer *buffer = collector->held[--collector->held_count];
        scan(collector, buffer->entries + buffer->first, entry_count(collector, buffer));
        bb_queue_set_release(collector->set, buffer);
    }
}

static bool work(void *state) {
    struct log_collector *collector = state;
    if (collector->kind == SLOTS) {
        return bb_queue_set_consume_one(collector->set, rearm_and_scan, collector);
    }
    if (collector->held_count > 0) {
        if (!bb_handshake_is_done(collector->runtime)) {
            return false;
        }
        scan_held(collector);
        return true;
    }
    struct bb_buffer *buffer;
    while (collector->held_count < HELD_BUFFER_LIMIT &&
           (buffer = bb_queue_set_take(collector->set))) {
        rearm(collector, buffer->entries + buffer->first, entry_count(collector, buffer));
        collector->held[collector->held_count++] = buffer;
    }
    if (collector->held_count > 0) {
        bb_handshake_begin(collector->runtime, NULL, NULL);
    }
    return collector->held_count > 0;
}

static void end_epoch(void *state, bool thorough) {
    struct log_collector *collector = state;
    scan_held(collector);
    if (collector->runtime->settings.concurrent && !thorough) {
        /* Catching up here bounds the backlog. */
        while (bb_queue_set_consume_one(collector->set, rearm_and_scan, collector)) {
        }
        bb_queue_set_flush_all(collector->set);
    } else {
        bb_queue_set_consume_all(collector->set, rearm_and_scan, collector);
    }
}

const struct bb_collector bb_slot_log_collector = {.create = create_for_slots,
                                                   .attach = attach,
                                                   .detach = detach,
                                                   .work = work,
                                                   .end_epoch = end_epoch};

const struct bb_collector bb_object_log_collector = {.create = create_for_objects,
                                                     .attach = attach,
                                                     .detach = detach,
                                                     .work = work,
                                                     .end_epoch = end_epoch};

const struct bb_collector bb_field_log_collector = {.create = create_for_fields,
                                                    .attach = attach,
                                                    .detach = detach,
                                                    .work = work,
                                                    .end_epoch = end_epoch};
