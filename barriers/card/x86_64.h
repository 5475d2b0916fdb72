/* Card marks, and the steps of G1's two post barriers. */
#ifndef BB_BARRIERS_CARD_X86_64_H
#define BB_BARRIERS_CARD_X86_64_H

#include "barriers/card/card_values.h"
#include <barrierbench/arch.h>

BB_INLINE void bb_asm_card_mark(uintptr_t base, uintptr_t address) {
    __asm__ volatile(BB_ASM_CARD_SHIFT("%[address]") "movb %[dirty], (%[base], %[address])"
                     : [address] "+&r"(address)
                     : [base] "r"(base), [dirty] "i"(BB_CARD_DIRTY)
                     : "cc", "memory");
}

BB_INLINE void bb_asm_card_dirty_four(uint32_t *cards) {
    __asm__ volatile("movl $0, %[cards]" : [cards] "=m"(*cards) : : "memory");
}

BB_INLINE void bb_asm_card_dirty(uint8_t *card) {
    __asm__ volatile("movb %[dirty], %[card]"
                     : [card] "=m"(*card)
                     : [dirty] "i"(BB_CARD_DIRTY)
                     : "memory");
}

/* As C2 lays it out: the store is in line, and a dirty card jumps over it. */
BB_INLINE void bb_asm_card_mark_conditionally(uintptr_t base, uintptr_t address) {
    uint8_t *card = (uint8_t *)(base + bb_shift_to_card(address));
    __asm__ volatile("cmpb %[dirty], (%[card])\n\t"
                     "je 1f\n\t"
                     "movb %[dirty], (%[card])\n"
                     "1:"
                     : "+m"(*card)
                     : [card] "r"(card), [dirty] "i"(BB_CARD_DIRTY)
                     : "cc", "memory");
}

/* True when the store stays in its region or stores null. */
BB_INLINE bool bb_asm_g1_is_filtered(struct bb_slot *slot, struct bb_object *value) {
    uintptr_t difference;
    __asm__ volatile goto("mov %[slot], %[difference]\n\t"
                          "xor %[value], %[difference]\n\t" BB_ASM_REGION_SHIFT(
                              "%[difference]") "jz %l[filtered]\n\t"
                                               "test %[value], %[value]\n\t"
                                               "jz %l[filtered]"
                          : [difference] "=&r"(difference)
                          : [slot] "r"(slot), [value] "r"(value)
                          : "cc"
                          : filtered);
    return false;
filtered:
    return true;
}

BB_INLINE uint8_t *bb_asm_card_address(uintptr_t base, uintptr_t address) {
    __asm__(BB_ASM_CARD_SHIFT("%[address]") "add %[base], %[address]"
            : [address] "+&r"(address)
            : [base] "r"(base)
            : "cc");
    return (uint8_t *)address;
}

BB_INLINE bool bb_asm_card_is_young(const uint8_t *card) {
    __asm__ goto("cmpb %[young], %[card]\n\t"
                 "jne %l[old]"
                 :
                 : [card] "m"(*card), [young] "i"(BB_CARD_YOUNG)
                 : "cc"
                 : old);
    return true;
old:
    BB_COLD_LABEL
    return false;
}

/* The StoreLoad fence is a locked add of zero, one cache line below the stack pointer so that it
 * waits for no recent push. Adding zero leaves the red zone as it was. */
BB_INLINE bool bb_asm_fence_then_card_is_dirty(const uint8_t *card) {
    __asm__ goto("lock addl $0, -64(%%rsp)\n\t"
                 "cmpb %[dirty], %[card]\n\t"
                 "je %l[is_dirty]"
                 :
                 : [card] "m"(*card), [dirty] "i"(BB_CARD_DIRTY)
                 : "cc", "memory"
                 : is_dirty);
    return false;
is_dirty:
    return true;
}

/* JEP 522: the table's base comes from the thread. */
BB_INLINE uint8_t *bb_asm_card_in_table(const uintptr_t *base, uintptr_t address) {
    __asm__ volatile(BB_ASM_CARD_SHIFT("%[address]") "add %[base], %[address]"
                     : [address] "+&r"(address)
                     : [base] "m"(*base)
                     : "cc");
    return (uint8_t *)address;
}

/* The slot's card, or `stand_in` if the store stays in its region or stores null. */
BB_INLINE uint8_t *bb_asm_g1_card_or(const uintptr_t *base, struct bb_slot *slot,
                                     struct bb_object *value, const uint8_t *stand_in) {
    uintptr_t difference = (uintptr_t)value;
    __asm__ volatile("xor %[slot], %[difference]"
                     : [difference] "+r"(difference)
                     : [slot] "r"(slot)
                     : "cc");
    uint8_t *card = bb_asm_card_in_table(base, (uintptr_t)slot);
    __asm__(BB_ASM_REGION_SHIFT("%[difference]") "cmovz %[stand_in], %[card]\n\t"
                                                 "test %[value], %[value]\n\t"
                                                 "cmovz %[stand_in], %[card]"
            : [card] "+&r"(card), [difference] "+&r"(difference)
            : [value] "r"(value), [stand_in] "r"(stand_in)
            : "cc");
    return card;
}

/* As HotSpot lays it out: the store is in line, and a card that is not clean jumps over it. */
BB_INLINE void bb_asm_mark_if_clean(uint8_t *card) {
    __asm__ volatile("cmpb %[clean], (%[card])\n\t"
                     "jne 1f\n\t"
                     "movb %[dirty], (%[card])\n"
                     "1:"
                     : "+m"(*card)
                     : [card] "r"(card), [clean] "i"(BB_CARD_CLEAN), [dirty] "i"(BB_CARD_DIRTY)
                     : "cc", "memory");
}

/* The same mark for our variants. The compiler folds the card's address into the load, and the
 * branch fuses with a compare of a register. */
BB_INLINE void bb_asm_load_and_mark_if_clean(uint8_t *card) {
    uint32_t value;
    __asm__ volatile("movzbl %[card], %[value]\n\t"
                     "cmp %[clean], %[value]\n\t"
                     "jne 1f\n\t"
                     "movb %[dirty], %[card]\n"
                     "1:"
                     : [card] "+m"(*card), [value] "=&r"(value)
                     : [clean] "i"(BB_CARD_CLEAN), [dirty] "i"(BB_CARD_DIRTY)
                     : "cc", "memory");
}

BB_INLINE bool bb_asm_is_at_or_above(const void *address, const uintptr_t *limit) {
    __asm__ goto("cmp %[limit], %[address]\n\t"
                 "jae %l[above]"
                 :
                 : [address] "r"(address), [limit] "m"(*limit)
                 : "cc"
                 : above);
    return false;
above:
    return true;
}

#endif
