/* Go's hybrid barrier, which while marking logs the old value (Yuasa) and the new (Dijkstra).
 *
 * Invariant: whatever was reachable when marking began ends up marked.
 * Source: Clements and Hudson, "Eliminate STW stack re-scanning", 2016; Go's gcWriteBarrier2.
 * Fast path: a test of one global flag. While it is set, a call that reserves two entries of the
 * thread's buffer. Nothing tests for null or for a mark until the buffer is flushed.
 * Ordering: none. The flag changes only at a safepoint. */
#include <barrierbench.h>

#include BB_ARCH_FILE(barriers/go)

/* Skips null and marked objects, and hands the rest to the marker. */
static BB_SLOW_PATH void go_flush(struct bb_thread *thread, struct bb_tally *tally) {
    struct bb_go_buffer *buffer = thread->own;
    bb_marker_shade_from_mutator(thread->runtime->marker, buffer->entries,
                                 (size_t)(buffer->next - buffer->entries), tally);
    buffer->next = buffer->entries;
}

static BB_SLOW_PATH void **go_flush_and_reserve(struct bb_thread *thread) {
    struct bb_go_buffer *buffer = thread->own;
    bb_tally_event(&thread->tally, BB_SLOW_PATHS, 1);
    bb_tally_exit(&thread->tally, "buffer-flushed");
    go_flush(thread, &thread->tally);
    buffer->next += 2;
    return buffer->entries;
}

BB_INLINE void **reserve_pair(struct bb_thread *thread) {
    struct bb_go_buffer *buffer = thread->own;
    void **pair = buffer->next;
    if (BB_UNLIKELY(pair == buffer->end)) {
        return go_flush_and_reserve(thread);
    }
    buffer->next = pair + 2;
    return pair;
}

static BB_HELPER void **go_reserve_c(struct bb_thread *thread) {
    return reserve_pair(thread);
}

static BB_HELPER void **go_reserve_asm(struct bb_thread *thread) {
    void **pair = NULL;
    return bb_asm_go_try_reserve(thread->own, &pair) ? pair : go_flush_and_reserve(thread);
}

BB_INLINE bool is_enabled(struct bb_context context) {
    const uint32_t *flag = (const uint32_t *)context.constants.own[0];
    if (context.mode.assembly ? bb_asm_go_is_enabled(flag)
                              : BB_UNLIKELY(__atomic_load_n(flag, __ATOMIC_RELAXED))) {
        bb_count_event(context, BB_SLOW_PATHS, 1);
        return true;
    }
    bb_count_exit(context, "marking-off");
    return false;
}

BB_INLINE void log_both(struct bb_context context, struct bb_write write) {
    if (is_enabled(context)) {
        bb_count_exit(context, "both-logged");
        void **pair =
            context.mode.assembly ? go_reserve_asm(context.thread) : go_reserve_c(context.thread);
        /* Atomic only so that the compiler does not pack the two into a vector. */
        __atomic_store_n(&pair[0], write.value, __ATOMIC_RELAXED);
        __atomic_store_n(&pair[1], bb_load(context, write.slot), __ATOMIC_RELAXED);
    }
}

BB_INLINE void go_store(struct bb_context context, struct bb_write write) {
    log_both(context, write);
    bb_store(context, write);
}

BB_INLINE bool go_compare_and_set(struct bb_context context, struct bb_write write,
                                  struct bb_object *expected) {
    log_both(context, write);
    return bb_compare_and_set(context, write, expected);
}

BB_INLINE void go_exchange(struct bb_context context, struct bb_write write, struct bb_local *old) {
    log_both(context, write);
    bb_exchange_slot(context, write, old);
}

static BB_HELPER void go_log_range(struct bb_thread *thread, struct bb_slot *to,
                                   struct bb_slot *from, size_t count) {
    for (size_t index = 0; index < count; index++) {
        void **pair = reserve_pair(thread);
        pair[0] = (void *)bb_slot_load_bits(bb_slot_after(to, index, false), false);
        pair[1] = (void *)bb_slot_load_bits(bb_slot_after(from, index, false), false);
    }
}

BB_INLINE void copy(struct bb_context context, struct bb_copy range) {
    if (is_enabled(context)) {
        bb_count_exit(context, "range-logged");
        go_log_range(context.thread, range.to, range.from, range.count);
    }
    bb_copy(context, range);
}

/* The collector half. */

struct go_collector {
    struct bb_marker *marker;
    _Alignas(BB_SEPARATE_BYTES) uint32_t is_enabled;
};

static void *create(struct bb_runtime *runtime) {
    struct go_collector *collector = bb_runtime_allocate(runtime, sizeof *collector);
    if (!collector) {
        return NULL;
    }
    collector->marker = bb_marker_create(runtime, false);
    runtime->constants.own[0] = (uintptr_t)&collector->is_enabled;
    return collector->marker ? collector : NULL;
}

static void attach(void *state, struct bb_thread *thread) {
    (void)state;
    struct bb_go_buffer *buffer = thread->own;
    buffer->next = buffer->entries;
    buffer->end = buffer->entries + BB_GO_BUFFER_ENTRIES;
}

static void detach(void *state, struct bb_thread *thread) {
    (void)state;
    go_flush(thread, &thread->tally);
}

static void start_epoch(void *state) {
    struct go_collector *collector = state;
    bb_marker_start_if_due(collector->marker);
    collector->is_enabled = collector->marker->marking;
}

static bool work(void *state) {
    struct bb_marker *marker = ((struct go_collector *)state)->marker;
    return marker->marking && bb_marker_trace(marker, BB_MARKING_STEP_SLOTS);
}

static void end_epoch(void *state, bool thorough) {
    struct bb_marker *marker = ((struct go_collector *)state)->marker;
    struct bb_runtime *runtime = marker->runtime;
    if (!marker->marking || !bb_marker_should_finish(marker, thorough)) {
        return;
    }
    for (unsigned index = 0; index < runtime->settings.threads; index++) {
        go_flush(runtime->threads[index], &runtime->collector_tally);
    }
    bb_marker_finish(marker);
}

static void abandon(void *state) {
    struct bb_marker *marker = ((struct go_collector *)state)->marker;
    for (unsigned index = 0; index < marker->runtime->settings.threads; index++) {
        attach(state, marker->runtime->threads[index]);
    }
    marker->marking = false;
}

static const struct bb_collector collector = {
    create, attach, detach, start_epoch, work, end_epoch, abandon, .is_concurrent = true,
};

/* A fresh object is black, so what is stored in it must be shaded like any other value. */
static const struct bb_fast_paths paths = {BB_WRITE_HOOKS(go, copy), .initialise = go_store};

BB_DEFINE_BARRIER(go, paths, BB_USES_MARKING | BB_KEEPS_SNAPSHOT, .name = "go", .family = "SATB",
                  .summary = "buffers the old and the new value while marking (Go)",
                  .invariant = BB_SATB_INVARIANT, .thread_bytes = sizeof(struct bb_go_buffer),
                  .collectors = {&collector});
