/* The collector half of rc-coalescing and rc-ulterior: Levanoni and Petrank's sliding views.
 *
 * No thread is stopped with another. A collection raises the snoop flags, takes each thread's log,
 * and cleans the logged objects. Two empty handshakes follow. The first outlasts the stores that
 * still took an object to be logged; the second outlasts the copies made during those stores. From
 * then on the view stands still: a clean object's slots are its own, and a logged one's are in its
 * entry, which the next collection will take as the old values. A last handshake lowers the flags
 * and reads the locals. Where two threads logged one object, the entry that it names is the one.
 *
 * Paused, the same phases run with each handshake answered at once. With --cycles concurrent, new
 * objects are traced before they are counted: see young_objects.h. */
#include "barriers/rc/coalescing.h"
#include "barriers/rc/deferred_logs.h"
#include "barriers/rc/young_objects.h"

#include <barrierbench.h>

enum {
    STEP_OBJECTS = 256,
    SUPERSEDED = 1,
    USUAL_ENTRY_WORDS = 4
};

enum phase {
    IDLE,
    RAISING_FLAGS,
    TAKING_LOGS,
    TAKING_YOUNG,
    CLEANING_YOUNG,
    CLEANING_LOGGED,
    SETTLING,
    TAKING_LOCALS,
    PROTECTING,
    INCREMENTING,
    SWEEPING_YOUNG,
    DECREMENTING,
    RECLAIMING,
    DELETING_CYCLES,
};

struct thread_state {
    struct bb_object_log log;
    struct bb_object_log taken; /* they change places at each collection */
    struct bb_object *locals[BB_LOCALS];
};

struct collector {
    struct bb_deferred_logs logs; /* first, the new objects; second, the snooped ones */
    struct bb_runtime *runtime;
    uint64_t *words;
    struct bb_object_list changed; /* their slots are still to be counted */
    struct bb_young_objects young;
    bool traces_young;
    enum phase phase;
    size_t cursor;
    struct thread_state threads[];
};

static uint64_t view(void *state, struct bb_object *object, size_t index) {
    struct collector *collector = state;
    /* In this order: a slot that has changed was logged first. */
    uint64_t bits = __atomic_load_n((uint64_t *)bb_slot_at(object, index, false), __ATOMIC_ACQUIRE);
    uint32_t log_index = __atomic_load_n(&object->log_index, __ATOMIC_ACQUIRE);
    if (log_index == 0) {
        return bits;
    }
    return log_index == BB_LOGGED_AS_NEW ? 0 : collector->words[log_index + 1 + index];
}

/* Its entry in a mutator's log, if it has one, is from now on passed over. */
static void forget(struct bb_runtime *runtime, struct bb_object *object) {
    (void)runtime;
    __atomic_store_n(&object->log_index, 0, __ATOMIC_RELAXED);
}

/* Cleans every object, and returns the most words that one thread logs between two collections. */
static size_t prepare_heap(struct bb_runtime *runtime) {
    const struct bb_heap *heap = &runtime->heap;
    for (struct bb_object *object = bb_heap_next_object(heap, heap->base, bb_heap_end(heap));
         object; object = bb_heap_next_object(heap, object + 1, bb_heap_end(heap))) {
        object->log_index = 0;
    }
    size_t heap_words = heap->object_count + heap->slot_count;
    size_t longest_entry_words = 1 + heap->most_slots_in_object;
    /* A log spans up to two epochs, and can hold an object from before and after its cleaning. */
    return 2 * bb_min(heap_words, runtime->epoch_stores * longest_entry_words) +
           longest_entry_words;
}

static void *create(struct bb_runtime *runtime) {
    unsigned threads = runtime->settings.threads;
    size_t log_words = bb_round_up(prepare_heap(runtime), BB_SEPARATE_BYTES);
    /* Place zero means clean, so the logs begin further on. */
    size_t total_words = BB_SEPARATE_BYTES + 2 * log_words * threads;
    if (total_words >= BB_LOGGED_AS_NEW) {
        return bb_pages_fail(runtime->heap.pages,
                             "the object logs would pass 32 GiB; use a shorter --epoch");
    }
    struct collector *collector =
        bb_runtime_allocate(runtime, sizeof *collector + threads * sizeof(struct thread_state));
    uint64_t *words = bb_pages_reserve(runtime->heap.pages, total_words * sizeof *words, 1);
    if (!collector || !words ||
        !bb_deferred_logs_init(&collector->logs, runtime, 0, runtime->settings.concurrent) ||
        !bb_young_objects_init(&collector->young, &collector->logs) ||
        !bb_object_list_init(&collector->changed, &runtime->heap,
                             bb_runtime_epoch_operations(runtime))) {
        return NULL;
    }
    collector->runtime = runtime;
    collector->words = words;
    collector->traces_young = runtime->settings.cycles == BB_CYCLES_CONCURRENT;
    collector->logs.reclaimer->view = view;
    collector->logs.reclaimer->view_state = collector;
    size_t usual_words = bb_min(log_words, USUAL_ENTRY_WORDS * runtime->settings.epoch_operations);
    for (size_t index = 0; index < 2 * (size_t)threads; index++) {
        struct thread_state *thread = &collector->threads[index / 2];
        size_t begin = BB_SEPARATE_BYTES + index * log_words;
        *(index % 2 ? &thread->taken : &thread->log) =
            (struct bb_object_log){words, begin, begin, begin + log_words};
        bb_pages_commit(runtime->heap.pages, words + begin, usual_words * sizeof *words,
                        (unsigned)(index / 2));
        runtime->threads[index / 2]->own = &thread->log;
    }
    return collector;
}

/* The handshakes' actions. Each runs on its thread, or for it. */

static void raise_flag(void *state, struct bb_thread *thread) {
    (void)state;
    thread->satb_queue.active = true;
}

static void take_log(void *state, struct bb_thread *thread) {
    struct thread_state *own = &((struct collector *)state)->threads[thread->index];
    struct bb_object_log emptied = own->taken;
    own->taken = own->log;
    own->log = emptied;
    own->log.next = own->log.begin;
    bb_queue_flush(&thread->log_queue);
}

static void take_locals(void *state, struct bb_thread *thread) {
    struct thread_state *own = &((struct collector *)state)->threads[thread->index];
    for (size_t index = 0; index < BB_LOCALS; index++) {
        own->locals[index] = thread->locals[index].object;
    }
    thread->satb_queue.active = false;
    bb_queue_flush(&thread->satb_queue);
}

typedef void entry_visitor(struct collector *, struct bb_object *, uint64_t *entry);

static void visit_entries(struct collector *collector, const struct bb_object_log *log,
                          entry_visitor *visit) {
    for (size_t place = log->begin; place < log->next;) {
        uint64_t *entry = collector->words + place;
        struct bb_object *object = (struct bb_object *)(entry[0] & ~(uint64_t)SUPERSEDED);
        place += 1 + bb_slot_count(object);
        collector->logs.reclaimer->objects_visited++;
        if (!(entry[0] & SUPERSEDED)) {
            visit(collector, object, entry);
        }
    }
}

static void count_later(struct collector *collector, struct bb_object *object) {
    collector->changed.objects[collector->changed.count++] = object;
}

static void clean(struct collector *collector, struct bb_object *object) {
    __atomic_store_n(&object->log_index, 0, __ATOMIC_RELAXED);
    count_later(collector, object);
}

static void clean_logged(struct collector *collector, struct bb_object *object, uint64_t *entry) {
    if (__atomic_load_n(&object->log_index, __ATOMIC_RELAXED) == entry - collector->words) {
        clean(collector, object);
    } else {
        entry[0] |= SUPERSEDED;
    }
}

static void clean_new(void *state, void **objects, size_t count) {
    struct collector *collector = state;
    for (size_t index = 0; index < count; index++) {
        clean(collector, objects[index]);
        bb_reclaimer_suspect(collector->logs.reclaimer, objects[index]);
    }
}

/* Where young objects are traced, only one that the last view led to is counted unconditionally. */
static void clean_young(void *state, void **objects, size_t count) {
    for (size_t index = 0; index < count; index++) {
        struct bb_object *object = objects[index];
        __atomic_store_n(&object->log_index, 0, __ATOMIC_RELAXED);
        if (!bb_is_unreached(object)) {
            count_later(state, object);
        }
    }
}

/* Allocated since the logs were taken, so that this collection has no other way to come upon it. */
static bool is_too_young(const struct bb_object *object) {
    return __atomic_load_n(&object->log_index, __ATOMIC_RELAXED) == BB_LOGGED_AS_NEW;
}

/* Before a root protects an object, or a slot increments it: the trace of the young objects. */
static void reach(struct collector *collector, struct bb_object *object) {
    if (is_too_young(object)) {
        bb_reclaimer_protect(collector->logs.reclaimer, object);
    } else if (bb_is_unreached(object)) {
        count_later(collector, object);
    }
}

static void protect(void *state, void **objects, size_t count) {
    struct collector *collector = state;
    collector->logs.reclaimer->objects_visited += count;
    for (size_t index = 0; index < count; index++) {
        if (objects[index] && collector->traces_young) {
            if (is_too_young(objects[index])) {
                continue;
            }
            reach(collector, objects[index]);
        }
        bb_reclaimer_protect(collector->logs.reclaimer, objects[index]);
    }
}

static void decrement_old_values(struct collector *collector, struct bb_object *object,
                                 uint64_t *entry) {
    for (size_t index = 0; index < bb_slot_count(object); index++) {
        bb_reclaimer_decrement(collector->logs.reclaimer, (struct bb_object *)entry[1 + index]);
    }
}

/* True when none is left. */
static bool increment_new_values(struct collector *collector) {
    struct bb_reclaimer *reclaimer = collector->logs.reclaimer;
    struct bb_object_list *changed = &collector->changed;
    for (size_t done = 0; done < STEP_OBJECTS && changed->count > 0; done++) {
        struct bb_object *object = changed->objects[--changed->count];
        reclaimer->objects_visited++;
        for (size_t index = 0; index < bb_slot_count(object); index++) {
            struct bb_object *child = (struct bb_object *)view(collector, object, index);
            if (child && collector->traces_young) {
                reach(collector, child);
            }
            bb_reclaimer_increment(reclaimer, child);
        }
    }
    return changed->count == 0;
}

/* Takes the threads' logs one at a call. True after the last. */
static bool visit_next_log(struct collector *collector, entry_visitor *visit) {
    visit_entries(collector, &collector->threads[collector->cursor].taken, visit);
    collector->cursor = (collector->cursor + 1) % collector->runtime->settings.threads;
    return collector->cursor == 0;
}

/* A step of the current phase, whose handshake is done. True when the phase is over. */
static bool step(struct collector *collector) {
    struct bb_runtime *runtime = collector->runtime;
    struct bb_reclaimer *reclaimer = collector->logs.reclaimer;
    switch (collector->phase) {
    case RAISING_FLAGS:
        bb_handshake_begin(runtime, raise_flag, NULL);
        return true;
    case TAKING_LOGS:
        bb_handshake_begin(runtime, take_log, collector);
        return true;
    case TAKING_YOUNG:
        bb_young_objects_take(&collector->young);
        return true;
    case CLEANING_YOUNG:
        return bb_young_objects_visit(&collector->young,
                                      collector->traces_young ? clean_young : clean_new, collector);
    case CLEANING_LOGGED:
        if (!visit_next_log(collector, clean_logged)) {
            return false;
        }
        bb_handshake_begin(runtime, NULL, NULL);
        return true;
    case SETTLING:
        bb_handshake_begin(runtime, NULL, NULL);
        return true;
    case TAKING_LOCALS:
        bb_handshake_begin(runtime, take_locals, collector);
        return true;
    case PROTECTING:
        if (bb_queue_set_consume_one(collector->logs.second, protect, collector)) {
            return false;
        }
        for (unsigned index = 0; index < runtime->settings.threads; index++) {
            protect(collector, (void **)collector->threads[index].locals, BB_LOCALS);
        }
        return true;
    case INCREMENTING:
        return increment_new_values(collector);
    case SWEEPING_YOUNG:
        if (collector->traces_young && !bb_young_objects_sweep(&collector->young)) {
            return false;
        }
        bb_young_objects_release(&collector->young);
        return true;
    case DECREMENTING:
        return visit_next_log(collector, decrement_old_values);
    case RECLAIMING:
        return bb_reclaim(reclaimer, STEP_OBJECTS);
    default:
        return bb_delete_by_trial(reclaimer, STEP_OBJECTS);
    }
}

static bool work(void *state) {
    struct collector *collector = state;
    if (collector->phase == IDLE) {
        return false;
    }
    /* Once all is clean, the snooped objects can be protected while a handshake is awaited. */
    if (!bb_handshake_is_done(collector->runtime)) {
        return collector->phase >= SETTLING &&
               bb_queue_set_consume_one(collector->logs.second, protect, collector);
    }
    if (step(collector) && collector->phase++ == DELETING_CYCLES) {
        bb_reclaimer_finish(collector->logs.reclaimer);
        bb_cells_gather(collector->runtime);
        collector->phase = IDLE;
    }
    return true;
}

static void finish_collection(struct collector *collector) {
    do {
        bb_handshake_complete(collector->runtime);
    } while (work(collector));
    bb_cells_hand_back(collector->runtime);
}

/* Whatever is allocated between raising the flags and taking the logs is both young and snooped, so
 * it survives. The pause has every thread stopped anyway, and answers both handshakes at once. */
static void start_epoch(void *state) {
    struct collector *collector = state;
    collector->phase = collector->runtime->settings.concurrent ? RAISING_FLAGS : IDLE;
    while (collector->traces_young && collector->phase != IDLE &&
           collector->phase <= TAKING_YOUNG) {
        work(collector);
        bb_handshake_complete(collector->runtime);
    }
}

static void collect(struct collector *collector) {
    collector->phase = RAISING_FLAGS;
    finish_collection(collector);
}

/* A concurrent collection that has fallen behind is finished here, which bounds the logs. */
static void end_epoch(void *state, bool thorough) {
    struct collector *collector = state;
    finish_collection(collector);
    bool traces = bb_reclaimer_wants_trace(collector->logs.reclaimer, thorough);
    if (thorough || traces || !collector->runtime->settings.concurrent) {
        collect(collector);
    }
    /* Once more, for the candidates that have only begun to age. */
    if (thorough && collector->runtime->settings.cycles == BB_CYCLES_CONCURRENT) {
        collect(collector);
    }
    if (traces && bb_reclaimer_wants_trace(collector->logs.reclaimer, thorough)) {
        bb_reclaimer_trace(collector->logs.reclaimer);
    }
}

static void forward_logged(struct collector *collector, struct bb_object *object, uint64_t *entry) {
    (void)entry;
    for (size_t index = 0; index < bb_slot_count(object); index++) {
        bb_nursery_forward_slot(collector->runtime, bb_slot_at(object, index, false));
    }
}

/* Only a logged object can refer to the nursery. Its survivors are then counted as new objects. */
static void end_ulterior_epoch(void *state, bool thorough) {
    struct collector *collector = state;
    struct bb_runtime *runtime = collector->runtime;
    if (runtime->cells) {
        for (unsigned index = 0; index < runtime->settings.threads; index++) {
            visit_entries(collector, &collector->threads[index].log, forward_logged);
        }
        bb_nursery_finish(runtime, clean_new, collector);
    }
    end_epoch(collector, thorough);
}

const struct bb_collector bb_coalescing_collector = {
    .create = create,
    .attach = bb_deferred_logs_attach,
    .detach = bb_deferred_logs_detach,
    .start_epoch = start_epoch,
    .work = work,
    .end_epoch = end_epoch,
    .is_concurrent = true,
};

const struct bb_collector bb_ulterior_collector = {
    .create = create,
    .attach = bb_deferred_logs_attach,
    .detach = bb_deferred_logs_detach,
    .end_epoch = end_ulterior_epoch,
};

const struct bb_counting bb_coalesced_counting = {
    .read = bb_read_count_word, .write = bb_write_count_word, .forget = forget};
