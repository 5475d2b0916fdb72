/* Card marks, and the steps of G1's two post barriers. */
#ifndef BB_BARRIERS_CARD_AARCH64_H
#define BB_BARRIERS_CARD_AARCH64_H

#include "barriers/card/card_values.h"
#include <barrierbench/arch.h>

_Static_assert(BB_CARD_DIRTY == 0, "the zero register marks a card");
_Static_assert((BB_CARD_CLEAN & 1) && !(BB_CARD_TO_YOUNG & 1), "bit 0 is set only in a clean card");

BB_INLINE void bb_asm_card_mark(uintptr_t base, uintptr_t address) {
    uintptr_t index;
    __asm__ volatile(BB_ASM_CARD_SHIFT("%[index]", "%[address]") "strb wzr, [%[base], %[index]]"
                     : [index] "=&r"(index)
                     : [base] "r"(base), [address] "r"(address)
                     : "memory");
}

BB_INLINE void bb_asm_card_dirty_four(uint32_t *cards) {
    __asm__ volatile("str wzr, %[cards]" : [cards] "=m"(*cards) : : "memory");
}

BB_INLINE void bb_asm_card_dirty(uint8_t *card) {
    __asm__ volatile("strb wzr, %[card]" : [card] "=m"(*card) : : "memory");
}

/* The store is in line, and a dirty card jumps over it. */
BB_INLINE void bb_asm_card_mark_conditionally(uintptr_t base, uintptr_t address) {
    uint8_t *card = (uint8_t *)(base + bb_shift_to_card(address));
    uint32_t value;
    __asm__ volatile("ldrb %w[value], %[card]\n\t"
                     "cbz %w[value], 1f\n\t"
                     "strb wzr, %[card]\n"
                     "1:"
                     : [value] "=&r"(value), [card] "+m"(*card)
                     :
                     : "memory");
}

/* True when the store stays in its region or stores null. */
BB_INLINE bool bb_asm_g1_is_filtered(struct bb_slot *slot, struct bb_object *value) {
    uintptr_t difference;
    __asm__ volatile goto(
        "eor %[difference], %[slot], %[value]\n\t" BB_ASM_REGION_SHIFT(
            "%[difference]", "%[difference]") "cbz %[difference], %l[filtered]\n\t"
                                              "cbz %[value], %l[filtered]"
        : [difference] "=&r"(difference)
        : [slot] "r"(slot), [value] "r"(value)
        :
        : filtered);
    return false;
filtered:
    return true;
}

BB_INLINE uint8_t *bb_asm_card_address(uintptr_t base, uintptr_t address) {
    uint8_t *card;
    __asm__(BB_ASM_CARD_SHIFT("%[card]", "%[address]") "add %[card], %[card], %[base]"
            : [card] "=&r"(card)
            : [base] "r"(base), [address] "r"(address));
    return card;
}

BB_INLINE bool bb_asm_card_is_young(const uint8_t *card) {
    uint32_t value;
    __asm__ volatile goto("ldrb %w[value], %[card]\n\t"
                          "cmp %w[value], %[young]\n\t"
                          "b.ne %l[old]"
                          : [value] "=&r"(value)
                          : [card] "m"(*card), [young] "i"(BB_CARD_YOUNG)
                          : "cc"
                          : old);
    return true;
old:
    BB_COLD_LABEL
    return false;
}

BB_INLINE bool bb_asm_fence_then_card_is_dirty(const uint8_t *card) {
    uint32_t value;
    __asm__ volatile goto("dmb ish\n\t"
                          "ldrb %w[value], %[card]\n\t"
                          "cbz %w[value], %l[is_dirty]"
                          : [value] "=&r"(value)
                          : [card] "m"(*card)
                          : "memory"
                          : is_dirty);
    return false;
is_dirty:
    return true;
}

/* JEP 522: the table's base comes from the thread. */
BB_INLINE uint8_t *bb_asm_card_in_table(const uintptr_t *base, uintptr_t address) {
    uintptr_t index;
    uint8_t *table;
    __asm__ volatile("ldr %[table], %[base]\n\t" BB_ASM_CARD_SHIFT("%[index]", "%[address]")
                     : [index] "=r"(index), [table] "=&r"(table)
                     : [base] "m"(*base), [address] "r"(address));
    return &table[index];
}

/* The slot's card, or `stand_in` if the store stays in its region or stores null. */
BB_INLINE uint8_t *bb_asm_g1_card_or(const uintptr_t *base, struct bb_slot *slot,
                                     struct bb_object *value, const uint8_t *stand_in) {
    uint8_t *card = bb_asm_card_in_table(base, (uintptr_t)slot);
    uintptr_t difference;
    __asm__("eor %[difference], %[slot], %[value]\n\t" BB_ASM_REGION_SHIFT(
                "%[difference]", "%[difference]") "cmp %[difference], #0\n\t"
                                                  "ccmp %[value], #0, #4, ne\n\t"
                                                  "csel %[card], %[stand_in], %[card], eq"
            : [card] "+r"(card), [difference] "=&r"(difference)
            : [slot] "r"(slot), [value] "r"(value), [stand_in] "r"(stand_in)
            : "cc");
    return card;
}

/* As HotSpot lays it out: the store is in line, and a card that is not clean jumps over it. */
BB_INLINE void bb_asm_mark_if_clean(uint8_t *card) {
    uint32_t value;
    __asm__ volatile("ldrb %w[value], %[card]\n\t"
                     "tbz %w[value], #0, 1f\n\t"
                     "strb wzr, %[card]\n"
                     "1:"
                     : [value] "=&r"(value), [card] "+m"(*card)
                     :
                     : "memory");
}

/* For our variants. Here HotSpot's sequence is already the shortest. */
BB_INLINE void bb_asm_load_and_mark_if_clean(uint8_t *card) {
    bb_asm_mark_if_clean(card);
}

BB_INLINE bool bb_asm_is_at_or_above(const void *address, const uintptr_t *limit) {
    uintptr_t loaded;
    __asm__ volatile goto("ldr %[loaded], %[limit]\n\t"
                          "cmp %[address], %[loaded]\n\t"
                          "b.hs %l[above]"
                          : [loaded] "=&r"(loaded)
                          : [address] "r"(address), [limit] "m"(*limit)
                          : "cc"
                          : above);
    return false;
above:
    return true;
}

#endif
