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

/* `queue` is the thread's, and a collector half has attached it to a queue set. */
BB_INLINE void bb_enqueue(struct bb_context context, struct bb_queue *queue, void *entry) {
    if (!context.mode.assembly) {
        bb_queue_push(queue, entry);
    } else if (!bb_asm_queue_try_push(queue, entry)) {
        bb_queue_push_slow(queue, entry);
    }
}

/* Copies with no barrier. No slot is ever torn. */
BB_INLINE void bb_copy(struct bb_context context, struct bb_copy copy) {
    bb_copy_slots(copy.to, copy.from, copy.count, context.mode.narrow, context.constants.vector);
}

/* The bulk form of a barrier that has nothing better than its store, element by element. */
BB_INLINE void bb_copy_by_stores(struct bb_context context, struct bb_copy copy,
                                 void (*store)(struct bb_context, struct bb_write)) {
    bool narrow = context.mode.narrow;
    for (size_t index = 0; index < copy.count; index++) {
        struct bb_object *value = bb_load(context, bb_slot_after(copy.from, index, narrow));
        store(context, (struct bb_write){.object = copy.array,
                                         .slot = bb_slot_after(copy.to, index, narrow),
                                         .value = value,
                                         .element = true});
    }
}

#endif
