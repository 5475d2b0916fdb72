/* The fast paths of every barrier that updates a count as each reference is made or dropped. Such
 * barriers differ only in a few steps, which they give as a constant:
 *
 *     static const struct bb_count_steps steps = {.increment = ..., .decrement = ..., ...};
 *     BB_DEFINE_COUNTED_HOOKS(mine, steps)
 *     static const struct bb_fast_paths paths = {BB_COUNTED_HOOKS(mine),
 *                                                .allocate = bb_counted_allocate};
 *
 * A slot must not be loaded while another thread stores to it: the loaded object could be freed
 * before its count rises. */
#ifndef BB_BARRIERS_RC_COUNT_STEPS_H
#define BB_BARRIERS_RC_COUNT_STEPS_H

#include "barriers/rc/recursive_freeing.h"

/* Declare the functions BB_INLINE. None is ever given null. All four must be named. */
struct bb_count_steps {
    /* Counts one more reference to a live object. */
    void (*increment)(struct bb_context, struct bb_object *);
    /* Counts one fewer, and returns true if it was the last. If threads share objects, only one of
     * them may get true, and it must then see all that the others wrote to the object. */
    bool (*decrement)(struct bb_context, struct bb_object *);
    /* Whether the reference that the caller holds is the only one. False is always safe: it costs a
     * needless candidate for cycle collection, or a copy where an update in place would do. */
    bool (*is_only_reference)(struct bb_context, const struct bb_object *);
    /* Takes an object whose last reference went. BB_FREE_AT_ONCE frees it there and then, with
     * all that only it kept alive. */
    void (*at_zero)(struct bb_context, struct bb_object *);
};

#define BB_FREE_AT_ONCE NULL

/* For a count word that only one thread touches, and for one that threads share. */
static const struct bb_count_steps bb_plain_count_steps = {
    .increment = bb_increment,
    .decrement = bb_decrement,
    .is_only_reference = bb_count_is_one,
    .at_zero = BB_FREE_AT_ONCE,
};
static const struct bb_count_steps bb_atomic_count_steps = {
    .increment = bb_increment_atomically,
    .decrement = bb_decrement_atomically,
    .is_only_reference = bb_shared_count_is_one,
    .at_zero = BB_FREE_AT_ONCE,
};

/* For a count that is the whole count word. The new object's one reference is the local. */
BB_INLINE void bb_counted_allocate(struct bb_context context, struct bb_local *local) {
    local->object = bb_take_free_cell(context.thread);
    local->object->count = 1;
}

/* Stores the value, with no counting, and returns what the slot held. */
BB_INLINE struct bb_object *bb_swap_slot(struct bb_context context, struct bb_write write) {
    if (context.paths->exchanges_slots) {
        return (struct bb_object *)bb_exchange(context, write.slot, (uintptr_t)write.value);
    }
    struct bb_object *old = bb_load(context, write.slot);
    bb_store(context, write);
    return old;
}

/* Declares one of the steps as a local named STEP_step. GCC treats a call through a static
 * constant as a direct call from the start. Any other it inlines only after it has weighed the
 * branches, and a kernel's layout then differs from that of the same code written out. Clang
 * neither needs nor accepts such an initialiser. */
#if defined(__clang__)
#define BB_USE_STEP(steps, step) __typeof__((steps).step) step##_step = (steps).step
#else
#define BB_USE_STEP(steps, step) static __typeof__((steps).step) step##_step = (steps).step
#endif

/* Makes the hooks of struct bb_fast_paths from `steps`: NAME_store, NAME_move, NAME_copy,
 * NAME_acquire, NAME_duplicate, NAME_revive, NAME_release and NAME_is_unique. A barrier with
 * exchanges_slots can add NAME_compare_and_set and NAME_exchange. A store of its own can call
 * NAME_drop_old with what the slot held, and a collector half NAME_free_dead(thread, object).
 *
 * A macro, because each barrier needs functions of its own: GCC inlines a call through one constant
 * pointer (the hook), but not through a second one (the step) that it reaches by way of the first.
 *
 * An object that outlives a decrement may now be held only by a cycle, so with trial deletion it
 * becomes a candidate. A store increments first, so storing the value that a slot already holds
 * cannot free it. */
#define BB_DEFINE_COUNTED_HOOKS(name, steps)                                                      \
    BB_INLINE bool name##_drop(struct bb_context context, struct bb_object *object) {             \
        BB_USE_STEP(steps, is_only_reference);                                                    \
        BB_USE_STEP(steps, decrement);                                                            \
        if (bb_may_need_buffering(context, object) && !is_only_reference_step(context, object)) { \
            bb_buffer_candidate(context.thread, object);                                          \
        }                                                                                         \
        return decrement_step(context, object);                                                   \
    }                                                                                             \
    BB_INLINE bool name##_drop_child(struct bb_context context, struct bb_local child) {          \
        return name##_drop(context, child.object);                                                \
    }                                                                                             \
    BB_DEFINE_FREEING(name##_free_dead, name##_drop_child)                                        \
    BB_INLINE void name##_at_zero(struct bb_context context, struct bb_object *object) {          \
        BB_USE_STEP(steps, at_zero);                                                              \
        if ((steps).at_zero == BB_FREE_AT_ONCE) {                                                 \
            name##_free_dead(context.thread, object);                                             \
        } else {                                                                                  \
            at_zero_step(context, object);                                                        \
        }                                                                                         \
    }                                                                                             \
    BB_INLINE void name##_release(struct bb_context context, struct bb_local dropped) {           \
        if (name##_drop(context, dropped.object)) {                                               \
            name##_at_zero(context, dropped.object);                                              \
        }                                                                                         \
    }                                                                                             \
    BB_INLINE void name##_drop_old(struct bb_context context, struct bb_object *old) {            \
        if (bb_is_null(context, old)) {                                                           \
            bb_count_exit(context, "old-null");                                                   \
        } else if (name##_drop(context, old)) {                                                   \
            bb_count_exit(context, "old-zero");                                                   \
            name##_at_zero(context, old);                                                         \
        } else {                                                                                  \
            bb_count_exit(context, "old-decremented");                                            \
        }                                                                                         \
    }                                                                                             \
    BB_INLINE void name##_move(struct bb_context context, struct bb_write write) {                \
        name##_drop_old(context, bb_swap_slot(context, write));                                   \
    }                                                                                             \
    BB_INLINE void name##_store(struct bb_context context, struct bb_write write) {               \
        BB_USE_STEP(steps, increment);                                                            \
        if (!bb_is_null(context, write.value)) {                                                  \
            increment_step(context, write.value);                                                 \
        }                                                                                         \
        name##_move(context, write);                                                              \
    }                                                                                             \
    BB_INLINE bool name##_compare_and_set(struct bb_context context, struct bb_write write,       \
                                          struct bb_object *expected) {                           \
        BB_USE_STEP(steps, increment);                                                            \
        if (!bb_is_null(context, write.value)) {                                                  \
            increment_step(context, write.value);                                                 \
        }                                                                                         \
        bool stored = bb_compare_and_set(context, write, expected);                               \
        name##_drop_old(context, stored ? expected : write.value);                                \
        return stored;                                                                            \
    }                                                                                             \
    BB_INLINE void name##_exchange(struct bb_context context, struct bb_write write,              \
                                   struct bb_local *old) {                                        \
        BB_USE_STEP(steps, increment);                                                            \
        if (!bb_is_null(context, write.value)) {                                                  \
            increment_step(context, write.value);                                                 \
        }                                                                                         \
        bb_exchange_slot(context, write, old);                                                    \
    }                                                                                             \
    BB_INLINE void name##_copy(struct bb_context context, struct bb_copy range) {                 \
        bb_copy_by_stores(context, range, name##_store);                                          \
    }                                                                                             \
    BB_INLINE void name##_revive(struct bb_context context, struct bb_local *local,               \
                                 struct bb_object *object) {                                      \
        BB_USE_STEP(steps, increment);                                                            \
        increment_step(context, object);                                                          \
        local->object = object;                                                                   \
    }                                                                                             \
    BB_INLINE void name##_acquire(struct bb_context context, struct bb_local *local,              \
                                  struct bb_slot *slot) {                                         \
        struct bb_object *object = bb_load(context, slot);                                        \
        if (!bb_is_null(context, object)) {                                                       \
            name##_revive(context, local, object);                                                \
        }                                                                                         \
    }                                                                                             \
    BB_INLINE void name##_duplicate(struct bb_context context, struct bb_local *local,            \
                                    struct bb_local *from) {                                      \
        name##_revive(context, local, from->object);                                              \
    }                                                                                             \
    BB_INLINE bool name##_is_unique(struct bb_context context, const struct bb_local *local) {    \
        BB_USE_STEP(steps, is_only_reference);                                                    \
        return is_only_reference_step(context, local->object);                                    \
    }

/* For a struct bb_fast_paths whose stores are its own. */
#define BB_COUNTED_LOCAL_HOOKS(name)                                                   \
    .acquire = name##_acquire, .duplicate = name##_duplicate, .revive = name##_revive, \
    .release = name##_release, .is_unique = name##_is_unique

/* For a struct bb_fast_paths, which must also name `allocate`. Every reference is counted. */
#define BB_COUNTED_HOOKS(name)                                                   \
    .store = name##_store, .copy = name##_copy, .copy_overlapping = name##_copy, \
    BB_COUNTED_LOCAL_HOOKS(name)

/* The same, and a store that is a local's last use hands the local's count to the slot. Every load
 * is still counted. */
#define BB_COUNTED_HOOKS_WITH_MOVES(name) \
    BB_COUNTED_HOOKS(name), .move = name##_move, .counts_borrows = true

#endif
