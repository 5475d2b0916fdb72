/* Small allocations, for which running out of memory ends the program. */
#ifndef BB_SUPPORT_MEMORY_H
#define BB_SUPPORT_MEMORY_H

#include "support/exit_status.h"
#include <barrierbench/compiler.h>

#include <err.h>
#include <stdlib.h>
#include <string.h>

static inline void *bb_checked(void *allocation) {
    if (!allocation) {
        errx(BB_EXIT_FAILED, "out of memory");
    }
    return allocation;
}

/* Zeroed, and on cache lines of its own. */
static inline void *bb_allocate(size_t count, size_t size_bytes) {
    size_t bytes = bb_round_up(bb_max(count * size_bytes, 1), BB_SEPARATE_BYTES);
    return memset(bb_checked(aligned_alloc(BB_SEPARATE_BYTES, bytes)), 0, bytes);
}

/* Makes room for element number `count` in an array that has only ever grown this way. */
static inline void *bb_grow(void *array, size_t count, size_t size_bytes) {
    bool at_capacity = (count & (count - 1)) == 0;
    return at_capacity ? bb_checked(reallocarray(array, bb_max(2 * count, 1), size_bytes)) : array;
}

#endif
