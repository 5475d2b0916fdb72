/* What ZGC does with its store buffers. A flush, on the mutator, marks each old value and, if the
 * slot is old, sets its bit in the current one of two bitmaps. Each epoch flips the bitmaps and the
 * remembered colour. Each marking flips the marked colour.
 *
 * A colour has only two values, so a slot left alone for two flips would look good again. The
 * collector therefore gives a slot both remembered bits, which is never good, before that can do
 * harm: an old slot when it scans the previous bitmap, and a young one when it marks or promotes
 * the object.
 *
 * With a load barrier, some epochs relocate instead of marking. */
#include "barriers/zgc/zgc_buffer.h"

#include <barrierbench.h>

enum {
    REMEMBERED_BIT = 0x10, /* each flipping colour has this bit or the next */
    MARKED_YOUNG_BIT = 0x100,
    MARKED_OLD_BIT = 0x400,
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
    if (collector->marker->marking) {
        bb_marker_shade_from_mutator(collector->marker, old_values, count, tally);
    }
    buffer->index_bytes = sizeof buffer->entries;
}

void bb_zgc_record_slow(struct bb_thread *thread, struct bb_slot *slot) {
    bb_tally_event(&thread->tally, BB_SLOW_PATHS, 1);
    bb_tally_exit(&thread->tally, "buffer-flushed");
    flush(thread->own, &thread->tally);
    bb_zgc_try_record(thread->own, slot);
}

/* The slot's bits with no colour, and with the address of the object's current copy. */
static uint64_t remapped(struct bb_thread *thread, uint64_t bits) {
    struct bb_object *object = bb_decode(bits >> BB_ZGC_COLOUR_BITS, false);
    bool may_move = thread->constants.own[BB_ZGC_RELOCATING];
    return (uintptr_t)(may_move ? bb_current_copy(thread, object) : object) << BB_ZGC_COLOUR_BITS;
}

/* The healed slot keeps its marked colours and gets both remembered bits, so its next store is
 * still recorded. A CAS that fails against another stale word met the collector's recolouring. */
struct bb_object *bb_zgc_load_slow(struct bb_thread *thread, struct bb_slot *slot) {
    uint64_t bits = bb_slot_load_bits(slot, false);
    uint64_t address = remapped(thread, bits);
    bb_tally_event(&thread->tally, BB_SLOW_PATHS, 1);
    bb_tally_exit(&thread->tally, "load-healed");
    while (bits & BB_ZGC_REMAPPED_STALE) {
        uint64_t colour =
            ((uint16_t)bits ^ BB_ZGC_REMAPPED_STALE) | BB_ZGC_REMAPPED_GOOD | FORGOTTEN;
        bb_tally_event(&thread->tally, BB_ATOMICS, 1);
        if (__atomic_compare_exchange_n((uint64_t *)slot, &bits, address | colour, false,
                                        __ATOMIC_RELEASE, __ATOMIC_RELAXED)) {
            break;
        }
    }
    return bb_decode(address >> BB_ZGC_COLOUR_BITS, false);
}

void bb_zgc_heal_slow(struct bb_thread *thread, struct bb_slot *slot) {
    struct bb_zgc_collector *collector = ((struct bb_zgc_buffer *)thread->own)->collector;
    uint64_t good = thread->constants.store_good;
    uint64_t bits = bb_slot_load_bits(slot, false);
    void *old = (void *)(bits >> BB_ZGC_COLOUR_BITS);
    bb_tally_event(&thread->tally, BB_SLOW_PATHS, 1);
    if (collector->marker->marking) {
        bb_marker_shade_from_mutator(collector->marker, &old, 1, &thread->tally);
    }
    if (!bb_heap_is_young(&collector->runtime->heap, slot)) {
        bb_tally_event(&thread->tally, BB_ATOMICS, 1);
        bb_side_table_set(collector->written[collector->flip], slot, 1);
    }
    /* A failure means that a mutator has made the slot good, or that the collector changed only its
     * colour. Either way no other value needs marking. */
    while ((uint16_t)bits != good) {
        uint64_t healed = remapped(thread, bits) | good;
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
    if (!collector->marker ||
        ((runtime->barrier->traits & BB_KEEPS_TO_SPACE) && !bb_relocator_create(runtime))) {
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

/* ZGC makes every slot stale at once, by patching the shift that finds the good bit. Our shift is
 * fixed, so the slots have to change instead. */
static void make_references_stale(const struct bb_heap *heap) {
    for (struct bb_object *object = bb_heap_next_object(heap, heap->base, bb_heap_end(heap));
         object; object = bb_heap_next_object(heap, object + 1, bb_heap_end(heap))) {
        for (size_t index = 0; index < bb_slot_count(object); index++) {
            struct bb_slot *slot = bb_slot_at(object, index, false);
            uint64_t bits = bb_slot_load_bits(slot, false) & ~(uint64_t)BB_ZGC_REMAPPED_GOOD;
            if (bits >> BB_ZGC_COLOUR_BITS) {
                bb_slot_store_bits(slot, bits | BB_ZGC_REMAPPED_STALE, false);
            }
        }
    }
}

static void start_epoch(void *state) {
    struct bb_zgc_collector *collector = state;
    struct bb_constants *constants = &collector->runtime->constants;
    struct bb_relocator *relocator = collector->runtime->relocator;
    constants->own[BB_ZGC_RELOCATING] = relocator && bb_relocator_start_if_due(relocator);
    if (constants->own[BB_ZGC_RELOCATING]) {
        make_references_stale(&collector->runtime->heap);
    } else if (!collector->marker->marking) {
        collector->marking_flip ^= 1;
        bb_marker_start(collector->marker);
    }
    constants->store_good = BB_ZGC_REMAPPED_GOOD | MARKED_OLD_BIT |
                            REMEMBERED_BIT << collector->flip |
                            MARKED_YOUNG_BIT << collector->marking_flip;
    constants->store_bad = constants->store_good ^ STORE_CHECK_BITS;
}

static bool work(void *state) {
    struct bb_zgc_collector *collector = state;
    return scan_previous(collector, STEP_BITMAP_BYTES) ||
           (collector->runtime->constants.own[BB_ZGC_RELOCATING]
                ? bb_relocator_work(collector->runtime->relocator)
                : bb_marker_trace(collector->marker, BB_MARKING_STEP_SLOTS));
}

static void end_epoch(void *state, bool thorough) {
    struct bb_zgc_collector *collector = state;
    struct bb_runtime *runtime = collector->runtime;
    for (unsigned index = 0; index < runtime->settings.threads; index++) {
        if (runtime->threads[index]->attached) {
            flush(runtime->threads[index]->own, &runtime->collector_tally);
        }
    }
    if (runtime->constants.own[BB_ZGC_RELOCATING]) {
        bb_relocator_finish(runtime->relocator);
    } else if (bb_marker_should_finish(collector->marker, thorough)) {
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
