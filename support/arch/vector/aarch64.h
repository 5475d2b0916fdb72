/* NEON. Memory that other threads write is reached only by LD1 and ST1, whose aligned elements
 * are each single-copy atomic. */
#ifndef BB_SUPPORT_ARCH_VECTOR_AARCH64_H
#define BB_SUPPORT_ARCH_VECTOR_AARCH64_H

#include <barrierbench/object.h>

#include <arm_neon.h>

#define BB_TARGET_VECTOR

typedef uint64x2_t bb_vector;

BB_INLINE bool bb_cpu_has_vectors(void) {
    return true;
}

BB_INLINE bb_vector bb_vector_load(const void *from, size_t element_bytes) {
    bb_vector vector;
    if (element_bytes == sizeof(uint32_t)) {
        __asm__ volatile("ld1 {%0.4s}, %1" : "=w"(vector) : "Q"(*(const char(*)[16])from));
    } else {
        __asm__ volatile("ld1 {%0.2d}, %1" : "=w"(vector) : "Q"(*(const char(*)[16])from));
    }
    return vector;
}

BB_INLINE void bb_vector_store(void *to, bb_vector vector, size_t element_bytes) {
    if (element_bytes == sizeof(uint32_t)) {
        __asm__ volatile("st1 {%1.4s}, %0" : "=Q"(*(char(*)[16])to) : "w"(vector));
    } else {
        __asm__ volatile("st1 {%1.2d}, %0" : "=Q"(*(char(*)[16])to) : "w"(vector));
    }
}

/* As many narrow references as a vector holds addresses, decoded. */
BB_INLINE bb_vector bb_vector_load_narrow(const struct bb_slot *from) {
    uint32x2_t references;
    __asm__ volatile("ld1 {%0.2s}, %1" : "=w"(references) : "Q"(*(const char(*)[8])from));
    return vshll_n_u32(references, BB_NARROW_SHIFT);
}

BB_INLINE bb_vector bb_vector_of_bytes(uint8_t value) {
    return vreinterpretq_u64_u8(vdupq_n_u8(value));
}

BB_INLINE bb_vector bb_vector_of_words(uint64_t value) {
    return vdupq_n_u64(value);
}

BB_INLINE bool bb_vector_is_zero(bb_vector vector) {
    uint32x4_t words = vreinterpretq_u32_u64(vector);
    return vgetq_lane_u64(vreinterpretq_u64_u32(vpmaxq_u32(words, words)), 0) == 0;
}

/* sizeof(bb_vector) if every byte is zero. */
BB_INLINE size_t bb_vector_first_set_byte(bb_vector vector) {
    if (vector[0]) {
        return (size_t)__builtin_ctzll(vector[0]) / 8;
    }
    return vector[1] ? 8 + (size_t)__builtin_ctzll(vector[1]) / 8 : sizeof vector;
}

BB_INLINE bb_vector bb_vector_reverse(bb_vector addresses) {
    return vextq_u64(addresses, addresses, 1);
}

/* Each lane gets the word at `base`, eight bytes on for each unit of its key shifted right. */
BB_INLINE bb_vector bb_vector_gather(uintptr_t base, void *const keys[2], uintptr_t shift) {
    const uint64_t *table = (const uint64_t *)base;
    bb_vector words;
    __asm__ volatile("ld1r {%0.2d}, %1" : "=w"(words) : "Q"(table[(uintptr_t)keys[0] >> shift]));
    __asm__ volatile("ld1 {%0.d}[1], %1" : "+w"(words) : "Q"(table[(uintptr_t)keys[1] >> shift]));
    return words;
}

/* Drops each lane whose top bit is set in `dropped`. Writes the rest downward from `top`, and
 * returns the lowest. It overwrites a whole vector's room. */
BB_INLINE void **bb_vector_push_kept(void **top, bb_vector addresses, bb_vector dropped) {
    bb_vector masks = vcltzq_s64(vreinterpretq_s64_u64(dropped));
    bb_vector_store(top - 2,
                    vbslq_u64(vdupq_laneq_u64(masks, 0), addresses, bb_vector_reverse(addresses)),
                    sizeof(void *));
    return top - (2 + vaddvq_u64(masks));
}

#endif
