/* The steps from which fast paths are made. Each is C or assembly, as the kernel's mode says. */
#ifndef BB_STEPS_H
#define BB_STEPS_H

#include <barrierbench/arch.h>
#include <barrierbench/barrier.h>
#include <barrierbench/bulk.h>

/* Names the way that the fast path left. No timed kernel contains these calls. */
BB_INLINE void bb_count_exit(struct bb_context context, const char *name) {
    if (context.mode.counting) {
        bb_tally_exit(&context.thread->tally, name);
    }
}

BB_INLINE void bb_count_event(struct bb_context context, enum bb_event event, uint64_t count) {
    if (context.mode.counting) {
        bb_tally_event(&context.thread->tally, event, count);
    }
}

/* The barrier's declared side table of this index, which must be a constant. */
BB_INLINE struct bb_side_table bb_table(struct bb_context context, size_t index) {
    return (struct bb_side_table){context.constants.table_bases[index],
                                  context.paths->tables[index]};
}

/* The next three read or write a slot with no barrier. */

BB_INLINE struct bb_object *bb_load(struct bb_context context, struct bb_slot *slot) {
    bool narrow = context.mode.narrow;
    return context.mode.assembly ? bb_asm_load(slot, narrow)
                                 : bb_decode(bb_slot_load_bits(slot, narrow), narrow);
}

BB_INLINE void bb_store_bits(struct bb_context context, struct bb_slot *slot, uint64_t bits) {
    if (context.mode.assembly) {
        bb_asm_store_bits(slot, bits, context.mode.narrow);
    } else {
        bb_slot_store_bits(slot, bits, context.mode.narrow);
    }
}

BB_INLINE void bb_store(struct bb_context context, struct bb_write write) {
    bb_store_bits(context, write.slot, bb_encode(write.value, context.mode.narrow));
}

/* The next four are the atomics with no barrier. They are sequentially consistent, as Java's are.
 */

/* Leaves what the slot held in `expected`. */
BB_INLINE bool bb_compare_and_set_bits(struct bb_context context, struct bb_slot *slot,
                                       uint64_t *expected, uint64_t bits) {
    bb_count_event(context, BB_ATOMICS, 1);
    if (context.mode.assembly) {
        return bb_asm_compare_and_set_bits(slot, expected, bits, context.mode.narrow,
                                           context.mode.lse);
    }
    if (!context.mode.narrow) {
        return __atomic_compare_exchange_n((uint64_t *)slot, expected, bits, false,
                                           __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
    }
    uint32_t seen = (uint32_t)*expected;
    bool stored = __atomic_compare_exchange_n((uint32_t *)slot, &seen, (uint32_t)bits, false,
                                              __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
    *expected = seen;
    return stored;
}

BB_INLINE uint64_t bb_exchange_bits(struct bb_context context, struct bb_slot *slot,
                                    uint64_t bits) {
    bb_count_event(context, BB_ATOMICS, 1);
    if (context.mode.assembly) {
        return bb_asm_exchange_bits(slot, bits, context.mode.narrow, context.mode.lse);
    }
    return context.mode.narrow
               ? __atomic_exchange_n((uint32_t *)slot, (uint32_t)bits, __ATOMIC_SEQ_CST)
               : __atomic_exchange_n((uint64_t *)slot, bits, __ATOMIC_SEQ_CST);
}

BB_INLINE bool bb_compare_and_set(struct bb_context context, struct bb_write write,
                                  struct bb_object *expected) {
    uint64_t seen = bb_encode(expected, context.mode.narrow);
    return bb_compare_and_set_bits(context, write.slot, &seen,
                                   bb_encode(write.value, context.mode.narrow));
}

BB_INLINE void bb_exchange_slot(struct bb_context context, struct bb_write write,
                                struct bb_local *old) {
    bool narrow = context.mode.narrow;
    old->object =
        bb_decode(bb_exchange_bits(context, write.slot, bb_encode(write.value, narrow)), narrow);
}

/* Makes NAME_store, NAME_compare_and_set and NAME_exchange for a barrier that is one step after the
 * write, `void after(struct bb_context, struct bb_write)`. With `even_on_failure`, the step also
 * follows a compare-and-set that stored nothing. A macro, since each hook must be a function. */
#define BB_DEFINE_POST_BARRIER(name, after, even_on_failure)                                \
    BB_INLINE void name##_store(struct bb_context context, struct bb_write write) {         \
        bb_store(context, write);                                                           \
        after(context, write);                                                              \
    }                                                                                       \
    BB_INLINE bool name##_compare_and_set(struct bb_context context, struct bb_write write, \
                                          struct bb_object *expected) {                     \
        bool stored = bb_compare_and_set(context, write, expected);                         \
        if (stored || (even_on_failure)) {                                                  \
            after(context, write);                                                          \
        }                                                                                   \
        return stored;                                                                      \
    }                                                                                       \
    BB_INLINE void name##_exchange(struct bb_context context, struct bb_write write,        \
                                   struct bb_local *old) {                                  \
        bb_exchange_slot(context, write, old);                                              \
        after(context, write);                                                              \
    }

/* For a struct bb_fast_paths: those three, and a copy whose ranges may overlap. */
#define BB_WRITE_HOOKS(name, any_copy)                                                    \
    .store = name##_store, .copy = (any_copy), .compare_and_set = name##_compare_and_set, \
    .exchange = name##_exchange, .copy_overlapping = (any_copy)

/* `queue` is the thread's, and a collector half has attached it to a queue set. */
BB_INLINE void bb_enqueue(struct bb_context context, struct bb_queue *queue, void *entry) {
    if (!context.mode.assembly) {
        bb_queue_push(queue, entry);
    } else if (!bb_asm_queue_try_push(queue, entry)) {
        bb_queue_push_slow(queue, entry);
    }
}

/* Copies with no barrier. The ranges may overlap, and no slot is ever torn. */
BB_INLINE void bb_copy(struct bb_context context, struct bb_copy copy) {
    bb_copy_slots(copy.to, copy.from, copy.count, context.mode.narrow, context.constants.vector);
}

/* The bulk form of a barrier that has nothing better than its store, element by element.
 * The ranges may overlap. */
BB_INLINE void bb_copy_by_stores(struct bb_context context, struct bb_copy copy,
                                 void (*store)(struct bb_context, struct bb_write)) {
    bool narrow = context.mode.narrow;
    bool descends = bb_must_copy_downward(copy.to, copy.from, copy.count, narrow);
    size_t step = descends ? SIZE_MAX : 1;
    size_t end = descends ? SIZE_MAX : copy.count;
    for (size_t index = descends ? copy.count - 1 : 0; index != end; index += step) {
        struct bb_object *value = bb_load(context, bb_slot_after(copy.from, index, narrow));
        store(context, (struct bb_write){.object = copy.array,
                                         .slot = bb_slot_after(copy.to, index, narrow),
                                         .value = value,
                                         .element = true});
    }
}

#endif
