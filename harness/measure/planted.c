#include "harness/measure/planted.h"

#include "barriers/kernels.h"

#include BB_ARCH_FILE(probe.h)

_Static_assert((int)BB_PLANTED_CHAIN_CYCLES == (int)BB_ADD_CHAIN_CYCLES, "one add chain a store");

/* The word that goes from store to store. It is a local of the kernel, so it stays in a register,
 * and no trip through memory adds to the known cost. */
BB_INLINE uint64_t *carried(struct bb_context context) {
    return (uint64_t *)context.constants.own[0];
}

BB_INLINE size_t run_carrying(const struct bb_fast_paths *paths, struct bb_thread *thread,
                              struct bb_stream *stream, size_t operations) {
    uint64_t word = (uintptr_t)thread->own;
    struct bb_context context = {
        thread, {.own = {(uintptr_t)&word}}, {.assembly = true}, paths, NULL};
    size_t done = bb_loop_field(context, stream, operations);
    thread->own = (void *)word;
    return done;
}

BB_INLINE void store_and_add(struct bb_context context, struct bb_write write) {
    bb_store(context, write);
    *carried(context) = bb_probe_add_chain(*carried(context), (uintptr_t)context.thread);
}

static BB_SLOW_PATH void stall(void) {
    uint64_t value = 0;
    for (size_t cycles = 0; cycles < BB_PLANTED_STALL_CYCLES; cycles += BB_ADD_CHAIN_CYCLES) {
        value = bb_probe_add_chain(value, (uintptr_t)stall);
    }
}

BB_INLINE void store_and_count(struct bb_context context, struct bb_write write) {
    bb_store(context, write);
    if (BB_UNLIKELY((*carried(context))-- == 0)) {
        *carried(context) = BB_PLANTED_STALL_PERIOD - 1;
        stall();
    }
}

static BB_KERNEL size_t planted_chain(struct bb_thread *thread, struct bb_stream *stream,
                                      size_t operations) {
    static const struct bb_fast_paths paths = {.store = store_and_add};
    return run_carrying(&paths, thread, stream, operations);
}

static BB_KERNEL size_t planted_stall(struct bb_thread *thread, struct bb_stream *stream,
                                      size_t operations) {
    static const struct bb_fast_paths paths = {.store = store_and_count};
    return run_carrying(&paths, thread, stream, operations);
}

const struct bb_barrier bb_planted_chain = {
    .name = "planted-chain",
    .kernels = {[BB_BUILD_ASM][BB_FORM_WIDE][BB_LOOP_FIELD] = {planted_chain, "planted_chain"},
                [BB_BUILD_COUNTING][BB_FORM_WIDE][BB_LOOP_FIELD] = {planted_chain,
                                                                    "planted_chain"}},
};

const struct bb_barrier bb_planted_stall = {
    .name = "planted-stall",
    .kernels = {[BB_BUILD_ASM][BB_FORM_WIDE][BB_LOOP_FIELD] = {planted_stall, "planted_stall"},
                [BB_BUILD_COUNTING][BB_FORM_WIDE][BB_LOOP_FIELD] = {planted_stall,
                                                                    "planted_stall"}},
};
