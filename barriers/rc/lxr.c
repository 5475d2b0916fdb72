/* Coalescing by field logging, with two-bit sticky counts.
 *
 * Invariant: a slot's first store in an epoch logs its old value for a decrement and its address
 * for an increment. A new object's slots are not logged: they are counted when it first survives.
 * Source: Zhao, Blackburn and McKinley, "Low-Latency, High-Throughput Garbage Collection", 2022.
 * Fast path: a test of the slot's unlogged bit.
 * Ordering: the old value is loaded before the CAS on the bit, and no thread stores until the bit
 * is clear. So the winner of the CAS read the value that the epoch began with. Overflow: a count of
 * three sticks, and only the backup trace can free that object. */
#include "barriers/kernels.h"
#include "barriers/logging/log.h"
#include "barriers/rc/deferred_logs.h"

/* The increment queue holds slots, and new objects with this bit set. */
enum {
    NEW_OBJECT = 1,
    STUCK_COUNT = 3
};

/* An object's state. */
enum {
    YOUNG,
    MATURE
};

struct lxr {
    struct bb_deferred_logs logs;
    struct bb_side_table unlogged;
    struct bb_object_list maturing;
};

static BB_SLOW_PATH void log_slot(struct bb_thread *thread, struct bb_slot *slot) {
    void *old = (void *)__atomic_load_n((uint64_t *)slot, __ATOMIC_ACQUIRE);
    bb_tally_event(&thread->tally, BB_SLOW_PATHS, 1);
    if (bb_claim_unlogged(thread, slot)) {
        if (old) {
            bb_queue_push(&thread->satb_queue, old);
        }
        bb_queue_push(&thread->log_queue, slot);
    }
}

BB_INLINE void before_store(struct bb_context context, struct bb_slot *slot) {
    if (bb_is_unlogged(context, slot)) {
        bb_count_exit(context, "first-write");
        log_slot(context.thread, slot);
    } else {
        bb_count_exit(context, "logged-or-young");
    }
}

BB_INLINE void store(struct bb_context context, struct bb_write write) {
    before_store(context, write.slot);
    bb_store(context, write);
}

BB_INLINE void copy(struct bb_context context, struct bb_copy range) {
    bb_copy_after_each_unlogged(context, range, before_store);
}

BB_INLINE void allocate(struct bb_context context, struct bb_local *local) {
    local->object = bb_take_free_cell(context.thread);
    bb_enqueue(context, &context.thread->log_queue, (char *)local->object + NEW_OBJECT);
}

static const struct bb_fast_paths paths = {.store = store, .copy = copy, .allocate = allocate};

static void fill_bits(struct bb_runtime *runtime, struct bb_object *cell, uint8_t fill) {
    struct bb_side_table bits = bb_unlogged_bits(runtime->constants.log_base);
    for (size_t index = 0; index < cell->slot_count; index++) {
        struct bb_slot *slot = bb_slot_at(cell, index, false);
        uint8_t *byte = bb_side_table_byte(bits, slot);
        *byte =
            (*byte & (uint8_t)~bb_bitmap_mask(bits, slot)) | (fill & bb_bitmap_mask(bits, slot));
    }
}

static void forget(struct bb_runtime *runtime, struct bb_object *object) {
    if (object->state == MATURE) {
        fill_bits(runtime, object, 0);
        object->state = YOUNG;
    }
}

static void *create(struct bb_runtime *runtime) {
    const struct bb_heap *heap = &runtime->heap;
    struct lxr *lxr = bb_runtime_allocate(runtime, sizeof *lxr);
    if (!lxr || !bb_bitmap_init(&lxr->unlogged, heap, BB_LOG_GRANULE_SHIFT, 0) ||
        !bb_object_list_init(&lxr->maturing, heap, 1) ||
        !bb_deferred_logs_init(&lxr->logs, runtime, 1, 1)) {
        return NULL;
    }
    runtime->constants.log_base = lxr->unlogged.biased_base;
    for (size_t index = 0; index < heap->region_count; index++) {
        if (heap->regions[index].pinned) {
            bb_side_table_fill_region(lxr->unlogged, &heap->regions[index], UINT8_MAX);
        }
    }
    return lxr;
}

static void note_survivor(struct lxr *lxr, struct bb_object *object) {
    if (object && object->state == YOUNG && !(object->flags & BB_OBJECT_PINNED)) {
        object->state = MATURE;
        lxr->maturing.objects[lxr->maturing.count++] = object;
    }
}

static void count_slot(struct lxr *lxr, struct bb_slot *slot) {
    struct bb_object *target = bb_decode(bb_slot_load_bits(slot, false), false);
    bb_reclaimer_increment(lxr->logs.reclaimer, target);
    note_survivor(lxr, target);
}

static void apply_increments(void *state, void **entries, size_t count) {
    struct lxr *lxr = state;
    for (size_t index = 0; index < count; index++) {
        if ((uintptr_t)entries[index] & NEW_OBJECT) {
            bb_reclaimer_suspect(lxr->logs.reclaimer,
                                 (struct bb_object *)((char *)entries[index] - NEW_OBJECT));
        } else {
            *bb_side_table_byte(lxr->unlogged, entries[index]) |=
                bb_bitmap_mask(lxr->unlogged, entries[index]);
            count_slot(lxr, entries[index]);
        }
    }
}

static void apply_decrements(void *reclaimer, void **objects, size_t count) {
    for (size_t index = 0; index < count; index++) {
        bb_reclaimer_decrement(reclaimer, objects[index]);
    }
}

/* An object that died young was never counted, so it has nothing to decrement. */
static uint64_t view(void *state, struct bb_object *object, size_t index) {
    (void)state;
    bool counted = object->state == MATURE || (object->flags & BB_OBJECT_PINNED);
    return counted ? bb_slot_load_bits(bb_slot_at(object, index, false), false) : 0;
}

static void end_epoch(void *state, bool thorough) {
    struct lxr *lxr = state;
    struct bb_reclaimer *reclaimer = lxr->logs.reclaimer;
    reclaimer->view = view;
    bb_queue_set_consume_all(lxr->logs.first, apply_increments, lxr);
    bb_reclaimer_protect_locals(reclaimer);
    for (size_t index = 0; index < reclaimer->protected.count; index++) {
        note_survivor(lxr, reclaimer->protected.objects[index]);
    }
    while (lxr->maturing.count > 0) {
        struct bb_object *object = lxr->maturing.objects[--lxr->maturing.count];
        fill_bits(reclaimer->runtime, object, UINT8_MAX);
        for (size_t index = 0; index < object->slot_count; index++) {
            count_slot(lxr, bb_slot_at(object, index, false));
        }
    }
    bb_queue_set_consume_all(lxr->logs.second, apply_decrements, reclaimer);
    bb_reclaimer_end_epoch(reclaimer, thorough);
}

static const struct bb_collector collector = {.create = create,
                                              .attach = bb_deferred_logs_attach,
                                              .detach = bb_deferred_logs_detach,
                                              .end_epoch = end_epoch};

static const struct bb_counting counting = {.read = bb_read_count_word,
                                            .write = bb_write_count_word,
                                            .forget = forget,
                                            .stuck_count = STUCK_COUNT};

BB_DEFINE_BARRIER(rc_lxr, paths, 0, .name = "rc-lxr", .family = "counting",
                  .summary = "logs a slot's first store in an epoch; two-bit sticky counts (LXR)",
                  .invariant = BB_DEFERRED_COUNTS ", or is stuck", .counting = &counting,
                  .collectors = {&collector});
