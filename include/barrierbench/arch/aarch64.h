/* What the loops and the runtime need to know of AArch64. */
#ifndef BB_ARCH_AARCH64_H
#define BB_ARCH_AARCH64_H

#include <barrierbench/object.h>
#include <barrierbench/queue.h>
#include <barrierbench/shift_sites.h>

#include <sys/auxv.h>

#define BB_ARCH_NAME "aarch64"
#define BB_ARCH_HAS_LSE 1
/* GCC adds an instruction to a relaxed store in C, which is not the barrier's. */
#define BB_ARCH_BASELINES_ARE_EQUAL 0
#if defined(__clang__)
#define BB_TARGET_LSE __attribute__((target("lse")))
#else
#define BB_TARGET_LSE __attribute__((target("+lse")))
#endif

BB_INLINE bool bb_cpu_has_lse(void) {
    return getauxval(AT_HWCAP) & HWCAP_ATOMICS;
}

BB_INLINE void bb_cpu_relax(void) {
    __asm__ volatile("yield");
}

/* `cursor`, or `begin` if it has reached `end`, without a branch. */
BB_INLINE char *bb_cpu_wrap(char *cursor, const char *end, const char *begin) {
    __asm__("cmp %[cursor], %[end]\n\t"
            "csel %[cursor], %[begin], %[cursor], eq"
            : [cursor] "+r"(cursor)
            : [end] "r"(end), [begin] "r"(begin)
            : "cc");
    return cursor;
}

/* Goes on at the same point of a copy of the function, which lies this far away. The hint is
 * `bti j`, for systems that check where a branch lands. */
BB_INLINE void bb_cpu_jump_by(ptrdiff_t distance_bytes) {
    uintptr_t here;
    __asm__ volatile("adr %[here], 1f\n\t"
                     "add %[here], %[here], %[distance]\n\t"
                     "br %[here]\n"
                     "1: hint 36"
                     : [here] "=&r"(here)
                     : [distance] "r"(distance_bytes));
}

/* Runs the last `turns` of 64 turns of straight code. Each loads, adds, multiplies and stores, in
 * 20 bytes that begin with `bti j`. */
BB_INLINE void bb_cpu_work(uint64_t scratch[2], size_t turns) {
    uintptr_t value;
    __asm__ volatile("adr %[value], 2f\n\t"
                     "sub %[value], %[value], %[bytes]\n\t"
                     "br %[value]\n\t"
                     ".rept 64\n\t"
                     "hint 36\n\t"
                     "ldr %[value], [%[scratch]]\n\t"
                     "add %[value], %[value], %[bytes]\n\t"
                     "add %[value], %[value], %[value], lsl 1\n\t"
                     "str %[value], [%[scratch], 8]\n\t"
                     ".endr\n"
                     "2: hint 36"
                     : [value] "=&r"(value), "+m"(*(uint64_t(*)[2])scratch)
                     : [scratch] "r"(scratch), [bytes] "r"(20 * turns));
}

/* Zero, but only once the processor has `value`. */
BB_INLINE uintptr_t bb_cpu_zero_from(uintptr_t value) {
    __asm__ volatile("and %[value], %[value], xzr" : [value] "+r"(value));
    return value;
}

/* `lsr` is UBFM, whose immr field is bits 16 to 21. */
BB_INLINE uint32_t bb_cpu_with_shift(uint32_t instruction, unsigned shift) {
    return (instruction & ~(0x3fU << 16)) | shift << 16;
}

#define BB_ASM_CARD_SHIFT(to, from) \
    "lsr " to ", " from             \
    ", #" BB_QUOTE(BB_DEFAULT_CARD_SHIFT) "\n" BB_RECORD_SHIFT(BB_CARD_SHIFT_SITE)
#define BB_ASM_REGION_SHIFT(to, from) \
    "lsr " to ", " from               \
    ", #" BB_QUOTE(BB_DEFAULT_REGION_SHIFT) "\n" BB_RECORD_SHIFT(BB_REGION_SHIFT_SITE)

/* The patchable shifts. The C barriers use these too; they are their only assembly. */

BB_INLINE uintptr_t bb_shift_to_card(uintptr_t address) {
    uintptr_t index;
    __asm__(BB_ASM_CARD_SHIFT("%0", "%1") : "=r"(index) : "r"(address));
    return index;
}

BB_INLINE bool bb_differ_in_region(uintptr_t left, uintptr_t right) {
    uintptr_t difference;
    __asm__(BB_ASM_REGION_SHIFT("%0", "%1") : "=r"(difference) : "r"(left ^ right));
    return difference != 0;
}

BB_INLINE struct bb_object *bb_asm_load(struct bb_slot *slot, bool narrow) {
    struct bb_object *object;
    if (narrow) {
        __asm__ volatile("ldr %w[object], %[slot]\n\t"
                         "lsl %[object], %[object], %[shift]"
                         : [object] "=r"(object)
                         : [slot] "m"(*(uint32_t *)slot), [shift] "i"(BB_NARROW_SHIFT));
    } else {
        __asm__ volatile("ldr %[object], %[slot]"
                         : [object] "=r"(object)
                         : [slot] "m"(*(uint64_t *)slot));
    }
    return object;
}

BB_INLINE void bb_asm_store_bits(struct bb_slot *slot, uint64_t bits, bool narrow) {
    if (narrow) {
        __asm__ volatile("str %w[bits], %[slot]"
                         : [slot] "=m"(*(uint32_t *)slot)
                         : [bits] "r"((uint32_t)bits));
    } else {
        __asm__ volatile("str %[bits], %[slot]"
                         : [slot] "=m"(*(uint64_t *)slot)
                         : [bits] "r"(bits));
    }
}

/* A compiler may also emit an unused copy of a fast path, with both forms and no LSE target. */
#define BB_ASM_LSE ".arch_extension lse\n\t"

/* `size` is the registers' prefix, "w" or "x", and `type` is the slot's. */
#define BB_ASM_COMPARE_AND_SET(size, type)                                                        \
    if (lse) {                                                                                    \
        __asm__ volatile(BB_ASM_LSE "casal %" size "[seen], %" size "[bits], %[slot]"             \
                         : [seen] "+&r"(seen), [slot] "+Q"(*(type *)slot)                         \
                         : [bits] "r"(bits)                                                       \
                         : "memory");                                                             \
    } else {                                                                                      \
        __asm__ volatile("1: ldaxr %" size "[seen], %[slot]\n\t"                                  \
                         "cmp %[seen], %[expected]\n\t"                                           \
                         "b.ne 2f\n\t"                                                            \
                         "stlxr %w[failed], %" size "[bits], %[slot]\n\t"                         \
                         "cbnz %w[failed], 1b\n"                                                  \
                         "2:"                                                                     \
                         : [seen] "=&r"(seen), [failed] "=&r"(failed), [slot] "+Q"(*(type *)slot) \
                         : [expected] "r"(*expected), [bits] "r"(bits)                            \
                         : "cc", "memory");                                                       \
    }

#define BB_ASM_EXCHANGE(size, type)                                                             \
    if (lse) {                                                                                  \
        __asm__ volatile(BB_ASM_LSE "swpal %" size "[bits], %" size "[old], %[slot]"            \
                         : [old] "=r"(old), [slot] "+Q"(*(type *)slot)                          \
                         : [bits] "r"(bits)                                                     \
                         : "memory");                                                           \
    } else {                                                                                    \
        __asm__ volatile("1: ldaxr %" size "[old], %[slot]\n\t"                                 \
                         "stlxr %w[failed], %" size "[bits], %[slot]\n\t"                       \
                         "cbnz %w[failed], 1b"                                                  \
                         : [old] "=&r"(old), [failed] "=&r"(failed), [slot] "+Q"(*(type *)slot) \
                         : [bits] "r"(bits)                                                     \
                         : "memory");                                                           \
    }

/* Leaves what the slot held in `expected`. */
BB_INLINE bool bb_asm_compare_and_set_bits(struct bb_slot *slot, uint64_t *expected, uint64_t bits,
                                           bool narrow, bool lse) {
    uint64_t seen = *expected;
    uint32_t failed;
    if (narrow) {
        BB_ASM_COMPARE_AND_SET("w", uint32_t)
    } else {
        BB_ASM_COMPARE_AND_SET("x", uint64_t)
    }
    bool stored = seen == *expected;
    *expected = seen;
    return stored;
}

BB_INLINE uint64_t bb_asm_exchange_bits(struct bb_slot *slot, uint64_t bits, bool narrow,
                                        bool lse) {
    uint64_t old;
    uint32_t failed;
    if (narrow) {
        BB_ASM_EXCHANGE("w", uint32_t)
    } else {
        BB_ASM_EXCHANGE("x", uint64_t)
    }
    return old;
}

BB_INLINE bool bb_asm_is_null(const struct bb_object *object) {
    __asm__ goto("cbz %[object], %l[null]" : : [object] "r"(object) : : null);
    return false;
null:
    return true;
}

/* The same fence as in the fast path, for the bulk barrier. */
BB_INLINE void bb_asm_store_load_fence(void) {
    __asm__ volatile("dmb ish" : : : "cc", "memory");
}

/* The index is written back before the entry is stored, as in HotSpot. */
BB_INLINE bool bb_asm_queue_try_push(struct bb_queue *queue, void *entry) {
    size_t cursor;
    void **buffer;
    __asm__ volatile goto(
        "ldr %[cursor], %[index]\n\t"
        "cbz %[cursor], %l[full]\n\t"
        "sub %[cursor], %[cursor], #8\n\t"
        "str %[cursor], %[index]\n\t"
        "ldr %[buffer], %[entries]\n\t"
        "str %[entry], [%[buffer], %[cursor]]"
        : [cursor] "=&r"(cursor), [buffer] "=&r"(buffer), [index] "+o"(queue->index_bytes)
        : [entries] "m"(queue->entries), [entry] "r"(entry)
        : "memory"
        : full);
    return true;
full:
    BB_COLD_LABEL
    return false;
}

#endif
