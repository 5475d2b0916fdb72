/* AVX2. Memory that other threads write is reached only by assembly, so that the compiler cannot
 * turn a loop into a byte copy. Like HotSpot's copy stubs, this relies on a vector access not
 * tearing an aligned element, which every x86-64 CPU does but none promises. */
#ifndef BB_SUPPORT_ARCH_VECTOR_X86_64_H
#define BB_SUPPORT_ARCH_VECTOR_X86_64_H

#include <barrierbench/object.h>

#include <immintrin.h>

#define BB_TARGET_VECTOR __attribute__((target("avx2,popcnt")))

typedef __m256i bb_vector;

BB_INLINE bool bb_cpu_has_vectors(void) {
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
}

BB_INLINE BB_TARGET_VECTOR bb_vector bb_vector_load(const void *from, size_t element_bytes) {
    (void)element_bytes;
    bb_vector vector;
    __asm__ volatile("vmovdqu %1, %0" : "=x"(vector) : "m"(*(const __m256i_u *)from));
    return vector;
}

BB_INLINE BB_TARGET_VECTOR void bb_vector_store(void *to, bb_vector vector, size_t element_bytes) {
    (void)element_bytes;
    __asm__ volatile("vmovdqu %1, %0" : "=m"(*(__m256i_u *)to) : "x"(vector));
}

/* As many narrow references as a vector holds addresses, decoded. */
BB_INLINE BB_TARGET_VECTOR bb_vector bb_vector_load_narrow(const struct bb_slot *from) {
    bb_vector vector;
    __asm__ volatile("vpmovzxdq %1, %0" : "=x"(vector) : "m"(*(const __m128i_u *)from));
    return _mm256_slli_epi64(vector, BB_NARROW_SHIFT);
}

BB_INLINE BB_TARGET_VECTOR bb_vector bb_vector_of_bytes(uint8_t value) {
    return _mm256_set1_epi8((char)value);
}

BB_INLINE BB_TARGET_VECTOR bb_vector bb_vector_of_words(uint64_t value) {
    return _mm256_set1_epi64x((long long)value);
}

BB_INLINE BB_TARGET_VECTOR bool bb_vector_is_zero(bb_vector vector) {
    return _mm256_testz_si256(vector, vector);
}

/* sizeof(bb_vector) if every byte is zero. */
BB_INLINE BB_TARGET_VECTOR size_t bb_vector_first_set_byte(bb_vector vector) {
    uint32_t zero = (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(vector, (bb_vector){0}));
    return (size_t)__builtin_ctzll(~(uint64_t)zero);
}

BB_INLINE BB_TARGET_VECTOR bb_vector bb_vector_reverse(bb_vector addresses) {
    return _mm256_permute4x64_epi64(addresses, _MM_SHUFFLE(0, 1, 2, 3));
}

/* Each lane gets the word at `base`, eight bytes on for each unit of its key shifted right. The
 * gather instruction is slow on Zen, and under Intel's microcode against Downfall. */
BB_INLINE BB_TARGET_VECTOR bb_vector bb_vector_gather(uintptr_t base, void *const keys[4],
                                                      uintptr_t shift) {
    bb_vector words[4];
#pragma GCC unroll 4
    for (size_t lane = 0; lane < 4; lane++) {
        uintptr_t index;
        __asm__ volatile("shrx %2, %1, %0" : "=r"(index) : "m"(keys[lane]), "r"(shift) : "cc");
        __asm__ volatile("vpbroadcastq %1, %0"
                         : "=x"(words[lane])
                         : "m"(((const uint64_t *)base)[index]));
    }
    return _mm256_blend_epi32(_mm256_blend_epi32(words[0], words[1], 0x0c),
                              _mm256_blend_epi32(words[2], words[3], 0xc0), 0xf0);
}

/* Drops each lane whose top bit is set in `dropped`. Writes the rest downward from `top`, and
 * returns the lowest. It overwrites a whole vector's room. */
BB_INLINE BB_TARGET_VECTOR void **bb_vector_push_kept(void **top, bb_vector addresses,
                                                      bb_vector dropped) {
    /* By the mask of dropped lanes: the two halves of the lane that goes to each place. */
#define LANES(a, b, c, d) \
    { 2 * (a), 2 * (a) + 1, 2 * (b), 2 * (b) + 1, 2 * (c), 2 * (c) + 1, 2 * (d), 2 * (d) + 1 }
    static const _Alignas(bb_vector) int32_t orders[16][8] = {
        LANES(3, 2, 1, 0), LANES(0, 3, 2, 1), LANES(0, 3, 2, 0), LANES(0, 0, 3, 2),
        LANES(0, 3, 1, 0), LANES(0, 0, 3, 1), LANES(0, 0, 3, 0), LANES(0, 0, 0, 3),
        LANES(0, 2, 1, 0), LANES(0, 0, 2, 1), LANES(0, 0, 2, 0), LANES(0, 0, 0, 2),
        LANES(0, 0, 1, 0), LANES(0, 0, 0, 1), LANES(0, 0, 0, 0), LANES(0, 0, 0, 0)};
#undef LANES
    unsigned mask = (unsigned)_mm256_movemask_pd(_mm256_castsi256_pd(dropped));
    bb_vector_store(top - 4,
                    _mm256_permutevar8x32_epi32(addresses, *(const bb_vector *)orders[mask]),
                    sizeof(void *));
    return top - 4 + __builtin_popcountll(mask);
}

#endif
