/* What the card barriers and their collector halves share. */
#ifndef BB_BARRIERS_CARD_CARD_TABLE_H
#define BB_BARRIERS_CARD_CARD_TABLE_H

#include "barriers/card/card_values.h"

#include <barrierbench/steps.h>

#include BB_ARCH_FILE(barriers/card)

/* Parallel: one table, on which a field's card is that of its object's header. */
extern const struct bb_collector bb_card_collector;

/* JEP 522: precise marks on two tables that are swapped. */
extern const struct bb_collector bb_swapping_card_collector;

/* G1 up to JDK 25: precise marks, with each newly dirty card queued for refinement. */
extern const struct bb_collector bb_refinement_collector;

/* Cards race between mutators, and with a concurrent collector. */
BB_INLINE uint8_t bb_card_load(const uint8_t *card) {
    return __atomic_load_n(card, __ATOMIC_RELAXED);
}

BB_INLINE void bb_card_store(uint8_t *card, uint8_t value) {
    __atomic_store_n(card, value, __ATOMIC_RELAXED);
}

BB_INLINE uint8_t *bb_card_for(uintptr_t base, const void *address) {
    return (uint8_t *)(base + bb_shift_to_card((uintptr_t)address));
}

/* C2 compiles no card mark, nor any filter before one, into the store of a literal null. */
BB_INLINE bool bb_needs_no_card(struct bb_context context, struct bb_write write) {
    if (write.is_literal_null) {
        bb_count_exit(context, "literal-null");
    }
    return write.is_literal_null;
}

struct bb_card_range {
    uint8_t *first;
    uint8_t *last;
};

BB_INLINE struct bb_card_range bb_cards_of_copy(struct bb_context context, uintptr_t base,
                                                struct bb_copy copy) {
    struct bb_slot *last = bb_slot_after(copy.to, copy.count - 1, context.mode.narrow);
    return (struct bb_card_range){bb_card_for(base, copy.to), bb_card_for(base, last)};
}

BB_INLINE bool bb_card_table_create(struct bb_side_table *table, const struct bb_runtime *runtime) {
    struct bb_table_shape shape = {(uint8_t)runtime->settings.card_shift, 8, BB_CARD_CLEAN};
    return bb_side_table_create(table, &runtime->heap, shape);
}

#endif
