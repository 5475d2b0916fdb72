#include "harness/measure/planted.h"

#include "harness/plug_ins/registry.h"
#include "kernels/define.h"

#include BB_ARCH_FILE(support/arch/probe)

_Static_assert((int)BB_PLANTED_CHAIN_CYCLES == (int)BB_ADD_CHAIN_CYCLES, "one add chain a store");

/* The chain's value is a local of the kernel, so it stays in a register, and no trip through memory
 * adds to the known cost. */
BB_INLINE void store_and_add(struct bb_context context, struct bb_write write) {
    uint64_t *value = (uint64_t *)context.constants.own[0];
    bb_store(context, write);
    *value = bb_probe_add_chain(*value, (uintptr_t)context.thread);
}

static BB_KERNEL size_t planted_chain(struct bb_thread *thread, struct bb_stream *stream,
                                      size_t operations) {
    static const struct bb_fast_paths paths = {.store = store_and_add};
    uint64_t value = 0;
    struct bb_context context = {.thread = thread,
                                 .constants.own = {(uintptr_t)&value},
                                 .mode.assembly = true,
                                 .paths = &paths};
    return bb_loop_field(context, stream, operations);
}

/* The baseline's own loop, and then the stalls that are due. Counting the stores one by one would
 * add a cost that is not known. */
static BB_KERNEL size_t planted_stall(struct bb_thread *thread, struct bb_stream *stream,
                                      size_t operations) {
    const struct bb_kernel *baseline =
        &bb_barrier_none.kernels[BB_BUILD_ASM][BB_FORM_WIDE][BB_LOOP_FIELD];
    size_t done = baseline->run(thread, stream, operations);
    uintptr_t stores = (uintptr_t)thread->own + done;
    thread->own = (void *)(stores % BB_PLANTED_STALL_PERIOD);
    size_t stall_cycles = stores / BB_PLANTED_STALL_PERIOD * BB_PLANTED_STALL_CYCLES;
    uint64_t value = 0;
    for (size_t cycles = 0; cycles < stall_cycles; cycles += BB_ADD_CHAIN_CYCLES) {
        value = bb_probe_add_chain(value, done);
    }
    return done;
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
