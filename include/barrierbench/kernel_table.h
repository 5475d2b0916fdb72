/* The kernels that BB_DEFINE_BARRIER compiles for a barrier. Its author never names them. */
#ifndef BB_KERNEL_TABLE_H
#define BB_KERNEL_TABLE_H

#include <barrierbench/thread.h>

enum bb_loop {
    BB_LOOP_FIELD,
    BB_LOOP_ARRAY,
    BB_LOOP_COPY,
    BB_LOOP_OVERLAP,
    BB_LOOP_CAS,
    BB_LOOP_LOAD,
    BB_LOOP_WEAK,
    BB_LOOP_LOADED, /* `field`, with its operands read through the load barrier, if there is one */
    BB_LOOP_REPLAY,
    BB_LOOP_ACCESSES,
    /* The allocating workloads, which have locals. They have no narrow form. */
    BB_LOOP_LIST,
    BB_LOOP_APPEND,
    BB_LOOP_TREE,
    BB_LOOP_LRU,
    BB_LOOP_CYCLES,
    BB_LOOP_COMMANDS, /* one of their steps at a time, for the verifier */
    BB_LOOP_TURNS,
    BB_LOOPS
};

enum bb_build_kind {
    BB_BUILD_C,
    BB_BUILD_ASM,
    BB_BUILD_COUNTING,
    BB_BUILD_C_LSE,
    BB_BUILD_ASM_LSE,
    BB_BUILDS
};

enum bb_form {
    BB_FORM_WIDE,
    BB_FORM_NARROW,
    BB_FORM_TRIAL,
    BB_FORMS
};

struct bb_stream;

struct bb_kernel {
    /* Does at least `operations`, in whole steps, and returns how many it did. */
    size_t (*run)(struct bb_thread *, struct bb_stream *, size_t operations);
    const char *symbol;
};

#endif
