/* Specialises every loop for one barrier. These are macros because each kernel must be a function
 * of its own: bb_kernel_<barrier>_<loop>_<build>[_<form>], such as bb_kernel_card_cond_field_asm.
 */
#ifndef BB_KERNELS_DEFINE_H
#define BB_KERNELS_DEFINE_H

#include "kernels/accesses.h"
#include "kernels/allocating.h"
#include "kernels/commands.h"
#include "kernels/hook_loops.h"
#include "kernels/loops.h"
#include "kernels/plug_in.h"
#include "kernels/replay.h"

#ifndef __OPTIMIZE__
#error "compile a barrier with -O2: unoptimised kernels would time the compiler's spills"
#endif

/* GCC would otherwise merge equal kernels, and move cold blocks out of their function. The section
 * also gives every call a relocation, which --code-offset needs. */
#if defined(__clang__)
#define BB_KERNEL __attribute__((aligned(64), noinline, unused, section(".text.kernels")))
#else
#define BB_KERNEL __attribute__((aligned(64), noipa, unused, section(".text.kernels")))
#endif

__attribute__((error("a barrier's fast paths need both .store and .copy"))) void
bb_lacks_store_or_copy(void);

/* A trait of the built-in barriers that the summary shows, or that a trace runs under by default.
 */
enum {
    BB_IS_FEATURED = 1 << 30
};

/* The executable that a plain build makes has only the common kernels, with the default options:
 * each barrier's field loop, and a featured barrier's loops over arrays and traces. The others take
 * most of the compiler's time, and so are left to harness/cli/complete_build.c. A plug-in has them
 * all. */
#ifndef BB_ONLY_COMMON_KERNELS
#define BB_ONLY_COMMON_KERNELS 0
#endif

/* A build that only tests may run every kernel in shared_kernel.c. Its timings mean nothing. */
#ifndef BB_SHARE_ALL_KERNELS
#define BB_SHARE_ALL_KERNELS 0
#endif

/* Or every loop after `copy`, but for the usual kernel that replays. */
#ifndef BB_SHARE_RARE_LOOPS
#define BB_SHARE_RARE_LOOPS 0
#endif

/* Or those loops, but for their plain assembly build. */
#ifndef BB_SHARE_MOST_RARE_LOOPS
#define BB_SHARE_MOST_RARE_LOOPS 0
#endif

#define BB_IS_TIMED(loop) ((loop) != BB_LOOP_COMMANDS)

#define BB_IS_SHARED(traits, build, form, loop)                                                   \
    (!BB_IS_TIMED(loop) || BB_SHARE_ALL_KERNELS ||                                                \
     (BB_SHARE_RARE_LOOPS && (loop) > BB_LOOP_COPY && !BB_IS_USUAL(traits, build, form, loop)) || \
     (BB_SHARE_MOST_RARE_LOOPS && (loop) > BB_LOOP_COPY && (build) != BB_BUILD_ASM))

#define BB_IS_USUAL(traits, build, form, loop)                                      \
    ((BB_IS_ASM(build) || ((traits)&BB_C_ONLY)) &&                                  \
     ((loop) == BB_LOOP_REPLAY                                                      \
          ? (form) == ((traits)&BB_SUPPORTS_NARROW ? BB_FORM_NARROW : BB_FORM_WIDE) \
          : (form) == BB_FORM_WIDE && (loop) <= BB_LOOP_COPY))

#define BB_IS_LEFT_OUT(traits, build, form, loop)   \
    (BB_ONLY_COMMON_KERNELS && BB_IS_TIMED(loop) && \
     !(BB_IS_USUAL(traits, build, form, loop) &&    \
       ((loop) == BB_LOOP_FIELD || ((traits)&BB_IS_FEATURED))))

#define BB_IS_ASM(build) ((build) == BB_BUILD_ASM || (build) == BB_BUILD_ASM_LSE)
#define BB_IS_LSE(build) ((build) >= BB_BUILD_C_LSE)

#define BB_MODE(traits, build, form)                            \
    ((struct bb_mode){.assembly = BB_IS_ASM(build),             \
                      .narrow = (form) == BB_FORM_NARROW,       \
                      .lse = BB_IS_LSE(build),                  \
                      .trial = (form) == BB_FORM_TRIAL,         \
                      .counting = (build) == BB_BUILD_COUNTING, \
                      .keeps_snapshot = ((traits)&BB_KEEPS_SNAPSHOT) != 0})

size_t bb_run_shared(struct bb_thread *thread, struct bb_stream *stream, size_t operations,
                     const struct bb_fast_paths *paths, struct bb_mode mode, enum bb_loop loop);

/* Stands in the table for each kernel that was left out. Calling it is a fatal error. */
size_t bb_left_out_kernel(struct bb_thread *thread, struct bb_stream *stream, size_t operations);

// clang-format off
#define BB_EACH_LOOP(each, ...) \
    each(field, BB_LOOP_FIELD, __VA_ARGS__) \
    each(array, BB_LOOP_ARRAY, __VA_ARGS__) \
    each(copy, BB_LOOP_COPY, __VA_ARGS__) \
    each(overlap, BB_LOOP_OVERLAP, __VA_ARGS__) \
    each(cas, BB_LOOP_CAS, __VA_ARGS__) \
    each(load, BB_LOOP_LOAD, __VA_ARGS__) \
    each(weak, BB_LOOP_WEAK, __VA_ARGS__) \
    each(loaded, BB_LOOP_LOADED, __VA_ARGS__) \
    each(replay, BB_LOOP_REPLAY, __VA_ARGS__) \
    each(accesses, BB_LOOP_ACCESSES, __VA_ARGS__) \
    each(list, BB_LOOP_LIST, __VA_ARGS__) \
    each(append, BB_LOOP_APPEND, __VA_ARGS__) \
    each(tree, BB_LOOP_TREE, __VA_ARGS__) \
    each(lru, BB_LOOP_LRU, __VA_ARGS__) \
    each(cycles, BB_LOOP_CYCLES, __VA_ARGS__) \
    each(turns, BB_LOOP_TURNS, __VA_ARGS__) \
    each(commands, BB_LOOP_COMMANDS, __VA_ARGS__)

#define BB_EACH_FORM(each, name, build, target, ...) \
    BB_EACH_LOOP(each, name, build, BB_FORM_WIDE, target, __VA_ARGS__) \
    BB_EACH_LOOP(each, name##_narrow, build, BB_FORM_NARROW, target, __VA_ARGS__) \
    BB_EACH_LOOP(each, name##_trial, build, BB_FORM_TRIAL, target, __VA_ARGS__)

#if BB_ARCH_HAS_LSE
#define BB_EACH_LSE_KERNEL(each, ...) \
    BB_EACH_FORM(each, c_lse, BB_BUILD_C_LSE, BB_TARGET_LSE, __VA_ARGS__) \
    BB_EACH_FORM(each, asm_lse, BB_BUILD_ASM_LSE, BB_TARGET_LSE, __VA_ARGS__)
#else
#define BB_EACH_LSE_KERNEL(each, ...)
#endif

/* The kernels differ only in constants, so a static analyser is spared all but one form. */
#ifdef __clang_analyzer__
#define BB_EACH_KERNEL(each, ...) BB_EACH_LOOP(each, c, BB_BUILD_C, BB_FORM_WIDE, , __VA_ARGS__)
#else
#define BB_EACH_KERNEL(each, ...) \
    BB_EACH_FORM(each, c, BB_BUILD_C, , __VA_ARGS__) \
    BB_EACH_FORM(each, asm, BB_BUILD_ASM, , __VA_ARGS__) \
    BB_EACH_LSE_KERNEL(each, __VA_ARGS__)
#endif

/* The counting builds serve every barrier: they run the fast paths of the thread's runtime. */
#define BB_EACH_COUNTING_KERNEL(each, ...) BB_EACH_FORM(each, counting, BB_BUILD_COUNTING, , __VA_ARGS__)
#define BB_DECLARE_COUNTING_KERNEL(loop_name, loop, name, ...) \
    size_t bb_shared_##loop_name##_##name(struct bb_thread *thread, struct bb_stream *stream, \
                                          size_t operations);
BB_EACH_COUNTING_KERNEL(BB_DECLARE_COUNTING_KERNEL, )

#define BB_HAS_KERNEL(traits, build, form, loop) \
    (!(BB_IS_ASM(build) && ((traits) & BB_C_ONLY)) && \
     ((loop) != BB_LOOP_LOADED || ((traits) & BB_KEEPS_TO_SPACE)) && \
     (!BB_IS_LSE(build) || BB_HAS_ATOMICS(traits, loop)) && \
     ((form) != BB_FORM_NARROW || (((traits) & BB_SUPPORTS_NARROW) && (loop) <= BB_LOOP_ACCESSES)) && \
     ((form) != BB_FORM_TRIAL || ((traits) & BB_BUFFERS_CANDIDATES)))

/* In two layers. GCC finds out in the inner one which fast paths are called, and so inlines them
 * into the outer one early enough to keep a program's locals in registers. */
#define BB_DEFINE_KERNEL(loop_name, loop, name, build, form, target, id, fast_paths, traits) \
    BB_INLINE target size_t bb_body_##id##_##loop_name##_##name( \
        struct bb_thread *thread, struct bb_stream *stream, size_t operations) { \
        struct bb_context context = { \
            thread, thread->constants, BB_MODE(traits, build, form), &(fast_paths), NULL}; \
        if (((traits) & BB_HOISTS_MARKING_TEST) && thread->satb_queue.active) { \
            context.mode.marking = true; \
            size_t index_bytes = thread->satb_queue.index_bytes; \
            if ((traits) & BB_HOLDS_SATB_INDEX) { \
                context.constants.own[1] = (uintptr_t)&index_bytes; \
            } \
            return bb_loop_##loop_name(context, stream, operations); \
        } \
        return bb_loop_##loop_name(context, stream, operations); \
    } \
    static BB_KERNEL target size_t bb_kernel_##id##_##loop_name##_##name( \
        struct bb_thread *thread, struct bb_stream *stream, size_t operations) { \
        if (!(fast_paths).store || !(fast_paths).copy) { \
            bb_lacks_store_or_copy(); \
            return 0; \
        } \
        if (BB_IS_SHARED(traits, build, form, loop)) { \
            return bb_run_shared(thread, stream, operations, &(fast_paths), \
                                 BB_MODE(traits, build, form), loop); \
        } \
        return bb_body_##id##_##loop_name##_##name(thread, stream, operations); \
    }

/* A kernel that no entry names is never compiled. */
#define BB_KERNEL_ENTRY(loop_name, loop, name, build, form, target, id, traits) \
    [build][form][loop] = { \
        !BB_HAS_KERNEL(traits, build, form, loop) ? NULL \
        : BB_IS_LEFT_OUT(traits, build, form, loop) ? bb_left_out_kernel \
        : bb_kernel_##id##_##loop_name##_##name, \
        BB_HAS_KERNEL(traits, build, form, loop) ? "bb_kernel_" #id "_" #loop_name "_" #name : NULL},

#define BB_COUNTING_ENTRY(loop_name, loop, name, build, form, target, traits) \
    [build][form][loop] = { \
        BB_HAS_KERNEL(traits, build, form, loop) ? bb_shared_##loop_name##_##name : NULL, \
        BB_HAS_KERNEL(traits, build, form, loop) ? "bb_shared_" #loop_name "_" #name : NULL},

/* Defines `const struct bb_barrier bb_barrier_<id>`. `fast_paths` is a static const bb_fast_paths, and
 * the remaining arguments initialise the barrier's other fields. */
#define BB_DEFINE_BARRIER(id, fast_paths, trait_bits, ...) \
    BB_EACH_KERNEL(BB_DEFINE_KERNEL, id, fast_paths, trait_bits) \
    BB_BARRIER_LINKAGE(id) const struct bb_barrier bb_barrier_##id = { \
        .traits = (trait_bits), \
        .paths = &(fast_paths), \
        .shift_sites = {__start_bb_shift_sites, __stop_bb_shift_sites}, \
        .kernels = {BB_EACH_KERNEL(BB_KERNEL_ENTRY, id, trait_bits) \
                    BB_EACH_COUNTING_KERNEL(BB_COUNTING_ENTRY, trait_bits)}, \
        __VA_ARGS__}
// clang-format on

#endif
