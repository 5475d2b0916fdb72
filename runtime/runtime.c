#include "runtime/runtime.h"

#include "runtime/gc/nursery.h"

#include <stdlib.h>

const struct bb_settings bb_default_settings = {
    .threads = 1,
    .epoch_operations = 65536,
    .marking = true,
    .card_shift = BB_DEFAULT_CARD_SHIFT,
    .region_shift = BB_DEFAULT_REGION_SHIFT,
    .satb_buffer_entries = 1024,
    .satb_threshold_percent = 60,
};

static size_t collector_count(const struct bb_runtime *runtime) {
    size_t count = 0;
    while (count < BB_COLLECTOR_LIMIT && runtime->barrier->collectors[count]) {
        count++;
    }
    return count;
}

struct bb_runtime *bb_runtime_create(const struct bb_barrier *barrier, struct bb_settings settings,
                                     struct bb_pages pages, size_t generation_bytes) {
    struct bb_runtime *runtime = malloc(sizeof *runtime);
    if (!runtime) {
        return NULL;
    }
    *runtime = (struct bb_runtime){.barrier = barrier, .settings = settings, .pages = pages};
    pthread_mutex_init(&runtime->lock, NULL);
    struct bb_slot_format format = {settings.narrow, barrier->low_tag_bits, barrier->high_tag_bits};
    bb_heap_init(&runtime->heap, &runtime->pages, generation_bytes, settings.region_shift, format);
    runtime->constants.young_base = (uintptr_t)runtime->heap.young_base;
    runtime->constants.vector = settings.vector;
    return runtime;
}

void *bb_runtime_allocate(struct bb_runtime *runtime, size_t bytes) {
    return bb_pages_allocate(&runtime->pages, bytes, 0);
}

static bool create_threads(struct bb_runtime *runtime) {
    runtime->threads = bb_runtime_allocate(runtime, runtime->settings.threads * sizeof(void *));
    if (!runtime->threads) {
        return false;
    }
    for (unsigned index = 0; index < runtime->settings.threads; index++) {
        struct bb_thread *thread = bb_pages_allocate(&runtime->pages, sizeof *thread, index);
        if (!thread) {
            return false;
        }
        thread->runtime = runtime;
        thread->index = index;
        runtime->threads[index] = thread;
    }
    return true;
}

static bool create_remembered_set(struct bb_runtime *runtime) {
    unsigned traits = runtime->barrier->traits;
    if (!(traits & (BB_FINDS_OLD_TO_YOUNG | BB_FINDS_CROSS_REGION))) {
        return true;
    }
    runtime->remembered = bb_runtime_allocate(runtime, sizeof *runtime->remembered);
    return runtime->remembered && bb_remembered_set_init(runtime->remembered, &runtime->heap,
                                                         traits & BB_FINDS_CROSS_REGION);
}

bool bb_runtime_start(struct bb_runtime *runtime) {
    const struct bb_settings *settings = &runtime->settings;
    if ((runtime->barrier->traits & (BB_USES_CARDS | BB_USES_REGIONS)) &&
        !bb_geometry_apply(runtime->barrier->shift_sites, settings->card_shift,
                           settings->region_shift)) {
        bb_pages_fail(&runtime->pages, "the system forbids patching code, which card and region "
                                       "sizes other than the defaults need");
    }
    if (runtime->pages.error || !create_threads(runtime) || !create_remembered_set(runtime)) {
        return false;
    }
    if (runtime->cells && !bb_cells_start(runtime)) {
        return false;
    }
    for (size_t index = 0; index < collector_count(runtime); index++) {
        runtime->collector_states[index] = runtime->barrier->collectors[index]->create(runtime);
        if (!runtime->collector_states[index]) {
            return bb_pages_fail(&runtime->pages, "a collector half could not be created");
        }
    }
    for (unsigned index = 0; index < settings->threads; index++) {
        bb_thread_attach(runtime->threads[index]);
    }
    bb_runtime_start_epoch(runtime);
    return !runtime->pages.error;
}

void bb_runtime_destroy(struct bb_runtime *runtime) {
    if (runtime) {
        bb_pages_release(&runtime->pages);
        free(runtime);
    }
}

/* The concurrent collector retakes the lock at once, so it has to be told to stand back. */
static void lock_ahead_of_collector(struct bb_runtime *runtime) {
    __atomic_fetch_add(&runtime->lock_waiters, 1, __ATOMIC_RELAXED);
    /* Spinning, since a step is shorter than a sleep and the wake-up after it. */
    while (pthread_mutex_trylock(&runtime->lock) != 0) {
        sched_yield();
    }
    __atomic_fetch_sub(&runtime->lock_waiters, 1, __ATOMIC_RELAXED);
}

void bb_thread_attach(struct bb_thread *thread) {
    struct bb_runtime *runtime = thread->runtime;
    lock_ahead_of_collector(runtime);
    thread->attached = true;
    thread->constants = runtime->constants;
    for (size_t index = 0; index < collector_count(runtime); index++) {
        const struct bb_collector *collector = runtime->barrier->collectors[index];
        if (collector->attach) {
            collector->attach(runtime->collector_states[index], thread);
        }
    }
    pthread_mutex_unlock(&runtime->lock);
}

void bb_thread_detach(struct bb_thread *thread) {
    struct bb_runtime *runtime = thread->runtime;
    lock_ahead_of_collector(runtime);
    bb_thread_poll(thread);
    for (size_t index = 0; index < collector_count(runtime); index++) {
        const struct bb_collector *collector = runtime->barrier->collectors[index];
        if (collector->detach) {
            collector->detach(runtime->collector_states[index], thread);
        }
    }
    thread->attached = false;
    pthread_mutex_unlock(&runtime->lock);
}

void bb_thread_poll(struct bb_thread *thread) {
    /* Acquire pairs with bb_handshake_begin; release pairs with bb_handshake_is_done. */
    if (__atomic_load_n(&thread->handshake_pending, __ATOMIC_ACQUIRE)) {
        struct bb_runtime *runtime = thread->runtime;
        thread->constants = runtime->constants;
        if (runtime->handshake_action) {
            runtime->handshake_action(runtime->handshake_state, thread);
        }
        __atomic_store_n(&thread->handshake_pending, false, __ATOMIC_RELEASE);
    }
}

void bb_handshake_begin(struct bb_runtime *runtime, bb_handshake_action *action, void *state) {
    runtime->handshake_action = action;
    runtime->handshake_state = state;
    for (unsigned index = 0; index < runtime->settings.threads; index++) {
        struct bb_thread *thread = runtime->threads[index];
        __atomic_store_n(&thread->handshake_pending, true, __ATOMIC_RELEASE);
        if (!thread->attached) {
            bb_thread_poll(thread);
        }
    }
}

bool bb_handshake_is_done(const struct bb_runtime *runtime) {
    for (unsigned index = 0; index < runtime->settings.threads; index++) {
        if (__atomic_load_n(&runtime->threads[index]->handshake_pending, __ATOMIC_ACQUIRE)) {
            return false;
        }
    }
    return true;
}

void bb_handshake_complete(struct bb_runtime *runtime) {
    for (unsigned index = 0; index < runtime->settings.threads; index++) {
        bb_thread_poll(runtime->threads[index]);
    }
}

void bb_runtime_pause(struct bb_runtime *runtime) {
    lock_ahead_of_collector(runtime);
    bb_handshake_complete(runtime);
}

void bb_runtime_resume(struct bb_runtime *runtime) {
    pthread_mutex_unlock(&runtime->lock);
}

void bb_runtime_end_epoch(struct bb_runtime *runtime, bool thorough) {
    /* Objects are about to move, so no marking or refinement may be left half done. */
    bool evacuates = runtime->cells && !runtime->barrier->counting;
    thorough |= evacuates;
    for (size_t index = 0; index < collector_count(runtime); index++) {
        const struct bb_collector *collector = runtime->barrier->collectors[index];
        if (collector->end_epoch) {
            collector->end_epoch(runtime->collector_states[index], thorough);
        }
    }
    if (evacuates) {
        bb_collect_generations(runtime);
    }
}

void bb_runtime_abandon_marking(struct bb_runtime *runtime) {
    for (size_t index = 0; index < collector_count(runtime); index++) {
        const struct bb_collector *collector = runtime->barrier->collectors[index];
        if (collector->abandon) {
            collector->abandon(runtime->collector_states[index]);
        }
    }
}

void bb_runtime_start_epoch(struct bb_runtime *runtime) {
    for (size_t index = 0; index < collector_count(runtime); index++) {
        const struct bb_collector *collector = runtime->barrier->collectors[index];
        if (collector->start_epoch) {
            collector->start_epoch(runtime->collector_states[index]);
        }
    }
    for (unsigned index = 0; index < runtime->settings.threads; index++) {
        runtime->threads[index]->constants = runtime->constants;
    }
}

void bb_runtime_collect(struct bb_runtime *runtime) {
    bb_runtime_pause(runtime);
    bb_runtime_end_epoch(runtime, false);
    bb_runtime_start_epoch(runtime);
    bb_runtime_resume(runtime);
}

void bb_runtime_sweep_leaks(struct bb_runtime *runtime) {
    if (!runtime->cells || !runtime->barrier->counting) {
        return;
    }
    bb_runtime_pause(runtime);
    if (bb_cells_are_short(runtime)) {
        runtime->cells->sweeping_leaks = true;
        bb_runtime_end_epoch(runtime, true);
        bb_runtime_start_epoch(runtime);
        runtime->cells->sweeping_leaks = false;
    }
    bb_runtime_resume(runtime);
}

bool bb_runtime_work(struct bb_runtime *runtime) {
    if (__atomic_load_n(&runtime->lock_waiters, __ATOMIC_RELAXED) > 0 ||
        pthread_mutex_trylock(&runtime->lock) != 0) {
        return false;
    }
    bool worked = false;
    for (size_t index = 0; index < collector_count(runtime); index++) {
        const struct bb_collector *collector = runtime->barrier->collectors[index];
        if (collector->work) {
            worked |= collector->work(runtime->collector_states[index]);
        }
    }
    pthread_mutex_unlock(&runtime->lock);
    return worked;
}
