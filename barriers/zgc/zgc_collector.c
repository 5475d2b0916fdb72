/* What ZGC does with its store buffers. A flush, on the mutator, marks each old value and, if the
 * slot is old, sets its bit in the current one of two bitmaps. Each epoch flips the bitmaps and the
 * remembered colour. Each marking flips the marked colour.
 *
 * A colour has only two values, so a slot left alone for two flips would look good again. The
 * collector therefore gives a slot both remembered bits, which is never good, before that can do
 * harm: an old slot when it scans the previous bitmap, and a young one when it marks or promotes
 * the object. */
#include "barriers/zgc/zgc_buffer.h"

#include <barrierbench.h>

enum {
    REMEMBERED_BIT = 0x10, /* each flipping colour has this bit or the next */
    MARKED_YOUNG_BIT = 0x100,
    STEADY_BITS = 0x1400, /* marked old, and remapped */
    STORE_CHECK_BITS = 0xfff0,
    FORGOTTEN = 3 * REMEMBERED_BIT,
    STEP_BITMAP_BYTES = 256,
};

static const struct bb_table_shape bit_for_each_slot = {.granule_shift = 3, .bits = 1};

struct bb_zgc_collector {
    struct bb_runtime *runtime;
    struct bb_marker *marker;
    struct bb_side_table written[2];
    unsigned flip;         /* the remembered colour, and the index of the current bitmap */
    unsigned marking_flip; /* the marked colour */
    _Alignas(BB_SEPARATE_BYTES) struct bb_sweep scan; /* of the previous bitmap */
};

static void flush(struct bb_zgc_buffer *buffer, struct bb_tally *tally) {
    struct bb_zgc_collector *collector = buffer->collector;
    struct bb_side_table written = {collector->written[collector->flip].biased_base,
                                    bit_for_each_slot};
    void *old_values[BB_ZGC_BUFFER_ENTRIES];
    size_t count = 0;
    size_t remembered = 0;
    for (size_t index = buffer->index_bytes / sizeof(struct bb_zgc_entry);
         index < BB_ZGC_BUFFER_ENTRIES; index++) {
        struct bb_zgc_entry entry = buffer->entries[index];
        old_values[count++] = (void *)(entry.old_bits >> BB_ZGC_COLOUR_BITS);
        if (!bb_heap_is_young(&collector->runtime->heap, entry.slot)) {
            bb_side_table_set(written, entry.slot, 1);
            remembered++;
        }
    }
    bb_tally_event(tally, BB_ATOMICS, remembered);
    bb_marker_shade_from_mutator(collector->marker, old_values, count, tally);
    buffer->index_bytes = sizeof buffer->entries;
}

void bb_zgc_record_slow(struct bb_thread *thread, struct bb_slot *slot) {
    bb_tally_event(&thread->tally, BB_SLOW_PATHS, 1);
    bb_tally_exit(&thread->tally, "buffer-flushed");
    flush(thread->own, &thread->tally);
    bb_zgc_try_record(thread->own, slot);
}

void bb_zgc_heal_slow(struct bb_thread *thread, struct bb_slot *slot) {
    struct bb_zgc_collector *collector = ((struct bb_zgc_buffer *)thread->own)->collector;
    uint64_t good = thread->constants.store_good;
    uint64_t bits = bb_slot_load_bits(slot, false);
    void *old = (void *)(bits >> BB_ZGC_COLOUR_BITS);
    bb_tally_event(&thread->tally, BB_SLOW_PATHS, 1);
    bb_marker_shade_from_mutator(collector->marker, &old, 1, &thread->tally);
    if (!bb_heap_is_young(&collector->runtime->heap, slot)) {
        bb_tally_event(&thread->tally, BB_ATOMICS, 1);
        bb_side_table_set(collector->written[collector->flip], slot, 1);
    }
    /* A failure means that a mutator has made the slot good, or that the collector changed only its
     * colour. Either way no other value needs marking. */
    while ((uint16_t)bits != good) {
        uint64_t healed = (bits & ~(uint64_t)UINT16_MAX) | good;
        bb_tally_event(&thread->tally, BB_ATOMICS, 1);
        if (__atomic_compare_exchange_n((uint64_t *)slot, &bits, healed, false, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED)) {
            return;
        }
    }
}

/* At a safepoint, for an object that has become old. Its raw nulls are coloured too. */
static void forget_slots(struct bb_object *object) {
    for (size_t index = 0; index < bb_slot_count(object); index++) {
        struct bb_slot *slot = bb_slot_at(object, index, false);
        bb_slot_store_bits(slot, bb_slot_load_bits(slot, false) | FORGOTTEN, false);
    }
}

static void forget_old_generation(const struct bb_heap *heap) {
    for (struct bb_object *object = bb_heap_next_object(heap, heap->base, heap->young_base); object;
         object = bb_heap_next_object(heap, object + 1, heap->young_base)) {
        forget_slots(object);
    }
}

static void forget_copies(void *state, void **copies, size_t count) {
    (void)state;
    for (size_t index = 0; index < count; index++) {
        forget_slots(copies[index]);
    }
}

/* Beside running mutators. If one has stored to the slot since `bits` was read, its colour stays.
 */
static void forget_unless_changed(struct bb_slot *slot, uint64_t bits) {
    __atomic_compare_exchange_n((uint64_t *)slot, &bits, bits | FORGOTTEN, false, __ATOMIC_RELAXED,
                                __ATOMIC_RELAXED);
}

/* No bitmap leads to a young slot, but every marking reaches it while its object lives. */
static void forget_stale_young_slots(const struct bb_runtime *runtime, struct bb_object *object) {
    uint64_t stale_mark = runtime->constants.store_bad & 3 * MARKED_YOUNG_BIT;
    for (size_t index = 0; index < bb_slot_count(object); index++) {
        struct bb_slot *slot = bb_slot_at(object, index, false);
        uint64_t bits = bb_slot_load_bits(slot, false);
        if ((bits & stale_mark) && (bits & FORGOTTEN) != FORGOTTEN) {
            forget_unless_changed(slot, bits);
        }
    }
}

static void *create(struct bb_runtime *runtime) {
    struct bb_heap *heap = &runtime->heap;
    struct bb_zgc_collector *collector = bb_runtime_allocate(runtime, sizeof *collector);
    if (!collector || !bb_side_table_create(&collector->written[0], heap, bit_for_each_slot) ||
        !bb_side_table_create(&collector->written[1], heap, bit_for_each_slot)) {
        return NULL;
    }
    collector->runtime = runtime;
    collector->marker = bb_marker_create(runtime, false);
    if (!collector->marker) {
        return NULL;
    }
    collector->marker->visit_young = forget_stale_young_slots;
    for (unsigned index = 0; index < runtime->settings.threads; index++) {
        struct bb_zgc_buffer *buffer = runtime->threads[index]->own;
        buffer->collector = collector;
        buffer->index_bytes = sizeof buffer->entries;
    }
    heap->has_raw_nulls = true;
    forget_old_generation(heap);
    return collector;
}

static void detach(void *state, struct bb_thread *thread) {
    (void)state;
    flush(thread->own, &thread->tally);
}

static void visit_written_slot(void *state, char *address) {
    struct bb_zgc_collector *collector = state;
    struct bb_runtime *runtime = collector->runtime;
    struct bb_slot *slot = (struct bb_slot *)address;
    uint64_t stale = (uint64_t)REMEMBERED_BIT << (collector->flip ^ 1);
    /* A slot that a mutator has since given the new colour is in the current bitmap as well. */
    uint64_t bits = bb_slot_load_bits(slot, false);
    if ((bits & FORGOTTEN) == stale) {
        forget_unless_changed(slot, bits);
    }
    /* In an allocating workload, every scan is in the pause that empties the nursery. */
    if (runtime->cells) {
        bb_nursery_forward_slot(runtime, slot);
    } else {
        bb_remember_slots(runtime, slot, 1);
    }
}

/* Clears up to `byte_limit` marked bytes of the previous bitmap. False if it was already done. */
static bool scan_previous(struct bb_zgc_collector *collector, size_t byte_limit) {
    bool had_work = collector->scan.from < collector->scan.to;
    if (had_work) {
        bb_side_table_sweep(collector->written[collector->flip ^ 1], &collector->runtime->heap,
                            &collector->scan, byte_limit);
    }
    return had_work;
}

static void start_epoch(void *state) {
    struct bb_zgc_collector *collector = state;
    struct bb_constants *constants = &collector->runtime->constants;
    if (!collector->marker->marking) {
        collector->marking_flip ^= 1;
        bb_marker_start(collector->marker);
    }
    constants->store_good = STEADY_BITS | REMEMBERED_BIT << collector->flip |
                            MARKED_YOUNG_BIT << collector->marking_flip;
    constants->store_bad = constants->store_good ^ STORE_CHECK_BITS;
}

static bool work(void *state) {
    struct bb_zgc_collector *collector = state;
    return scan_previous(collector, STEP_BITMAP_BYTES) ||
           bb_marker_trace(collector->marker, BB_MARKING_STEP_SLOTS);
}

static void end_epoch(void *state, bool thorough) {
    struct bb_zgc_collector *collector = state;
    struct bb_runtime *runtime = collector->runtime;
    for (unsigned index = 0; index < runtime->settings.threads; index++) {
        if (runtime->threads[index]->attached) {
            flush(runtime->threads[index]->own, &runtime->collector_tally);
        }
    }
    if (bb_marker_should_finish(collector->marker, thorough)) {
        bb_marker_finish(collector->marker);
    }
    scan_previous(collector, SIZE_MAX);
    collector->flip ^= 1;
    collector->scan = (struct bb_sweep){runtime->heap.base, runtime->heap.young_base,
                                        visit_written_slot, collector};
    if (thorough || !runtime->settings.concurrent) {
        scan_previous(collector, SIZE_MAX);
    }
    /* The runtime would do this next, but would leave the young objects' colours as they are. */
    if (runtime->cells) {
        bb_nursery_finish(runtime, forget_copies, NULL);
    }
}

const struct bb_collector bb_zgc_collector = {
    .create = create,
    .detach = detach,
    .start_epoch = start_epoch,
    .work = work,
    .end_epoch = end_epoch,
    .is_concurrent = true,
};
