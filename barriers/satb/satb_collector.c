/* Drains SATB buffers into the marker. */
#include <barrierbench.h>

/* G1SATBProcessCompletedThreshold */
enum {
    PROCESS_THRESHOLD_BUFFERS = 20
};

struct satb_collector {
    struct bb_marker *marker;
    struct bb_queue_set *set;
};

void bb_satb_log_range(struct bb_queue *queue, struct bb_slot *first, size_t count, bool narrow,
                       bool vector) {
    while (count > 0) {
        size_t room = queue->index_bytes / sizeof(void *);
        size_t run = bb_max(bb_min(count, room), 1);
        if (room > 0) {
            void **lowest = bb_gather_references(queue->entries + room, first, run, narrow, vector);
            queue->index_bytes = (size_t)(lowest - queue->entries) * sizeof(void *);
        } else {
            uint64_t bits = bb_slot_load_bits(first, narrow);
            if (bits) {
                bb_queue_push_slow(queue, bb_decode(bits, narrow));
            }
        }
        first = bb_slot_after(first, run, narrow);
        count -= run;
    }
}

static void *create(struct bb_runtime *runtime, struct bb_queue_set_options options) {
    struct satb_collector *collector = bb_runtime_allocate(runtime, sizeof *collector);
    struct bb_marker *marker = bb_marker_create(runtime, true);
    if (!collector || !marker) {
        return NULL;
    }
    const struct bb_settings *settings = &runtime->settings;
    options.buffer_entries = settings->satb_buffer_entries;
    options.enqueue_threshold_percent = settings->satb_threshold_percent;
    options.process_threshold = PROCESS_THRESHOLD_BUFFERS;
    options.assist = bb_marker_shade_from_mutator;
    options.context = marker;
    /* A buffer is handed over only after it filled, so one epoch needs no more than this. */
    size_t entries = settings->marking ? bb_runtime_epoch_operations(runtime) : 0;
    collector->marker = marker;
    collector->set = bb_runtime_queue_set(runtime, options, entries);
    return collector->set ? collector : NULL;
}

static void *create_lock_free(struct bb_runtime *runtime) {
    return create(runtime, (struct bb_queue_set_options){.design = &bb_lock_free_design,
                                                         .filter = bb_marker_filter_two_fingered});
}

static void *create_locked(struct bb_runtime *runtime) {
    return create(runtime, (struct bb_queue_set_options){.design = &bb_locked_design,
                                                         .filter = bb_marker_filter_in_order});
}

static void *create_tuned(struct bb_runtime *runtime) {
    struct bb_queue_set_options options = {.design = &bb_lock_free_design,
                                           .filter = bb_marker_filter_by_vectors};
    return runtime->settings.vector ? create(runtime, options) : create_lock_free(runtime);
}

static void attach(void *state, struct bb_thread *thread) {
    struct satb_collector *collector = state;
    bb_queue_attach(&thread->satb_queue, collector->set, &thread->tally);
}

static void detach(void *state, struct bb_thread *thread) {
    (void)state;
    bb_queue_detach(&thread->satb_queue);
}

static void start_epoch(void *state) {
    struct satb_collector *collector = state;
    if (collector->marker->runtime->settings.marking && !collector->marker->marking) {
        bb_marker_start(collector->marker);
        bb_queue_set_activate(collector->set, true);
    }
}

static bool drain_one(struct satb_collector *collector) {
    return bb_queue_set_consume_one(collector->set, bb_marker_shade, collector->marker);
}

/* Tracing comes first, until the backlog of buffers passes the threshold. */
static bool work(void *state) {
    struct satb_collector *collector = state;
    if (!collector->marker->marking) {
        return false;
    }
    return (bb_queue_set_wants_draining(collector->set) && drain_one(collector)) ||
           bb_marker_trace(collector->marker, BB_MARKING_STEP_SLOTS) || drain_one(collector);
}

static void end_epoch(void *state, bool thorough) {
    struct satb_collector *collector = state;
    struct bb_marker *marker = collector->marker;
    if (!marker->marking) {
        return;
    }
    while (!marker->runtime->settings.concurrent && drain_one(collector)) {
    }
    if (bb_marker_should_finish(marker, thorough)) {
        bb_queue_set_consume_all(collector->set, bb_marker_shade, marker);
        bb_marker_finish(marker);
        bb_queue_set_activate(collector->set, false);
    }
}

static void abandon(void *state) {
    struct satb_collector *collector = state;
    bb_queue_set_abandon(collector->set);
    bb_queue_set_activate(collector->set, false);
    collector->marker->marking = false;
}

const struct bb_collector bb_satb_collector = {
    create_lock_free, attach, detach, start_epoch, work, end_epoch, abandon, .is_concurrent = true,
};

const struct bb_collector bb_satb_jdk8_collector = {
    create_locked, attach, detach, start_epoch, work, end_epoch, abandon, .is_concurrent = true,
};

const struct bb_collector bb_satb_tuned_collector = {
    create_tuned, attach, detach, start_epoch, work, end_epoch, abandon, .is_concurrent = true,
};

/* The rest is for a barrier that passes over young holders. */

static void *create_old_only(struct bb_runtime *runtime) {
    struct satb_collector *collector = create_tuned(runtime);
    if (collector) {
        collector->marker->scans_young_first = true;
    }
    return collector;
}

/* At a safepoint. A paused marker could not scan the young roots any later, so it does that now. */
static void set_holder_limit(struct satb_collector *collector) {
    struct bb_runtime *runtime = collector->marker->runtime;
    uintptr_t limit = 0;
    if (collector->marker->marking) {
        size_t budget = runtime->settings.concurrent ? 0 : SIZE_MAX;
        limit = bb_marker_scan_young_roots(collector->marker, budget)
                    ? runtime->constants.young_base
                    : UINTPTR_MAX;
    }
    runtime->constants.own[BB_SATB_HOLDER_LIMIT] = limit;
    for (unsigned index = 0; index < runtime->settings.threads; index++) {
        runtime->threads[index]->constants.own[BB_SATB_HOLDER_LIMIT] = limit;
    }
}

static void start_epoch_old_only(void *state) {
    start_epoch(state);
    set_holder_limit(state);
}

static bool work_old_only(void *state) {
    struct satb_collector *collector = state;
    struct bb_runtime *runtime = collector->marker->runtime;
    uintptr_t *limit = &runtime->constants.own[BB_SATB_HOLDER_LIMIT];
    if (*limit != UINTPTR_MAX) {
        return work(state);
    }
    if (bb_marker_scan_young_roots(collector->marker, BB_MARKING_STEP_SLOTS)) {
        *limit = runtime->constants.young_base;
        bb_handshake_begin(runtime, NULL, NULL);
    }
    return true;
}

static void end_epoch_old_only(void *state, bool thorough) {
    end_epoch(state, thorough);
    set_holder_limit(state);
}

static void abandon_old_only(void *state) {
    abandon(state);
    set_holder_limit(state);
}

const struct bb_collector bb_satb_old_only_collector = {.create = create_old_only,
                                                        .attach = attach,
                                                        .detach = detach,
                                                        .start_epoch = start_epoch_old_only,
                                                        .work = work_old_only,
                                                        .end_epoch = end_epoch_old_only,
                                                        .abandon = abandon_old_only,
                                                        .is_concurrent = true};
