/* Copies of a kernel at other addresses. A loop's speed depends on where in its page the linker
 * happened to put it: on Zen 3, the empty loop takes from 1.2 to 1.6 cycles a store. So each turn
 * runs the next of several copies at different offsets in a page, and the figure is their mean. The
 * file that holds the kernel must keep its symbols and, by the linker's --emit-relocs, its
 * relocations. */
#ifndef BB_HARNESS_MEASURE_MOVED_KERNEL_H
#define BB_HARNESS_MEASURE_MOVED_KERNEL_H

#include <barrierbench/barrier.h>

enum {
    BB_KERNEL_COPIES = 16
};

/* Copy number N lies at N x stride_bytes + (first_bytes + N x twist_bytes) % 4096. */
struct bb_arrangement {
    size_t count;
    size_t stride_bytes; /* zero: whole pages, with room for any place in the spread */
    size_t first_bytes;
    size_t twist_bytes;
};

struct bb_moved_kernel {
    /* Any few in a row lie far apart in the page. */
    struct bb_kernel copies[BB_KERNEL_COPIES];
    void *mapping;
    size_t mapping_bytes;
    struct bb_arrangement places;
};

/* Copies the code as it is now, patched shifts included. `random_bits` chooses the places, which
 * keep the kernel's alignment but for `offset_bytes`. Returns null, or why it could not, and then
 * each of `copies` is the kernel where it lies. Release it in either case. */
const char *bb_move_kernel(struct bb_moved_kernel *moved, const struct bb_kernel *kernel,
                           size_t offset_bytes, uint64_t random_bits);

/* Makes a copy for each site of a replay, `stride_bytes` apart, and puts the first in all of
 * `copies`. The stride is at least bb_code_bytes_of. */
const char *bb_copy_kernel_for_sites(struct bb_moved_kernel *moved, const struct bb_kernel *kernel,
                                     size_t site_count, size_t stride_bytes, size_t offset_bytes);

/* `index` is below moved->places.count. */
char *bb_copy_at(const struct bb_moved_kernel *moved, size_t index);

struct bb_function {
    char *code;
    size_t bytes;
};

/* The function that holds this address; null and zero if its file does not say. */
struct bb_function bb_function_at(const void *address);

static inline size_t bb_code_bytes_of(const struct bb_kernel *kernel) {
    return bb_function_at((const void *)kernel->run).bytes;
}

/* Writable pages within reach of a branch from `code`, or null. */
void *bb_map_near(const void *code, size_t bytes);

void bb_moved_kernel_release(struct bb_moved_kernel *moved);

#endif
