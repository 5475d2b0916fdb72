/* What the logging barriers and their collector halves share. */
#ifndef BB_BARRIERS_LOGGING_LOG_H
#define BB_BARRIERS_LOGGING_LOG_H

#include <barrierbench/steps.h>

#include BB_ARCH_FILE(barriers/logging)

extern const struct bb_collector bb_slot_log_collector;   /* slots, with duplicates */
extern const struct bb_collector bb_object_log_collector; /* objects, once each */
extern const struct bb_collector bb_field_log_collector;  /* slots, once each */

/* One bit for every 8 heap bytes. Set means unlogged; young objects' bits are never set. */
enum {
    BB_LOG_GRANULE_SHIFT = 3
};

BB_INLINE struct bb_side_table bb_unlogged_bits(uintptr_t log_base) {
    return (struct bb_side_table){log_base, {BB_LOG_GRANULE_SHIFT, 1, 0}};
}

/* For a collector half: makes the bits, all clear, and gives the threads their base. */
BB_INLINE bool bb_unlogged_bits_create(struct bb_side_table *bits, struct bb_runtime *runtime) {
    bool created = bb_side_table_create(bits, &runtime->heap, bb_unlogged_bits(0).shape);
    runtime->constants.log_base = bits->biased_base;
    return created;
}

BB_INLINE bool bb_is_unlogged(struct bb_context context, const void *address) {
    uintptr_t base = context.constants.log_base;
    return context.mode.assembly
               ? bb_asm_is_unlogged(base, address)
               : BB_UNLIKELY(!bb_side_table_is(bb_unlogged_bits(base), address, 0));
}

/* Clears the bit by a sequentially consistent CAS. True for the one thread that did. */
bool bb_claim_unlogged(struct bb_thread *thread, const void *address);

/* Claims the bit and, if it won, logs the address. */
BB_SLOW_PATH void bb_log_once_slow(struct bb_thread *thread, void *address);

BB_INLINE void bb_log_once(struct bb_context context, void *address) {
    if (!bb_is_unlogged(context, address)) {
        bb_count_exit(context, "logged-or-young");
        return;
    }
    bb_count_exit(context, "first-write");
    bb_log_once_slow(context.thread, address);
}

/* The bytes at the two ends also hold bits of other slots, and of the header. */
BB_INLINE bool bb_has_unlogged(struct bb_side_table bits, struct bb_slot *first,
                               struct bb_slot *last, bool vector) {
    uint8_t *low = bb_side_table_byte(bits, first);
    uint8_t *high = bb_side_table_byte(bits, last);
    unsigned from_first =
        __atomic_load_n(low, __ATOMIC_RELAXED) & -(unsigned)bb_side_table_mask(bits, first);
    unsigned up_to_last =
        __atomic_load_n(high, __ATOMIC_RELAXED) & (2U * bb_side_table_mask(bits, last) - 1);
    if (low == high) {
        return from_first & up_to_last;
    }
    return from_first || up_to_last ||
           (low + 1 < high && bb_find_other_byte(low + 1, high, 0, vector) < high);
}

/* Gives each slot to `log`, unless all are logged already; then copies. */
BB_INLINE void bb_copy_after_each_unlogged(struct bb_context context, struct bb_copy copy,
                                           void (*log)(struct bb_context, struct bb_slot *)) {
    if (bb_has_unlogged(bb_unlogged_bits(context.constants.log_base), copy.to,
                        bb_slot_after(copy.to, copy.count - 1, false), context.constants.vector)) {
        for (size_t index = 0; index < copy.count; index++) {
            log(context, bb_slot_after(copy.to, index, false));
        }
    } else {
        bb_count_exit(context, "all-logged");
    }
    bb_copy(context, copy);
}

#endif
