/* What ZGC does with its store buffers. A flush, on the mutator, marks each old value and, if the
 * slot is old, sets its bit in the current one of two bitmaps. Each epoch flips the bitmaps and the
 * remembered colour. Each marking flips the marked colour.
 *
 * A colour has only two values, so a slot left alone for two flips would look good again. The
 * collector therefore gives a slot both remembered bits, which is never good, before that can do
 * harm: an old slot when it scans the previous bitmap, and a young one when it marks or promotes
 * the object. */
#include "barriers/zgc/zgc_buffer.h"
#include "runtime/gc/marker.h"
#include "runtime/gc/nursery.h"

enum {
    REMEMBERED_BIT = 0x10, /* each flipping colour has this bit or the next */
    MARKED_YOUNG_BIT = 0x100,
    STEADY_BITS = 0x1400, /* marked old, and remapped */
    STORE_CHECK_BITS = 0xfff0,
    FORGOTTEN = 3 * REMEMBERED_BIT,
    SLOT_SHIFT = 3,
    STEP_BITMAP_BYTES = 256,
};

struct bb_zgc_collector {
    struct bb_runtime *runtime;
    struct bb_marker *marker;
    struct bb_zgc_buffer *buffers; /* by thread */
    struct bb_side_table written[2];
    unsigned flip;         /* the remembered colour, and the index of the current bitmap */
    unsigned marking_flip; /* the marked colour */
    _Alignas(BB_SEPARATE_BYTES) size_t region; /* where the scan of the previous bitmap stands */
    size_t byte_in_region;
};

static void flush(struct bb_zgc_buffer *buffer, struct bb_tally *tally) {
    struct bb_zgc_collector *collector = buffer->collector;
    struct bb_side_table written = collector->written[collector->flip];
    void *old_values[BB_ZGC_BUFFER_ENTRIES];
    size_t count = 0;
    size_t remembered = 0;
    for (size_t index = buffer->index_bytes / sizeof(struct bb_zgc_entry);
         index < BB_ZGC_BUFFER_ENTRIES; index++) {
        struct bb_zgc_entry entry = buffer->entries[index];
        old_values[count++] = (void *)(entry.old_bits >> BB_ZGC_COLOUR_BITS);
        if (!bb_heap_is_young(&collector->runtime->heap, entry.slot)) {
            bb_bitmap_set(written, entry.slot);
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

/* At a safepoint, for an object that has become old. Its raw nulls are coloured too. */
static void forget_slots(struct bb_object *object, size_t slot_count) {
    for (size_t index = 0; index < slot_count; index++) {
        struct bb_slot *slot = bb_slot_at(object, index, false);
        bb_slot_store_bits(slot, bb_slot_load_bits(slot, false) | FORGOTTEN, false);
    }
}

static void forget_old_generation(const struct bb_heap *heap) {
    for (const struct bb_region *region = heap->regions; !bb_heap_is_young(heap, region->bottom);
         region++) {
        for (char *object = region->bottom; object < region->end; object += region->object_bytes) {
            forget_slots((struct bb_object *)object, region->shape.slot_count);
        }
    }
}

/* The runtime would do this next, but would copy the young objects' colours as they are. */
static void finish_promotion(struct bb_runtime *runtime) {
    struct bb_object_list *promoted = &runtime->cells->promoted;
    bb_nursery_finish(runtime);
    while (promoted->count > 0) {
        struct bb_object *copy = promoted->objects[--promoted->count];
        forget_slots(copy, copy->slot_count);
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
    for (size_t index = 0; index < object->slot_count; index++) {
        struct bb_slot *slot = bb_slot_at(object, index, false);
        uint64_t bits = bb_slot_load_bits(slot, false);
        if ((bits & stale_mark) && (bits & FORGOTTEN) != FORGOTTEN) {
            forget_unless_changed(slot, bits);
        }
    }
}

static void *create(struct bb_runtime *runtime) {
    struct bb_heap *heap = &runtime->heap;
    unsigned threads = runtime->settings.threads;
    struct bb_zgc_collector *collector =
        bb_runtime_allocate(runtime, sizeof *collector + threads * sizeof(struct bb_zgc_buffer));
    if (!collector || !bb_bitmap_init(&collector->written[0], heap, SLOT_SHIFT, 0) ||
        !bb_bitmap_init(&collector->written[1], heap, SLOT_SHIFT, 0)) {
        return NULL;
    }
    collector->runtime = runtime;
    collector->buffers = (struct bb_zgc_buffer *)(collector + 1);
    collector->marker = bb_marker_create(runtime, false);
    if (!collector->marker) {
        return NULL;
    }
    collector->marker->visit_young = forget_stale_young_slots;
    for (unsigned index = 0; index < threads; index++) {
        collector->buffers[index].collector = collector;
        collector->buffers[index].index_bytes = sizeof collector->buffers[index].entries;
    }
    heap->has_raw_nulls = true;
    forget_old_generation(heap);
    return collector;
}

static void attach(void *state, struct bb_thread *thread) {
    struct bb_zgc_collector *collector = state;
    thread->own = &collector->buffers[thread->index];
}

static void detach(void *state, struct bb_thread *thread) {
    (void)state;
    flush(thread->own, &thread->tally);
}

static void visit_written_slot(struct bb_runtime *runtime, struct bb_slot *slot, uint64_t stale) {
    /* A slot that a mutator has since given the new colour is in the current bitmap as well. */
    uint64_t bits = bb_slot_load_bits(slot, false);
    if ((bits & FORGOTTEN) == stale) {
        forget_unless_changed(slot, bits);
    }
    /* In a program, every scan is in the pause that empties the nursery. */
    if (runtime->cells) {
        bb_nursery_forward_slot(runtime, slot);
    } else {
        bb_remembered_set_scan(runtime->remembered, slot, 1);
    }
}

/* Clears up to `byte_limit` marked bytes of the previous bitmap. False if it was already done. */
static bool scan_previous(struct bb_zgc_collector *collector, size_t byte_limit) {
    const struct bb_heap *heap = &collector->runtime->heap;
    unsigned previous = collector->flip ^ 1;
    struct bb_side_table written = collector->written[previous];
    size_t old_regions = bb_heap_region_index(heap, heap->young_base);
    bool had_work = collector->region < old_regions;
    while (collector->region < old_regions && byte_limit > 0) {
        const struct bb_region *region = &heap->regions[collector->region];
        uint8_t *first = bb_side_table_byte(written, region->bottom);
        uint8_t *end = bb_side_table_end(written, region);
        uint8_t *byte = bb_find_other_byte(first + collector->byte_in_region, end, 0,
                                           collector->runtime->settings.vector);
        if (byte == end) {
            collector->region++;
            collector->byte_in_region = 0;
            continue;
        }
        struct bb_slot *slots = (struct bb_slot *)bb_side_table_address(written, byte);
        for (unsigned bits = *byte; bits; bits &= bits - 1) {
            visit_written_slot(collector->runtime,
                               bb_slot_after(slots, (size_t)__builtin_ctz(bits), false),
                               (uint64_t)REMEMBERED_BIT << previous);
        }
        *byte = 0;
        collector->byte_in_region = (size_t)(byte + 1 - first);
        byte_limit--;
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
            flush(&collector->buffers[index], &runtime->collector_tally);
        }
    }
    if (thorough || bb_marker_is_ready_for_remark(collector->marker)) {
        bb_marker_finish(collector->marker);
    }
    scan_previous(collector, SIZE_MAX);
    collector->flip ^= 1;
    collector->region = 0;
    if (thorough || !runtime->settings.concurrent) {
        scan_previous(collector, SIZE_MAX);
    }
    if (runtime->cells) {
        finish_promotion(runtime);
    }
}

const struct bb_collector bb_zgc_collector = {
    .create = create,
    .attach = attach,
    .detach = detach,
    .start_epoch = start_epoch,
    .work = work,
    .end_epoch = end_epoch,
};
