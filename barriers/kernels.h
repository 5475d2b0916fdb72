/* Specialises every loop for one barrier. These are macros because each kernel must be a function
 * of its own: bb_kernel_<barrier>_<loop>_<variant>, such as bb_kernel_card_cond_field_asm. */
#ifndef BB_BARRIERS_KERNELS_H
#define BB_BARRIERS_KERNELS_H

#include "barriers/loops.h"

#ifndef __OPTIMIZE__
#error "compile a barrier with -O2: unoptimised kernels would time the compiler's spills"
#endif

/* GCC would otherwise merge equal kernels, and move cold blocks out of their function. */
#if defined(__clang__)
#define BB_KERNEL __attribute__((aligned(64), noinline, unused))
#else
#define BB_KERNEL __attribute__((aligned(64), noipa, unused, section(".text.kernels")))
#endif

#define BB_DEFINE_KERNEL(id, paths, loop, variant, target, ...)                  \
    static BB_KERNEL target size_t bb_kernel_##id##_##loop##_##variant(          \
        struct bb_thread *thread, struct bb_stream *stream, size_t operations) { \
        struct bb_context context = {thread, thread->constants, {__VA_ARGS__}};  \
        return bb_loop_##loop(paths, context, stream, operations);               \
    }

#define BB_DEFINE_VARIANT(id, paths, variant, target, ...)           \
    BB_DEFINE_KERNEL(id, paths, field, variant, target, __VA_ARGS__) \
    BB_DEFINE_KERNEL(id, paths, array, variant, target, __VA_ARGS__) \
    BB_DEFINE_KERNEL(id, paths, copy, variant, target, __VA_ARGS__)

/* A kernel that no entry names is never compiled. */
#define BB_KERNEL_ENTRY(id, loop, variant, wanted)             \
    {                                                          \
        (wanted) ? bb_kernel_##id##_##loop##_##variant : NULL, \
            "bb_kernel_" #id "_" #loop "_" #variant            \
    }

#define BB_VARIANT_ENTRIES(id, variant, traits, needed, barred)                                 \
    {                                                                                           \
        [BB_LOOP_FIELD] = BB_KERNEL_ENTRY(id, field, variant, BB_FITS(traits, needed, barred)), \
        [BB_LOOP_ARRAY] = BB_KERNEL_ENTRY(id, array, variant, BB_FITS(traits, needed, barred)), \
        [BB_LOOP_COPY] = BB_KERNEL_ENTRY(id, copy, variant, BB_FITS(traits, needed, barred)),   \
    }

#define BB_FITS(traits, needed, barred) \
    (((traits) & (needed)) == (needed) && !((traits) & (barred)))

enum {
    BB_BARS_LSE = BB_ARCH_HAS_LSE ? 0 : BB_USES_ATOMICS
};

/* Defines `const struct bb_barrier bb_barrier_<id>`. `paths` is a static const bb_fast_paths, and
 * the remaining arguments initialise the barrier's other fields. */
#define BB_DEFINE_BARRIER(id, paths, trait_bits, ...)                                              \
    BB_DEFINE_VARIANT(id, paths, c, , .assembly = false)                                           \
    BB_DEFINE_VARIANT(id, paths, asm, , .assembly = true)                                          \
    BB_DEFINE_VARIANT(id, paths, counting, , .counting = true)                                     \
    BB_DEFINE_VARIANT(id, paths, c_narrow, , .narrow = true)                                       \
    BB_DEFINE_VARIANT(id, paths, asm_narrow, , .assembly = true, .narrow = true)                   \
    BB_DEFINE_VARIANT(id, paths, counting_narrow, , .counting = true, .narrow = true)              \
    BB_DEFINE_VARIANT(id, paths, c_lse, BB_TARGET_LSE, .lse = true)                                \
    BB_DEFINE_VARIANT(id, paths, asm_lse, BB_TARGET_LSE, .assembly = true, .lse = true)            \
    const struct bb_barrier bb_barrier_##id = {                                                    \
        .traits = (trait_bits),                                                                    \
        .shift_sites = {__start_bb_shift_sites, __stop_bb_shift_sites},                            \
        .kernels =                                                                                 \
            {                                                                                      \
                [BB_VARIANT_C] = BB_VARIANT_ENTRIES(id, c, trait_bits, 0, 0),                      \
                [BB_VARIANT_ASM] = BB_VARIANT_ENTRIES(id, asm, trait_bits, 0, BB_C_ONLY),          \
                [BB_VARIANT_COUNTING] = BB_VARIANT_ENTRIES(id, counting, trait_bits, 0, 0),        \
                [BB_VARIANT_C_NARROW] =                                                            \
                    BB_VARIANT_ENTRIES(id, c_narrow, trait_bits, BB_SUPPORTS_NARROW, 0),           \
                [BB_VARIANT_ASM_NARROW] =                                                          \
                    BB_VARIANT_ENTRIES(id, asm_narrow, trait_bits, BB_SUPPORTS_NARROW, BB_C_ONLY), \
                [BB_VARIANT_COUNTING_NARROW] =                                                     \
                    BB_VARIANT_ENTRIES(id, counting_narrow, trait_bits, BB_SUPPORTS_NARROW, 0),    \
                [BB_VARIANT_C_LSE] =                                                               \
                    BB_VARIANT_ENTRIES(id, c_lse, trait_bits, BB_USES_ATOMICS, BB_BARS_LSE),       \
                [BB_VARIANT_ASM_LSE] = BB_VARIANT_ENTRIES(                                         \
                    id, asm_lse, trait_bits, BB_USES_ATOMICS, BB_BARS_LSE | BB_C_ONLY),            \
            },                                                                                     \
        __VA_ARGS__}

#endif
