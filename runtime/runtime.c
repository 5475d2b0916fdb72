#include "runtime/runtime.h"

#include "runtime/gc/marker.h"
#include "runtime/gc/tracer.h"
#include "runtime/geometry.h"
#include "runtime/heap/remembered_set.h"

#include <pthread.h>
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

struct half {
    const struct bb_collector *hooks;
    void *state;
};

/* A runtime, with the part that barriers do not see. */
struct machine {
    struct bb_runtime runtime;
    struct bb_pages pages;
    /* The barrier's, then perhaps the workload's, then one with no hooks that ends the list. */
    struct half halves[BB_COLLECTOR_LIMIT + 2];
    bb_handshake_action *handshake_action;
    void *handshake_state;
    /* Held for each concurrent step, each pause, and each thread's start and exit. */
    pthread_mutex_t lock;
    unsigned lock_waiters;
};

static struct machine *machine_of(struct bb_runtime *runtime) {
    return (struct machine *)runtime;
}

struct bb_runtime *bb_runtime_create(const struct bb_barrier *barrier, struct bb_settings settings,
                                     struct bb_pages pages, size_t generation_bytes) {
    struct machine *machine = calloc(1, sizeof *machine);
    if (!machine) {
        return NULL;
    }
    struct bb_runtime *runtime = &machine->runtime;
    machine->pages = pages;
    pthread_mutex_init(&machine->lock, NULL);
    *runtime = (struct bb_runtime){
        .barrier = barrier,
        .settings = bb_barrier_settings(barrier, settings),
        .heap = {.pages = &machine->pages,
                 .format = {settings.narrow, barrier->low_tag_bits, barrier->high_tag_bits}},
        .epoch_stores = settings.epoch_operations};
    for (size_t index = 0; index < BB_COLLECTOR_LIMIT && barrier->collectors[index]; index++) {
        bb_runtime_add_collector(runtime, barrier->collectors[index], runtime);
    }
    bb_heap_init(&runtime->heap, &runtime->settings, generation_bytes);
    runtime->constants.young_base = (uintptr_t)runtime->heap.young_base;
    runtime->constants.middle_base = (uintptr_t)runtime->heap.middle_base;
    runtime->constants.vector = settings.vector;
    return runtime;
}

void bb_runtime_add_collector(struct bb_runtime *runtime, const struct bb_collector *collector,
                              void *state) {
    struct half *half = machine_of(runtime)->halves;
    while (half->hooks) {
        half++;
    }
    *half = (struct half){collector, state};
}

void *bb_runtime_allocate(struct bb_runtime *runtime, size_t bytes) {
    return bb_pages_allocate(runtime->heap.pages, bytes, 0);
}

static bool create_threads(struct bb_runtime *runtime) {
    size_t own_bytes = runtime->barrier->thread_bytes;
    runtime->threads = bb_runtime_allocate(runtime, runtime->settings.threads * sizeof(void *));
    runtime->slot_locks = bb_pages_reserve(runtime->heap.pages, BB_SLOT_LOCKS * sizeof(bool), 1);
    for (unsigned index = 0; !bb_runtime_error(runtime) && index < runtime->settings.threads;
         index++) {
        struct bb_thread *thread = runtime->threads[index] =
            bb_pages_allocate(runtime->heap.pages, sizeof *thread + own_bytes, index);
        if (thread) {
            thread->runtime = runtime;
            thread->index = index;
            thread->own = own_bytes ? thread + 1 : NULL;
        }
    }
    return !bb_runtime_error(runtime);
}

static bool create_tables(struct bb_runtime *runtime) {
    const struct bb_fast_paths *paths = runtime->barrier->paths; /* a planted barrier has none */
    for (size_t index = 0; paths && index < BB_TABLE_LIMIT; index++) {
        struct bb_table_shape shape = paths->tables[index];
        if (shape.bits && !bb_side_table_create(&runtime->tables[index], &runtime->heap, shape)) {
            return false;
        }
        runtime->constants.table_bases[index] = runtime->tables[index].biased_base;
    }
    unsigned traits = runtime->barrier->traits;
    bool remembers = (traits & (BB_FINDS_OLD_TO_YOUNG | BB_FINDS_CROSS_REGION)) ||
                     (runtime->cells && !runtime->barrier->counting);
    return !remembers || bb_remembered_set_create(runtime, traits & BB_FINDS_CROSS_REGION);
}

bool bb_runtime_start(struct bb_runtime *runtime) {
    const struct bb_settings *settings = &runtime->settings;
    if ((runtime->barrier->traits & (BB_USES_CARDS | BB_USES_REGIONS)) &&
        !bb_geometry_apply(runtime->barrier->shift_sites, settings->card_shift,
                           settings->region_shift)) {
        bb_pages_fail(runtime->heap.pages,
                      "the system forbids patching code, which card and region "
                      "sizes other than the defaults need");
    }
    if (bb_runtime_error(runtime) || !create_threads(runtime) || !create_tables(runtime) ||
        (runtime->cells && !bb_cells_start(runtime))) {
        return false;
    }
    for (struct half *half = machine_of(runtime)->halves; half->hooks; half++) {
        half->state = half->hooks->create ? half->hooks->create(runtime) : half->state;
        if (!half->state) {
            return bb_pages_fail(runtime->heap.pages, "a collector half could not be created");
        }
    }
    for (unsigned index = 0; index < settings->threads; index++) {
        bb_thread_attach(runtime->threads[index]);
    }
    bb_runtime_start_epoch(runtime);
    return !bb_runtime_error(runtime);
}

void bb_runtime_destroy(struct bb_runtime *runtime) {
    if (runtime) {
        bb_pages_release(runtime->heap.pages);
        free(machine_of(runtime));
    }
}

/* Spinning, since a step is shorter than a sleep and the wake-up after it. */
static void spin_for_lock(struct machine *machine) {
    while (pthread_mutex_trylock(&machine->lock) != 0) {
        sched_yield();
    }
}

/* The concurrent collector retakes the lock at once, so it has to be told to stand back. */
static void lock_ahead_of_collector(struct machine *machine) {
    __atomic_fetch_add(&machine->lock_waiters, 1, __ATOMIC_RELAXED);
    spin_for_lock(machine);
    __atomic_fetch_sub(&machine->lock_waiters, 1, __ATOMIC_RELAXED);
}

void bb_runtime_await_step(struct bb_runtime *runtime) {
    spin_for_lock(machine_of(runtime));
    bb_runtime_resume(runtime);
}

void bb_thread_attach(struct bb_thread *thread) {
    struct machine *machine = machine_of(thread->runtime);
    lock_ahead_of_collector(machine);
    thread->attached = true;
    thread->constants = thread->runtime->constants;
    for (const struct half *half = machine->halves; half->hooks; half++) {
        if (half->hooks->attach) {
            half->hooks->attach(half->state, thread);
        }
    }
    pthread_mutex_unlock(&machine->lock);
}

void bb_thread_detach(struct bb_thread *thread) {
    struct machine *machine = machine_of(thread->runtime);
    lock_ahead_of_collector(machine);
    bb_thread_poll(thread);
    for (const struct half *half = machine->halves; half->hooks; half++) {
        if (half->hooks->detach) {
            half->hooks->detach(half->state, thread);
        }
    }
    thread->attached = false;
    pthread_mutex_unlock(&machine->lock);
}

void bb_thread_poll(struct bb_thread *thread) {
    /* Acquire pairs with bb_handshake_begin; release pairs with bb_handshake_is_done. */
    if (__atomic_load_n(&thread->handshake_pending, __ATOMIC_ACQUIRE)) {
        const struct machine *machine = machine_of(thread->runtime);
        thread->constants = thread->runtime->constants;
        if (machine->handshake_action) {
            machine->handshake_action(machine->handshake_state, thread);
        }
        __atomic_store_n(&thread->handshake_pending, false, __ATOMIC_RELEASE);
    }
}

void bb_handshake_begin(struct bb_runtime *runtime, bb_handshake_action *action, void *state) {
    machine_of(runtime)->handshake_action = action;
    machine_of(runtime)->handshake_state = state;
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
    lock_ahead_of_collector(machine_of(runtime));
    bb_handshake_complete(runtime);
}

void bb_runtime_resume(struct bb_runtime *runtime) {
    pthread_mutex_unlock(&machine_of(runtime)->lock);
}

static void end_epoch(struct bb_runtime *runtime, bool thorough, bool collects_young) {
    /* Objects are about to move, so no refinement may be left half done. */
    bool evacuates = runtime->cells && !runtime->barrier->counting;
    if (runtime->marker) {
        bb_marking_of(runtime->marker)->may_go_on = !thorough;
    }
    for (const struct half *half = machine_of(runtime)->halves; half->hooks; half++) {
        if (half->hooks->end_epoch) {
            half->hooks->end_epoch(half->state, thorough || collects_young || evacuates);
        }
    }
    if (evacuates) {
        bb_collect_generations(runtime);
    }
}

void bb_runtime_end_epoch(struct bb_runtime *runtime, bool thorough) {
    end_epoch(runtime, thorough, false);
}

void bb_runtime_abandon_marking(struct bb_runtime *runtime) {
    for (const struct half *half = machine_of(runtime)->halves; half->hooks; half++) {
        if (half->hooks->abandon) {
            half->hooks->abandon(half->state);
        }
    }
}

void bb_runtime_start_epoch(struct bb_runtime *runtime) {
    for (const struct half *half = machine_of(runtime)->halves; half->hooks; half++) {
        if (half->hooks->start_epoch) {
            half->hooks->start_epoch(half->state);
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

void bb_runtime_collect_young(struct bb_runtime *runtime) {
    bb_runtime_pause(runtime);
    end_epoch(runtime, false, true);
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
    struct machine *machine = machine_of(runtime);
    if (__atomic_load_n(&machine->lock_waiters, __ATOMIC_RELAXED) > 0 ||
        pthread_mutex_trylock(&machine->lock) != 0) {
        return false;
    }
    bool worked = false;
    for (const struct half *half = machine->halves; half->hooks; half++) {
        if (half->hooks->work) {
            worked |= half->hooks->work(half->state);
        }
    }
    pthread_mutex_unlock(&machine->lock);
    return worked;
}
