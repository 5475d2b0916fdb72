/* What the loops and the runtime need to know of x86-64. */
#ifndef BB_ARCH_X86_64_H
#define BB_ARCH_X86_64_H

#include <barrierbench/object.h>
#include <barrierbench/queue.h>
#include <barrierbench/shift_sites.h>

#define BB_ARCH_NAME "x86_64"
#define BB_ARCH_HAS_LSE 0
/* The plain load and store are the compiler's in the assembly kernels too. */
#define BB_ARCH_BASELINES_ARE_EQUAL 1
#define BB_TARGET_LSE

BB_INLINE bool bb_cpu_has_lse(void) {
    return false;
}

BB_INLINE void bb_cpu_relax(void) {
    __asm__ volatile("pause");
}

/* `cursor`, or `begin` if it has reached `end`, without a branch. */
BB_INLINE char *bb_cpu_wrap(char *cursor, const char *end, const char *begin) {
    __asm__("cmp %[end], %[cursor]\n\t"
            "cmove %[begin], %[cursor]"
            : [cursor] "+r"(cursor)
            : [end] "r"(end), [begin] "r"(begin)
            : "cc");
    return cursor;
}

/* Goes on at the same point of a copy of the function, which lies this far away. */
BB_INLINE void bb_cpu_jump_by(ptrdiff_t distance_bytes) {
    uintptr_t here;
    __asm__ volatile("lea 1f(%%rip), %[here]\n\t"
                     "add %[distance], %[here]\n\t"
                     "jmp *%[here]\n"
                     "1:"
                     : [here] "=&r"(here)
                     : [distance] "r"(distance_bytes)
                     : "cc");
}

/* Runs the last `turns` of 64 turns of straight code. Each loads, adds, multiplies and stores. */
BB_INLINE void bb_cpu_work(uint64_t scratch[2], size_t turns) {
    uintptr_t value;
    __asm__ volatile("imul $(1f - 2f) / 64, %[turns], %[turns]\n\t"
                     "lea 2f(%%rip), %[value]\n\t"
                     "add %[turns], %[value]\n\t"
                     "jmp *%[value]\n"
                     "1: .rept 64\n\t"
                     "mov (%[scratch]), %[value]\n\t"
                     "add %[turns], %[value]\n\t"
                     "lea (%[value],%[value],2), %[value]\n\t"
                     "mov %[value], 8(%[scratch])\n\t"
                     ".endr\n"
                     "2:"
                     : [value] "=&a"(value), [turns] "+&c"(turns), "+m"(*(uint64_t(*)[2])scratch)
                     : [scratch] "d"(scratch)
                     : "cc");
}

/* Zero, but only once the processor has `value`. */
BB_INLINE uintptr_t bb_cpu_zero_from(uintptr_t value) {
    __asm__ volatile("and $0, %[value]" : [value] "+r"(value) : : "cc");
    return value;
}

/* The immediate is the last byte of `shr $n, reg`. */
BB_INLINE uint32_t bb_cpu_with_shift(uint32_t tail, unsigned shift) {
    return (tail & 0x00ffffffU) | shift << 24;
}

#define BB_ASM_CARD_SHIFT(operand) \
    "shr $" BB_QUOTE(BB_DEFAULT_CARD_SHIFT) ", " operand "\n" BB_RECORD_SHIFT(BB_CARD_SHIFT_SITE)
#define BB_ASM_REGION_SHIFT(operand)                       \
    "shr $" BB_QUOTE(BB_DEFAULT_REGION_SHIFT) ", " operand \
                                              "\n" BB_RECORD_SHIFT(BB_REGION_SHIFT_SITE)

/* The patchable shifts. The C barriers use these too; they are their only assembly. */

BB_INLINE uintptr_t bb_shift_to_card(uintptr_t address) {
    __asm__(BB_ASM_CARD_SHIFT("%0") : "+r"(address) : : "cc");
    return address;
}

BB_INLINE bool bb_differ_in_region(uintptr_t left, uintptr_t right) {
    uintptr_t difference = left ^ right;
    bool differ;
    __asm__(BB_ASM_REGION_SHIFT("%0") : "+r"(difference), "=@ccnz"(differ));
    return differ;
}

/* These two are left to the compiler, which makes each one move. Given the same memory operand in
 * two asm statements, GCC would first compute its address into a register. */

BB_INLINE struct bb_object *bb_asm_load(struct bb_slot *slot, bool narrow) {
    return bb_decode(bb_slot_load_bits(slot, narrow), narrow);
}

BB_INLINE void bb_asm_store_bits(struct bb_slot *slot, uint64_t bits, bool narrow) {
    bb_slot_store_bits(slot, bits, narrow);
}

/* Leaves what the slot held in `expected`. */
BB_INLINE bool bb_asm_compare_and_set_bits(struct bb_slot *slot, uint64_t *expected, uint64_t bits,
                                           bool narrow, bool lse) {
    (void)lse;
    bool stored;
    if (narrow) {
        __asm__ volatile("lock cmpxchg %k[bits], %[slot]"
                         : [slot] "+m"(*(uint32_t *)slot), "+&a"(*expected), "=@ccz"(stored)
                         : [bits] "r"(bits)
                         : "memory");
    } else {
        __asm__ volatile("lock cmpxchg %[bits], %[slot]"
                         : [slot] "+m"(*(uint64_t *)slot), "+&a"(*expected), "=@ccz"(stored)
                         : [bits] "r"(bits)
                         : "memory");
    }
    return stored;
}

BB_INLINE uint64_t bb_asm_exchange_bits(struct bb_slot *slot, uint64_t bits, bool narrow,
                                        bool lse) {
    (void)lse;
    if (narrow) {
        __asm__ volatile("xchg %k[bits], %[slot]"
                         : [bits] "+&r"(bits), [slot] "+m"(*(uint32_t *)slot)
                         :
                         : "memory");
    } else {
        __asm__ volatile("xchg %[bits], %[slot]"
                         : [bits] "+&r"(bits), [slot] "+m"(*(uint64_t *)slot)
                         :
                         : "memory");
    }
    return bits;
}

BB_INLINE bool bb_asm_is_null(const struct bb_object *object) {
    __asm__ goto("test %[object], %[object]\n\t"
                 "jz %l[null]"
                 :
                 : [object] "r"(object)
                 : "cc"
                 : null);
    return false;
null:
    return true;
}

/* The same fence as in the fast path, for the bulk barrier. */
BB_INLINE void bb_asm_store_load_fence(void) {
    __asm__ volatile("lock addl $0, -64(%%rsp)" : : : "cc", "memory");
}

/* The index is written back before the entry is stored, as in HotSpot. */
BB_INLINE bool bb_asm_queue_try_push(struct bb_queue *queue, void *entry) {
    size_t cursor;
    __asm__ volatile goto("mov %[index], %[cursor]\n\t"
                          "test %[cursor], %[cursor]\n\t"
                          "jz %l[full]\n\t"
                          "sub $8, %[cursor]\n\t"
                          "mov %[cursor], %[index]\n\t"
                          "add %[entries], %[cursor]\n\t"
                          "mov %[entry], (%[cursor])"
                          : [cursor] "=&r"(cursor), [index] "+m"(queue->index_bytes)
                          : [entries] "m"(queue->entries), [entry] "r"(entry)
                          : "cc", "memory"
                          : full);
    return true;
full:
    BB_COLD_LABEL
    return false;
}

#endif
