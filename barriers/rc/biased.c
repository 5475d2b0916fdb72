/* Biased counting: the thread that made an object counts without atomics.
 *
 * Invariant: an object's references are its owner's count plus its shared count, which may be
 * negative. It is freed only once the two are merged, or both are zero.
 * Source: Choi, Shull and Torrellas 2018; free-threaded CPython, whose states these are.
 * Fast path: a compare of the owner, then a plain add. The slot is stored plainly, as in both.
 * Ordering: only the owner touches its count, and it acquires the shared word before it frees or
 * merges. Other threads release as they decrement. A thread that reads a stale owner is never the
 * owner itself, so it takes the shared path either way.
 * Overflow: the owner's count has 16 bits; when it wraps, half of it moves to the shared count. */
#include "barriers/rc/count_steps.h"

#include <barrierbench.h>
#include <pthread.h>

/* The shared word is SHARED_ONE x count + state. */
enum {
    QUEUED = 2,
    MERGED = 3,
    STATE_MASK = 3,
    SHARED_ONE = 4
};
enum {
    NO_OWNER = UINT16_MAX,
    HALF_OF_OWN_RANGE = 0x8000
};

/* Objects whose shared count would have gone below zero. The queue holds that reference. */
struct merge_queue {
    struct bb_reclaimer *reclaimer;
    pthread_mutex_t lock;
    struct bb_object_list objects;
};

/* True when the owner's count became zero, from either side. */
BB_INLINE bool step_own_count(struct bb_context context, struct bb_object *object, int16_t step) {
    bb_count_event(context, BB_COUNT_UPDATES, 1);
    return context.mode.assembly
               ? bb_asm_step_short_count(&object->state, step)
               : BB_UNLIKELY((object->state = (uint16_t)(object->state + step)) == 0);
}

BB_INLINE void increment(struct bb_context context, struct bb_object *object) {
    if (!bb_is_owner(context, object)) {
        bb_count_exit(context, "shared-count");
        bb_add_atomically(context, object, SHARED_ONE);
    } else if (step_own_count(context, object, 1)) {
        object->state = HALF_OF_OWN_RANGE;
        bb_add_atomically(context, object, (uint64_t)HALF_OF_OWN_RANGE * SHARED_ONE);
    }
}

/* Adds `change` references to the shared count, which is from then on the only one. True at zero.
 */
static BB_SLOW_PATH bool merge(struct bb_tally *tally, struct bb_object *object, int64_t change) {
    __atomic_store_n(&object->owner, NO_OWNER, __ATOMIC_RELAXED);
    object->state = 0;
    uint64_t seen = __atomic_load_n(&object->count, __ATOMIC_RELAXED);
    uint64_t merged;
    do {
        merged = (seen + (uint64_t)change * SHARED_ONE) | MERGED;
        bb_tally_event(tally, BB_ATOMICS, 1);
    } while (!__atomic_compare_exchange_n(&object->count, &seen, merged, false, __ATOMIC_ACQ_REL,
                                          __ATOMIC_RELAXED));
    return merged == MERGED;
}

static BB_SLOW_PATH void queue_for_merging(struct bb_thread *thread, struct bb_object *object) {
    struct merge_queue *queue = thread->own;
    bb_tally_event(&thread->tally, BB_SLOW_PATHS, 1);
    bb_tally_event(&thread->tally, BB_ATOMICS, 2);
    bb_tally_exit(&thread->tally, "merge-queued");
    pthread_mutex_lock(&queue->lock);
    queue->objects.objects[queue->objects.count++] = object;
    pthread_mutex_unlock(&queue->lock);
}

BB_INLINE bool decrement(struct bb_context context, struct bb_object *object) {
    if (bb_is_owner(context, object)) {
        return step_own_count(context, object, -1) &&
               (bb_peek_count(object) == 0 || merge(&context.thread->tally, object, 0));
    }
    bb_count_exit(context, "shared-count");
    bb_count_event(context, BB_COUNT_UPDATES, 1);
    uint64_t seen = __atomic_load_n(&object->count, __ATOMIC_RELAXED);
    while (!bb_compare_and_swap(context, &object->count, &seen,
                                seen == 0 ? QUEUED : seen - SHARED_ONE, true)) {
    }
    if (BB_UNLIKELY(seen == 0)) {
        queue_for_merging(context.thread, object);
    }
    return BB_UNLIKELY(seen == SHARED_ONE + MERGED) && bb_peek_count(object) == MERGED;
}

BB_INLINE bool is_only_reference(struct bb_context context, const struct bb_object *object) {
    return bb_is_owner(context, object) ? object->state == 1 && bb_peek_count(object) == 0
                                        : bb_peek_count(object) == SHARED_ONE + MERGED;
}

static const struct bb_count_steps steps = {.increment = increment,
                                            .decrement = decrement,
                                            .is_only_reference = is_only_reference,
                                            .at_zero = BB_FREE_AT_ONCE};
BB_DEFINE_COUNTED_HOOKS(counted, steps)

BB_INLINE void allocate(struct bb_context context, struct bb_local *local) {
    local->object = bb_take_free_cell(context.thread);
    local->object->state = 1;
    local->object->owner = (uint16_t)context.thread->index;
}

static const struct bb_fast_paths paths = {BB_COUNTED_HOOKS_WITH_MOVES(counted),
                                           .allocate = allocate};

static uint64_t read_count(const struct bb_object *object) {
    return object->state +
           (uint64_t)((int64_t)(object->count & ~(uint64_t)STATE_MASK) / SHARED_ONE);
}

/* The merge queue is empty whenever this is called. */
static void write_count(struct bb_object *object, uint64_t count) {
    bool merged = object->owner == NO_OWNER;
    object->state = merged ? 0 : (uint16_t)bb_min(count, HALF_OF_OWN_RANGE);
    object->count = (count - object->state) * SHARED_ONE + (merged ? MERGED : 0);
}

static void *create(struct bb_runtime *runtime) {
    struct merge_queue *queue = bb_runtime_allocate(runtime, sizeof *queue);
    if (!queue || !bb_object_list_init(&queue->objects, &runtime->heap, 1)) {
        return NULL;
    }
    pthread_mutex_init(&queue->lock, NULL);
    queue->reclaimer = bb_reclaimer_create(runtime);
    return queue->reclaimer ? queue : NULL;
}

static void attach(void *queue, struct bb_thread *thread) {
    thread->own = queue;
}

/* Merges on each owner's behalf. Freeing one object can queue another. */
static void end_epoch(void *state, bool thorough) {
    struct merge_queue *queue = state;
    struct bb_runtime *runtime = queue->reclaimer->runtime;
    while (queue->objects.count > 0) {
        struct bb_object *object = queue->objects.objects[--queue->objects.count];
        struct bb_thread *owner = runtime->threads[object->owner == NO_OWNER ? 0 : object->owner];
        bb_tally_event(&runtime->collector_tally, BB_COUNT_UPDATES, 1);
        if (merge(&runtime->collector_tally, object, object->state - 1)) {
            counted_free_dead(owner, object);
        }
    }
    bb_reclaimer_end_epoch(queue->reclaimer, thorough);
}

static const struct bb_collector collector = {
    .create = create, .attach = attach, .end_epoch = end_epoch};
static const struct bb_counting counting = {
    .read = read_count, .write = write_count, .counts_locals = true};

BB_DEFINE_BARRIER(rc_biased, paths,
                  BB_USES_ATOMICS | BB_BUFFERS_CANDIDATES | BB_FORBIDS_SLOT_RACES | BB_IS_FEATURED,
                  .name = "rc-biased", .family = "counting",
                  .summary = "the owner counts without atomics, other threads atomically (CPython)",
                  .invariant = "the owner's count plus the shared count equals the references",
                  .counting = &counting, .collectors = {&collector});
