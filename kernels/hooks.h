/* Atomics, weak loads and copies that may overlap: through the barrier's hook if it has one, and
 * else through a default that needs only what every barrier has.
 *
 * The defaults for atomics and overlaps are slower than the plain operation even with no barrier.
 * So the settings choose them, and the baseline gets its barrier's settings. Every kernel tests the
 * setting, even one that has no choice, so that both sides of a case pay for the test. */
#ifndef BB_KERNELS_HOOKS_H
#define BB_KERNELS_HOOKS_H

#include "kernels/locals.h"

/* Lets go of a loaded reference at once, and returns what it was. */
BB_INLINE struct bb_object *bb_drop_result(struct bb_context context, struct bb_local *local) {
    struct bb_object *object = local->object;
    bb_note_decision(context, (uintptr_t)object);
    bb_release(context, local);
    return object;
}

BB_INLINE struct bb_object *bb_weak_load_access(struct bb_context context, struct bb_slot *slot) {
    struct bb_local local = {0};
    if (context.paths->acquire_weak) {
        context.paths->acquire_weak(bb_for_hook(context), &local, slot);
    } else {
        bb_acquire_slot(context, &local, slot);
        bb_keep_alive(context, local.object);
    }
    return bb_drop_result(context, &local);
}

/* What a slot refers to, with no change to any count. */
BB_INLINE struct bb_object *bb_peek_slot(struct bb_context context, struct bb_slot *slot) {
    if (context.paths->release) {
        return bb_heap_load(&context.thread->runtime->heap, slot);
    }
    struct bb_local local = {0};
    bb_acquire_slot(context, &local, slot);
    return local.object;
}

/* A barrier's `store` cannot be made conditional, so a lock makes it one step with the comparison.
 * Taking the lock is one atomic instruction, as the real operation is. It is atomic only against
 * others of its kind. An exchange gives `old`, and a compare-and-set leaves that null. */
BB_INLINE bool bb_store_under_lock(struct bb_context context, struct bb_write write, bool exchanges,
                                   const struct bb_object *expected, struct bb_local *old) {
    bool *lock = &context.thread->runtime
                      ->slot_locks[(uintptr_t)write.slot / sizeof(uint32_t) % BB_SLOT_LOCKS];
    bb_count_exit(context, "default-lock");
    bb_count_event(context, BB_ATOMICS, 1);
    while (BB_UNLIKELY(__atomic_exchange_n(lock, true, __ATOMIC_ACQUIRE))) {
        bb_cpu_relax();
    }
    if (exchanges) {
        bb_acquire_slot(context, old, write.slot);
    }
    bool stores = exchanges || bb_peek_slot(context, write.slot) == expected;
    if (stores) {
        context.paths->store(bb_for_hook(context), write);
    }
    __atomic_store_n(lock, false, __ATOMIC_RELEASE);
    return stores;
}

/* Returns what an exchange found, or whether a compare-and-set stored. */
BB_INLINE uintptr_t bb_atomic_access(struct bb_context context, struct bb_write write,
                                     bool exchanges, struct bb_object *expected) {
    struct bb_local origin = {write.value, 0};
    bool needs_weight = context.paths->packs_tags && write.value;
    if (needs_weight) {
        context.paths->revive(bb_for_hook(context), &origin, write.value);
    }
    write.origin = &origin;
    struct bb_local old = {0};
    bool stored = true;
    if (context.thread->runtime->settings.locks_atomics) {
        stored = bb_store_under_lock(context, write, exchanges, expected, &old);
    } else if (!context.paths->compare_and_set || !context.paths->exchange) {
        __builtin_trap();
    } else if (exchanges) {
        context.paths->exchange(bb_for_hook(context), write, &old);
    } else {
        stored = context.paths->compare_and_set(bb_for_hook(context), write, expected);
    }
    if (needs_weight) {
        bb_release(context, &origin);
    }
    if (exchanges) {
        return (uintptr_t)bb_drop_result(context, &old);
    }
    if (!stored) {
        bb_count_exit(context, "comparison-failed");
    }
    bb_note_decision(context, stored);
    return stored;
}

/* The default for an overlap cuts the copy into pieces no longer than the distance that it moves.
 * No piece overlaps its own source, and their order is such that none overwrites a later one's. */
BB_INLINE void bb_copy_access(struct bb_context context, struct bb_copy copy) {
    bool narrow = context.mode.narrow;
    uintptr_t to = (uintptr_t)copy.to;
    uintptr_t from = (uintptr_t)copy.from;
    size_t distance = (bb_max(to, from) - bb_min(to, from)) / bb_slot_bytes(narrow);
    if (distance < copy.count) {
        if (!context.thread->runtime->settings.splits_overlaps) {
            if (!context.paths->copy_overlapping) {
                __builtin_trap();
            }
            context.paths->copy_overlapping(bb_for_hook(context), copy);
            return;
        }
        bb_count_exit(context, "default-split");
    }
    for (size_t left = distance ? copy.count : 0; left > 0;) {
        size_t count = bb_min(left, distance);
        size_t first = to > from ? left - count : copy.count - left;
        context.paths->copy(bb_for_hook(context),
                            (struct bb_copy){copy.array, bb_slot_after(copy.to, first, narrow),
                                             bb_slot_after(copy.from, first, narrow), count});
        left -= count;
    }
}

#endif
