/* Updates of a 64-bit count, in C or in assembly as the mode says. Each reference takes 8 bytes of
 * memory, so such a count cannot overflow.
 *
 * Ordering of the atomic ones, as in Rust's Arc: an increment is relaxed, because its caller holds
 * a reference. A decrement releases, and the last one acquires, so every use comes before the free.
 */
#ifndef BB_BARRIERS_RC_COUNT_WORD_H
#define BB_BARRIERS_RC_COUNT_WORD_H

#include <barrierbench/counting.h>
#include <barrierbench/steps.h>

#include BB_ARCH_FILE(barriers/rc)

/* For barriers that free at zero by themselves: it only collects cycles. */
extern const struct bb_collector bb_immediate_collector;

/* Exact counts of slots and locals, in the count word. */
extern const struct bb_counting bb_immediate_counting;

#define BB_EXACT_COUNTS "each count equals the references to its object, and zero frees it"

BB_INLINE bool bb_is_null(struct bb_context context, const struct bb_object *object) {
    bool is_known = __builtin_constant_p(!object);
    return context.mode.assembly && !is_known ? bb_asm_is_null(object) : BB_UNLIKELY(!object);
}

BB_INLINE bool bb_is_owner(struct bb_context context, const struct bb_object *object) {
    uint16_t self = (uint16_t)context.thread->index;
    return context.mode.assembly
               ? bb_asm_is_owner(object, self)
               : BB_LIKELY(__atomic_load_n(&object->owner, __ATOMIC_RELAXED) == self);
}

BB_INLINE uint64_t bb_peek_count(const struct bb_object *object) {
    return __atomic_load_n(&object->count, __ATOMIC_ACQUIRE);
}

BB_INLINE void bb_increment(struct bb_context context, struct bb_object *object) {
    bb_count_event(context, BB_COUNT_UPDATES, 1);
    if (context.mode.assembly) {
        bb_asm_increment(&object->count);
    } else {
        object->count++;
    }
}

/* Decrements return true when the count reached zero. */
BB_INLINE bool bb_decrement(struct bb_context context, struct bb_object *object) {
    bb_count_event(context, BB_COUNT_UPDATES, 1);
    return context.mode.assembly ? bb_asm_decrement(&object->count)
                                 : BB_UNLIKELY(--object->count == 0);
}

BB_INLINE void bb_add_atomically(struct bb_context context, struct bb_object *object,
                                 uint64_t amount) {
    bb_count_event(context, BB_COUNT_UPDATES, 1);
    bb_count_event(context, BB_ATOMICS, 1);
    if (context.mode.assembly) {
        bb_asm_add_atomically(&object->count, amount, context.mode.lse);
    } else {
        __atomic_fetch_add(&object->count, amount, __ATOMIC_RELAXED);
    }
}

BB_INLINE bool bb_subtract_atomically(struct bb_context context, struct bb_object *object,
                                      uint64_t amount) {
    bb_count_event(context, BB_COUNT_UPDATES, 1);
    bb_count_event(context, BB_ATOMICS, 1);
    if (context.mode.assembly
            ? !bb_asm_subtract_atomically(&object->count, amount, context.mode.lse)
            : BB_LIKELY(__atomic_sub_fetch(&object->count, amount, __ATOMIC_RELEASE) != 0)) {
        return false;
    }
    (void)bb_peek_count(object);
    return true;
}

BB_INLINE void bb_increment_atomically(struct bb_context context, struct bb_object *object) {
    bb_add_atomically(context, object, 1);
}

BB_INLINE bool bb_decrement_atomically(struct bb_context context, struct bb_object *object) {
    return bb_subtract_atomically(context, object, 1);
}

BB_INLINE bool bb_count_is_one(struct bb_context context, const struct bb_object *object) {
    (void)context;
    return object->count == 1;
}

/* It acquires, so the caller may then write to the object as its only user. */
BB_INLINE bool bb_shared_count_is_one(struct bb_context context, const struct bb_object *object) {
    (void)context;
    return bb_peek_count(object) == 1;
}

/* On failure, leaves what the word held in `expected`. */
BB_INLINE bool bb_compare_and_swap(struct bb_context context, uint64_t *word, uint64_t *expected,
                                   uint64_t desired, bool releases) {
    bool swapped;
    if (context.mode.assembly) {
        swapped = bb_asm_compare_and_swap(word, expected, desired, releases, context.mode.lse);
    } else if (releases) {
        swapped = __atomic_compare_exchange_n(word, expected, desired, true, __ATOMIC_RELEASE,
                                              __ATOMIC_RELAXED);
    } else {
        swapped = __atomic_compare_exchange_n(word, expected, desired, true, __ATOMIC_RELAXED,
                                              __ATOMIC_RELAXED);
    }
    bb_count_event(context, BB_ATOMICS, 1);
    bb_count_event(context, BB_CAS_RETRIES, !swapped);
    return BB_LIKELY(swapped);
}

/* Gives each old value to exactly one thread, and hands over what was written to it. */
BB_INLINE uint64_t bb_exchange(struct bb_context context, struct bb_slot *slot, uint64_t bits) {
    bb_count_event(context, BB_ATOMICS, 1);
    return context.mode.assembly
               ? (uintptr_t)bb_asm_exchange(slot, (struct bb_object *)bits, context.mode.lse)
               : __atomic_exchange_n((uint64_t *)slot, bits, __ATOMIC_ACQ_REL);
}

/* Whether a decrement has to think of buffering the object. It does so before it decrements, since
 * afterwards another thread may free it. */
BB_INLINE bool bb_may_need_buffering(struct bb_context context, const struct bb_object *object) {
    if (!context.mode.trial) {
        return false;
    }
    return context.mode.assembly ? !bb_asm_is_candidate(object)
                                 : BB_UNLIKELY(!(__atomic_load_n(&object->flags, __ATOMIC_RELAXED) &
                                                 BB_OBJECT_CANDIDATE));
}

#endif
