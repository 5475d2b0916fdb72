/* .NET's collector half. Each pause goes from bundles to cards to slots. A background marking
 * revisits the pages that were written, once an epoch and again at its end.
 *
 * Where .NET forces a fence on every thread, before it reads the write-watch table and after it has
 * cleaned it, this has a handshake. */
#include "barriers/dotnet/tables.h"

#include <barrierbench.h>

enum {
    STEP_PAGES = 4,
    /* A generation is written twice in its byte: as it is, and as it is planned to be. */
    GENERATION_STEP = 0x41
};

enum phase {
    IDLE,
    REQUESTED,
    BEFORE_READING,
    AFTER_CLEANING,
    REVISITING
};

struct dotnet_collector {
    struct bb_runtime *runtime;
    struct bb_marker *marker;
    struct bb_side_table taken; /* the pages that are clean again, but not yet revisited */
    enum phase phase;
    struct bb_sweep revisit; /* of those */
};

static void *create(struct bb_runtime *runtime) {
    const struct bb_heap *heap = &runtime->heap;
    struct dotnet_collector *collector = bb_runtime_allocate(runtime, sizeof *collector);
    if (!collector || !bb_side_table_create(&collector->taken, heap,
                                            runtime->tables[BB_DOTNET_WRITE_WATCH].shape)) {
        return NULL;
    }
    collector->runtime = runtime;
    collector->marker = bb_marker_create(runtime, false);
    for (size_t index = 0; index < heap->region_count; index++) {
        const struct bb_region *region = &heap->regions[index];
        unsigned generation = BB_YOUNG - bb_heap_generation(heap, region->bottom);
        bb_side_table_fill(runtime->tables[BB_DOTNET_GENERATIONS], region,
                           (uint8_t)(generation * GENERATION_STEP));
    }
    runtime->constants.own[BB_DOTNET_LOWEST] = (uintptr_t)heap->base;
    runtime->constants.own[BB_DOTNET_END] = (uintptr_t)bb_heap_end(heap);
    return collector->marker ? collector : NULL;
}

static struct bb_sweep whole_heap(struct dotnet_collector *collector, bb_entry_visitor *visit) {
    const struct bb_heap *heap = &collector->runtime->heap;
    return (struct bb_sweep){heap->base, bb_heap_end(heap), visit, collector};
}

static void sweep_whole(struct dotnet_collector *collector, struct bb_side_table table,
                        bb_entry_visitor *visit) {
    struct bb_sweep sweep = whole_heap(collector, visit);
    bb_side_table_sweep(table, &collector->runtime->heap, &sweep, SIZE_MAX);
}

static void scan_card(void *state, char *address) {
    struct bb_runtime *runtime = state;
    size_t card_bytes = (size_t)1 << runtime->tables[BB_DOTNET_CARDS].shape.granule_shift;
    bb_remember_range(runtime, address, address + card_bytes, false);
}

static void scan_bundle(void *state, char *address) {
    struct bb_runtime *runtime = ((struct dotnet_collector *)state)->runtime;
    struct bb_sweep cards = {address, address + (1 << BB_DOTNET_BUNDLE_SHIFT), scan_card, runtime};
    bb_side_table_sweep(runtime->tables[BB_DOTNET_CARDS], &runtime->heap, &cards, SIZE_MAX);
}

static void take_page(void *state, char *address) {
    struct dotnet_collector *collector = state;
    bb_side_table_set(collector->taken, address, BB_DOTNET_DIRTY);
}

static void revisit_page(void *state, char *address) {
    struct bb_marker *marker = ((struct dotnet_collector *)state)->marker;
    if (marker->marking) {
        bb_marker_rescan(marker, address, address + (1 << BB_DOTNET_WATCH_SHIFT));
    }
}

/* At a safepoint. With no marking under way, it only cleans the tables. */
static void revisit_all(struct dotnet_collector *collector) {
    sweep_whole(collector, collector->taken, revisit_page);
    sweep_whole(collector, collector->runtime->tables[BB_DOTNET_WRITE_WATCH], revisit_page);
    collector->phase = IDLE;
}

/* The flag chooses which copy of a loop runs, and so which helper is called. */
static void start_epoch(void *state) {
    struct dotnet_collector *collector = state;
    struct bb_runtime *runtime = collector->runtime;
    bb_marker_start_if_due(collector->marker);
    for (unsigned index = 0; index < runtime->settings.threads; index++) {
        runtime->threads[index]->satb_queue.active = collector->marker->marking;
    }
    if (collector->marker->marking && collector->phase == IDLE) {
        collector->phase = REQUESTED;
    }
}

static bool step_revisit(struct dotnet_collector *collector) {
    struct bb_runtime *runtime = collector->runtime;
    if (collector->phase == IDLE || !bb_handshake_is_done(runtime)) {
        return false;
    }
    if (collector->phase == REVISITING) {
        if (bb_side_table_sweep(collector->taken, &runtime->heap, &collector->revisit,
                                STEP_PAGES)) {
            collector->phase = IDLE;
        }
        return true;
    }
    if (collector->phase == BEFORE_READING) {
        sweep_whole(collector, runtime->tables[BB_DOTNET_WRITE_WATCH], take_page);
    }
    if (collector->phase == AFTER_CLEANING) {
        collector->revisit = whole_heap(collector, revisit_page);
    } else {
        bb_handshake_begin(runtime, NULL, NULL);
    }
    collector->phase++;
    return true;
}

static bool work(void *state) {
    struct dotnet_collector *collector = state;
    return collector->marker->marking &&
           (bb_marker_trace(collector->marker, BB_MARKING_STEP_SLOTS) || step_revisit(collector));
}

static void end_epoch(void *state, bool thorough) {
    struct dotnet_collector *collector = state;
    struct bb_marker *marker = collector->marker;
    sweep_whole(collector, collector->runtime->tables[BB_DOTNET_BUNDLES], scan_bundle);
    if (!marker->marking) {
        return;
    }
    bool finishes = bb_marker_should_finish(marker, thorough);
    if (finishes || !collector->runtime->settings.concurrent) {
        revisit_all(collector);
    }
    if (finishes) {
        bb_marker_finish(marker);
    }
}

static void abandon(void *state) {
    struct dotnet_collector *collector = state;
    collector->marker->marking = false;
    revisit_all(collector);
}

const struct bb_collector bb_dotnet_collector = {
    .create = create,
    .start_epoch = start_epoch,
    .work = work,
    .end_epoch = end_epoch,
    .abandon = abandon,
    .is_concurrent = true,
};
