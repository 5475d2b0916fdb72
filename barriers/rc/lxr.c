/* Coalescing by field logging, with two-bit sticky counts and implicitly dead young objects.
 *
 * Invariant: a mature slot's first store in an epoch logs its old value for a decrement and its
 * address for an increment. Nothing records a young object. It is copied out of the nursery at its
 * first increment, and its slots are counted then; one that gets no increment is dead.
 * Source: Zhao, Blackburn and McKinley, "Low-Latency, High-Throughput Garbage Collection", 2022.
 * Fast path: a test of the slot's unlogged bit. An allocation only bumps a pointer.
 * Ordering: the old value is loaded before the CAS on the bit, and no thread stores until the bit
 * is clear. So the winner of the CAS read the value that the epoch began with.
 * Overflow: a count of three sticks, and only the backup trace can free that object. */
#include "barriers/rc/deferred_logs.h"

#include <barrierbench.h>

enum {
    STUCK_COUNT = 3
};

struct lxr {
    struct bb_deferred_logs logs; /* first, the slots to increment; second, the old values */
    struct bb_side_table unlogged;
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

static const struct bb_fast_paths paths = {.store = store, .copy = copy, .copy_overlapping = copy};

/* Young objects' bits stay clear. A mature cell is freed after its slots' bits were set again, so
 * it is ready for the next survivor. */
static void *create(struct bb_runtime *runtime) {
    const struct bb_heap *heap = &runtime->heap;
    struct lxr *lxr = bb_runtime_allocate(runtime, sizeof *lxr);
    if (!lxr || !bb_unlogged_bits_create(&lxr->unlogged, runtime) ||
        !bb_deferred_logs_init(&lxr->logs, runtime, 1, 1)) {
        return NULL;
    }
    for (const struct bb_region *region = heap->regions;
         region < heap->regions + heap->region_count; region++) {
        if (!bb_heap_is_young(heap, region->bottom)) {
            bb_side_table_fill(lxr->unlogged, region, 1);
        }
    }
    return lxr;
}

static void count_slot(struct bb_reclaimer *reclaimer, struct bb_slot *slot) {
    bb_reclaimer_increment(reclaimer, bb_decode(bb_slot_load_bits(slot, false), false));
}

static void apply_increments(void *state, void **slots, size_t count) {
    struct lxr *lxr = state;
    struct bb_runtime *runtime = lxr->logs.reclaimer->runtime;
    struct bb_side_table unlogged = bb_unlogged_bits(lxr->unlogged.biased_base);
    for (size_t index = 0; index < count; index++) {
        *bb_side_table_byte(unlogged, slots[index]) |= bb_side_table_mask(unlogged, slots[index]);
        if (runtime->cells) {
            bb_nursery_forward_slot(runtime, slots[index]);
        }
        count_slot(lxr->logs.reclaimer, slots[index]);
    }
}

static void count_survivors(void *reclaimer, void **copies, size_t count) {
    while (count > 0) {
        struct bb_object *object = copies[--count];
        for (size_t index = 0; index < object->slot_count; index++) {
            count_slot(reclaimer, bb_slot_at(object, index, false));
        }
    }
}

static void apply_decrements(void *reclaimer, void **objects, size_t count) {
    for (size_t index = 0; index < count; index++) {
        bb_reclaimer_decrement(reclaimer, objects[index]);
    }
}

static void end_epoch(void *state, bool thorough) {
    struct lxr *lxr = state;
    struct bb_reclaimer *reclaimer = lxr->logs.reclaimer;
    bb_queue_set_consume_all(lxr->logs.first, apply_increments, lxr);
    if (reclaimer->runtime->cells) {
        bb_nursery_finish(reclaimer->runtime, count_survivors, reclaimer);
    }
    bb_reclaimer_protect_locals(reclaimer);
    bb_queue_set_consume_all(lxr->logs.second, apply_decrements, reclaimer);
    bb_reclaimer_end_epoch(reclaimer, thorough);
}

static const struct bb_collector collector = {.create = create,
                                              .attach = bb_deferred_logs_attach,
                                              .detach = bb_deferred_logs_detach,
                                              .end_epoch = end_epoch};

static const struct bb_counting counting = {
    .read = bb_read_count_word, .write = bb_write_count_word, .stuck_count = STUCK_COUNT};

BB_DEFINE_BARRIER(rc_lxr, paths, BB_HAS_NURSERY, .name = "rc-lxr", .family = "counting",
                  .summary = "logs a slot's first store in an epoch; two-bit sticky counts (LXR)",
                  .invariant = BB_DEFERRED_COUNTS ", or is stuck", .counting = &counting,
                  .collectors = {&collector});
