/* V8's collector half. Each pause visits the slot sets, and keeps the bits of the slots that still
 * point to young objects. The pause that starts or ends a marking rewrites every page's flags. */
#include "barriers/v8/pages.h"

#include <barrierbench.h>

enum {
    PAGE_BUCKETS = (1 << BB_V8_PAGE_SHIFT) / sizeof(uint64_t) / BB_V8_BUCKET_SLOTS
};

static struct bb_v8_page *header_of(const struct bb_runtime *runtime,
                                    const struct bb_region *region) {
    return bb_v8_page_of(runtime->constants.own[BB_V8_HEADER_OFFSET], region->bottom);
}

static bool is_used(const struct bb_region *region) {
    return region->end > region->bottom;
}

/* `thread->own` steps through a pool that has room for every set and bucket. */
static void *take_from_pool(struct bb_thread *thread, size_t bytes) {
    char *memory = thread->own;
    thread->own = memory + bytes;
    return memory;
}

void bb_v8_add_bucket(struct bb_thread *thread, struct bb_v8_page *page, size_t index) {
    struct bb_v8_bucket ***set = &page->slot_sets[thread->index];
    bb_tally_event(&thread->tally, BB_SLOW_PATHS, 1);
    if (!*set) {
        *set = take_from_pool(thread, page->bucket_count * sizeof(void *));
    }
    (*set)[index] = take_from_pool(thread, sizeof(struct bb_v8_bucket));
}

/* An old page's last object may run on as far as the next page on which one begins. */
static size_t count_buckets(const struct bb_heap *heap, const struct bb_region *region) {
    if (bb_heap_is_young(heap, region->bottom) ||
        !bb_heap_next_object(heap, region->bottom, region->end)) {
        return 0;
    }
    const struct bb_region *last = region;
    while (last->end == last[1].bottom && is_used(last + 1) &&
           (last == region || !bb_heap_next_object(heap, last->bottom, last->end))) {
        last++;
    }
    return (size_t)(last + 1 - region) * PAGE_BUCKETS;
}

static void write_flags(const struct bb_runtime *runtime) {
    const struct bb_heap *heap = &runtime->heap;
    uint8_t of_all = runtime->marker->marking ? BB_V8_TO_HERE | BB_V8_FROM_HERE : 0;
    for (size_t index = 0; index < heap->region_count; index++) {
        const struct bb_region *region = &heap->regions[index];
        bool is_young = bb_heap_is_young(heap, region->bottom);
        if (is_used(region)) {
            header_of(runtime, region)->flags =
                of_all | (is_young ? BB_V8_YOUNG | BB_V8_TO_HERE : BB_V8_FROM_HERE);
        }
    }
}

/* Its state is the marker. */
static void *create(struct bb_runtime *runtime) {
    const struct bb_heap *heap = &runtime->heap;
    unsigned threads = runtime->settings.threads;
    char *headers = bb_pages_reserve(heap->pages, heap->bytes, 1 << BB_V8_PAGE_SHIFT);
    struct bb_marker *marker = bb_marker_create(runtime, false);
    if (!headers || !marker) {
        return NULL;
    }
    runtime->constants.own[BB_V8_HEADER_OFFSET] = (uintptr_t)headers - (uintptr_t)heap->base;
    runtime->constants.own[BB_V8_MARKER] = (uintptr_t)marker;
    size_t pool_bytes = threads;
    for (size_t index = 0; index < heap->region_count; index++) {
        const struct bb_region *region = &heap->regions[index];
        if (is_used(region)) {
            struct bb_v8_page *page = header_of(runtime, region);
            bb_pages_commit(heap->pages, page, sizeof *page + threads * sizeof(void *),
                            region->owner);
            page->bucket_count = count_buckets(heap, region);
            pool_bytes += page->bucket_count * (sizeof(void *) + sizeof(struct bb_v8_bucket));
        }
    }
    for (unsigned index = 0; index < threads; index++) {
        runtime->threads[index]->own = bb_pages_reserve(heap->pages, pool_bytes, 1);
        if (!runtime->threads[index]->own) {
            return NULL;
        }
        bb_pages_commit(heap->pages, runtime->threads[index]->own, pool_bytes / threads, index);
    }
    return marker;
}

static void start_epoch(void *state) {
    struct bb_marker *marker = state;
    bb_marker_start_if_due(marker);
    write_flags(marker->runtime);
}

static bool work(void *state) {
    struct bb_marker *marker = state;
    return marker->marking && bb_marker_trace(marker, BB_MARKING_STEP_SLOTS);
}

/* In an allocating workload, no survivor stays young. */
static void visit_bucket(struct bb_runtime *runtime, struct bb_v8_bucket *bucket,
                         struct bb_slot *first) {
    for (size_t cell = 0; cell < BB_V8_BUCKET_CELLS; cell++) {
        for (uint32_t bits = bucket->cells[cell]; bits; bits &= bits - 1) {
            unsigned bit = (unsigned)__builtin_ctz(bits);
            struct bb_slot *slot = bb_slot_after(first, cell * BB_V8_CELL_SLOTS + bit, false);
            if (!bb_remember_slots(runtime, slot, 1) || runtime->cells) {
                bucket->cells[cell] &= ~(1U << bit);
            }
        }
    }
}

static void visit_page(struct bb_runtime *runtime, const struct bb_region *region) {
    const struct bb_v8_page *page = header_of(runtime, region);
    for (unsigned thread = 0; thread < runtime->settings.threads; thread++) {
        struct bb_v8_bucket **set = page->slot_sets[thread];
        for (size_t index = 0; set && index < page->bucket_count; index++) {
            if (set[index]) {
                visit_bucket(runtime, set[index],
                             bb_slot_after((struct bb_slot *)region->bottom,
                                           index * BB_V8_BUCKET_SLOTS, false));
            }
        }
    }
}

static void end_epoch(void *state, bool thorough) {
    struct bb_marker *marker = state;
    const struct bb_heap *heap = &marker->runtime->heap;
    for (const struct bb_region *region = heap->regions; !bb_heap_is_young(heap, region->bottom);
         region++) {
        if (is_used(region)) {
            visit_page(marker->runtime, region);
        }
    }
    if (marker->marking && bb_marker_should_finish(marker, thorough)) {
        bb_marker_finish(marker);
    }
}

static void abandon(void *state) {
    struct bb_marker *marker = state;
    marker->marking = false;
}

const struct bb_collector bb_v8_collector = {
    .create = create,
    .start_epoch = start_epoch,
    .work = work,
    .end_epoch = end_epoch,
    .abandon = abandon,
    .is_concurrent = true,
};
