/* Go's hybrid barrier: while marking, log both the old value (Yuasa) and the new (Dijkstra).
 * Invariant: whatever was reachable when marking began ends up marked.
 * Source: Clements and Hudson, "Eliminate STW stack re-scanning", 2016.
 * Fast path: a test of one global flag. While it is set, no test of null or of marks. */
#include <barrierbench.h>

/* Each thread's, filled upward. */
struct buffer {
    _Alignas(BB_SEPARATE_BYTES) void **next;
    void *entries[512];
};

/* The flag is the marker's, and changes only at a safepoint. */
BB_INLINE bool is_marking(struct bb_context context) {
    return BB_UNLIKELY(__atomic_load_n((bool *)context.constants.own[0], __ATOMIC_RELAXED));
}

/* Skips null and marked objects, and hands the rest to the marker. */
static BB_SLOW_PATH void flush(struct bb_thread *thread) {
    struct buffer *buffer = thread->own;
    bb_marker_shade_from_mutator(thread->runtime->marker, buffer->entries,
                                 (size_t)(buffer->next - buffer->entries), &thread->tally);
    buffer->next = buffer->entries;
}

BB_INLINE void store(struct bb_context context, struct bb_write write) {
    if (is_marking(context)) {
        struct buffer *buffer = context.thread->own;
        if (BB_UNLIKELY(buffer->next + 2 > buffer->entries + BB_LENGTH(buffer->entries))) {
            bb_count_event(context, BB_SLOW_PATHS, 1);
            flush(context.thread);
        }
        void **pair = buffer->next;
        buffer->next = pair + 2;
        pair[0] = bb_load(context, write.slot);
        pair[1] = write.value;
        bb_count_exit(context, "both-logged");
    } else {
        bb_count_exit(context, "marking-off");
    }
    bb_store(context, write);
}

BB_INLINE void copy(struct bb_context context, struct bb_copy range) {
    if (is_marking(context)) {
        bb_copy_by_stores(context, range, store);
    } else {
        bb_count_exit(context, "marking-off");
        bb_copy(context, range);
    }
}

/* The collector half. Its state is the marker. */
static void *create(struct bb_runtime *runtime) {
    struct bb_marker *marker = bb_marker_create(runtime, false);
    struct buffer *all = bb_runtime_allocate(runtime, runtime->settings.threads * sizeof *all);
    for (unsigned index = 0; marker && all && index < runtime->settings.threads; index++) {
        all[index].next = all[index].entries;
        runtime->threads[index]->own = &all[index];
        runtime->constants.own[0] = (uintptr_t)&marker->marking;
    }
    return all ? marker : NULL;
}

static void start_epoch(void *state) {
    struct bb_marker *marker = state;
    if (marker->runtime->settings.marking && !marker->marking) {
        bb_marker_start(marker);
    }
}

static bool work(void *state) {
    return ((struct bb_marker *)state)->marking && bb_marker_trace(state, BB_MARKING_STEP_SLOTS);
}

static void end_epoch(void *state, bool thorough) {
    struct bb_marker *marker = state;
    for (unsigned index = 0; index < marker->runtime->settings.threads; index++) {
        flush(marker->runtime->threads[index]);
    }
    if (marker->marking && bb_marker_should_finish(marker, thorough)) {
        bb_marker_finish(marker);
    }
}

static void abandon(void *state) {
    end_epoch(state, true);
}

static const struct bb_fast_paths paths = {.store = store, .copy = copy};
static const struct bb_collector collector = {create, NULL,      NULL,   start_epoch,
                                              work,   end_epoch, abandon};

BB_DEFINE_BARRIER(go_hybrid, paths, BB_C_ONLY | BB_USES_MARKING | BB_KEEPS_SNAPSHOT,
                  .name = "go-hybrid",
                  .summary = "logs the old and the new value while marking (Go)",
                  .invariant = BB_SATB_INVARIANT, .collectors = {&collector});
