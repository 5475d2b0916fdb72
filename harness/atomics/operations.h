/* The timed loops of `barrierbench atomics`. */
#ifndef BB_HARNESS_ATOMICS_OPERATIONS_H
#define BB_HARNESS_ATOMICS_OPERATIONS_H

#include <barrierbench/compiler.h>

enum bb_atomic_pattern {
    BB_LATENCY,    /* on one word; each address waits for what the last operation read or left */
    BB_THROUGHPUT, /* on eight independent lines */
    BB_ATOMIC_PATTERNS
};

enum {
    BB_ATOMIC_LINES = 8,
    BB_LINE_BYTES = 64
};

struct bb_atomic_operands {
    _Alignas(BB_SEPARATE_BYTES) char *word; /* and one more every BB_SEPARATE_BYTES */
    char *cold_lines;                       /* for the stores that miss */
    size_t cold_line_mask;
    size_t cold_line;
};

struct bb_atomic_operation {
    const char *name;
    bool needs_lse;
    /* The second index says whether a store that misses goes before each operation. A loop does a
     * multiple of BB_ATOMIC_LINES. */
    void (*loops[BB_ATOMIC_PATTERNS][2])(struct bb_atomic_operands *, size_t operations);
};

/* The loops with everything but the operation. */
extern const struct bb_atomic_operation bb_no_operation;

extern const struct bb_atomic_operation bb_atomic_operations[];
extern const size_t bb_atomic_operation_count;

#endif
