/* Biased counting in which whoever drops the last reference frees the object. No runtime that we
 * model has it.
 *
 * The count word has two halves. The thread that made the object changes its own half plainly, and
 * others change the shared half atomically. An atomic update of the whole word reads both, so any
 * thread can tell that its reference was the last, and nothing has to be merged.
 * Invariant: the halves add up to the object's references, and the own half is at least one. While
 * the object has an owner, the shared half is not negative, so no plain decrement can be the last.
 * A thread that makes it negative takes the ownership away, and every update is then atomic.
 * Fast path: a compare of the owner, and a plain add or subtraction. Borrows and moves are free.
 * Ordering: every decrement releases, and the last one acquires both halves. The accesses to the
 * word are of two sizes, which x86-64 and AArch64 keep coherent, though C11 does not define it.
 * Overflow: a half that passes 2^31 traps. */
#include "barriers/rc/count_steps.h"

#include <barrierbench.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the shared half comes first");

typedef uint32_t __attribute__((may_alias)) half_word;

enum {
    NO_OWNER = UINT16_MAX,
    OWN_SHIFT = 32
};

/* The shared half is offset by this, so that it never borrows from the own half. */
static const uint32_t shared_zero = UINT32_C(1) << 31;

BB_INLINE half_word *shared_half(const struct bb_object *object) {
    return (half_word *)&object->count;
}

BB_INLINE half_word *own_half(const struct bb_object *object) {
    return shared_half(object) + 1;
}

BB_INLINE uint64_t references_in(uint64_t word) {
    return (word >> OWN_SHIFT) + (uint32_t)word - shared_zero;
}

BB_INLINE void increment(struct bb_context context, struct bb_object *object) {
    bool overflows;
    bb_count_event(context, BB_COUNT_UPDATES, 1);
    if (!bb_is_owner(context, object)) {
        bb_count_exit(context, "shared-count");
        bb_count_event(context, BB_ATOMICS, 1);
        overflows = context.mode.assembly
                        ? bb_asm_shared_half_overflows(shared_half(object), context.mode.lse)
                        : __atomic_add_fetch(shared_half(object), 1, __ATOMIC_RELAXED) == 0;
    } else if (context.mode.assembly) {
        overflows = bb_asm_own_half_overflows(own_half(object));
    } else {
        uint32_t own = __atomic_load_n(own_half(object), __ATOMIC_RELAXED) + 1;
        __atomic_store_n(own_half(object), own, __ATOMIC_RELAXED);
        overflows = (int32_t)own < 0;
    }
    if (BB_UNLIKELY(overflows)) {
        __builtin_trap();
    }
}

/* False, with no change, if the own half is down to one. */
BB_INLINE bool lower_own_half(struct bb_context context, struct bb_object *object) {
    if (context.mode.assembly) {
        return bb_asm_lower_own_half(own_half(object));
    }
    uint32_t own = __atomic_load_n(own_half(object), __ATOMIC_RELAXED);
    if (BB_UNLIKELY(own == 1)) {
        return false;
    }
    __atomic_store_n(own_half(object), own - 1, __ATOMIC_RELEASE);
    return true;
}

/* For the owner, which must not load the whole word: that would wait for its store to one half. */
BB_INLINE bool has_no_shared_references(const struct bb_object *object) {
    return __atomic_load_n(shared_half(object), __ATOMIC_ACQUIRE) == shared_zero;
}

/* Whether a word that the caller acquired shows its reference to be the only one. */
BB_INLINE bool shows_only_reference(const struct bb_object *object, uint64_t word) {
    if (references_in(word) != 1) {
        return false;
    }
    (void)__atomic_load_n(own_half(object), __ATOMIC_ACQUIRE);
    return true;
}

/* The owner may be in the middle of a plain decrement, and then neither thread sees the zero. So
 * the next pause looks at the object. The caller holds no reference, and the cell may by now be
 * free or a new object, which this does no harm. `state` says that the cell is in a list, and
 * outlives the object. */
static BB_SLOW_PATH void disown(struct bb_thread *thread, struct bb_object *object) {
    struct bb_object_list *disowned = thread->own;
    bb_tally_event(&thread->tally, BB_SLOW_PATHS, 1);
    bb_tally_exit(&thread->tally, "disowned");
    __atomic_store_n(&object->owner, NO_OWNER, __ATOMIC_RELAXED);
    if (!__atomic_load_n(&object->state, __ATOMIC_RELAXED)) {
        __atomic_store_n(&object->state, true, __ATOMIC_RELAXED);
        disowned->objects[disowned->count++] = object;
    }
}

BB_INLINE bool lower_shared_half(struct bb_context context, struct bb_object *object) {
    bb_count_exit(context, "shared-count");
    bb_count_event(context, BB_ATOMICS, 1);
    uint64_t word = __atomic_fetch_sub(&object->count, 1, __ATOMIC_ACQ_REL);
    if (shows_only_reference(object, word)) {
        return true;
    }
    if (BB_UNLIKELY((uint32_t)word <= shared_zero) &&
        __atomic_load_n(&object->owner, __ATOMIC_RELAXED) != NO_OWNER) {
        disown(context.thread, object);
    }
    return false;
}

BB_INLINE bool decrement(struct bb_context context, struct bb_object *object) {
    bb_count_event(context, BB_COUNT_UPDATES, 1);
    if (bb_is_owner(context, object)) {
        if (lower_own_half(context, object)) {
            return false;
        }
        if (has_no_shared_references(object)) {
            return true;
        }
    }
    return lower_shared_half(context, object);
}

BB_INLINE bool is_only_reference(struct bb_context context, const struct bb_object *object) {
    return bb_is_owner(context, object)
               ? __atomic_load_n(own_half(object), __ATOMIC_RELAXED) == 1 &&
                     has_no_shared_references(object)
               : shows_only_reference(object, bb_peek_count(object));
}

static const struct bb_count_steps steps = {.increment = increment,
                                            .decrement = decrement,
                                            .is_only_reference = is_only_reference,
                                            .at_zero = BB_FREE_AT_ONCE};
BB_DEFINE_COUNTED_HOOKS(counted, steps)

static uint64_t read_count(const struct bb_object *object) {
    return references_in(object->count);
}

BB_INLINE void write_count(struct bb_object *object, uint64_t count) {
    object->count = count << OWN_SHIFT | shared_zero;
}

BB_INLINE void allocate(struct bb_context context, struct bb_local *local) {
    local->object = bb_take_free_cell(context.thread);
    write_count(local->object, 1);
    __atomic_store_n(&local->object->owner, (uint16_t)context.thread->index, __ATOMIC_RELAXED);
}

static const struct bb_fast_paths paths = {BB_COUNTED_HOOKS(counted), .move = counted_move,
                                           .allocate = allocate};

static void *create(struct bb_runtime *runtime) {
    for (unsigned index = 0; index < runtime->settings.threads; index++) {
        if (!bb_object_list_init(runtime->threads[index]->own, &runtime->heap, 1)) {
            return NULL;
        }
    }
    return bb_reclaimer_create(runtime);
}

/* Frees each object whose last two references were dropped at once, and so unnoticed. That can
 * disown more, into the list that is being emptied. */
static void end_epoch(void *state, bool thorough) {
    struct bb_reclaimer *reclaimer = state;
    struct bb_runtime *runtime = reclaimer->runtime;
    for (unsigned index = 0; index < runtime->settings.threads; index++) {
        struct bb_object_list *disowned = runtime->threads[index]->own;
        while (disowned->count > 0) {
            struct bb_object *object = disowned->objects[--disowned->count];
            object->state = false;
            if (!(object->flags & BB_OBJECT_FREE) && read_count(object) == 0) {
                counted_free_dead(runtime->threads[index], object);
            }
        }
    }
    bb_reclaimer_end_epoch(reclaimer, thorough);
}

static const struct bb_collector collector = {.create = create, .end_epoch = end_epoch};
static const struct bb_counting counting = {
    .read = read_count, .write = write_count, .counts_locals = true};

BB_DEFINE_BARRIER(rc_owned, paths, BB_USES_ATOMICS | BB_BUFFERS_CANDIDATES | BB_FORBIDS_SLOT_RACES,
                  .name = "rc-owned", .family = "counting",
                  .summary = "as rc-rust, but an object's maker counts it without atomics",
                  .invariant = BB_EXACT_COUNTS, .counting = &counting,
                  .thread_bytes = sizeof(struct bb_object_list), .collectors = {&collector});
