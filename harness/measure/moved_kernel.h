/* A copy of a kernel at another address, to show how much a figure owes to where
 * the code happens to lie. The file that holds the kernel must keep its symbols and, by the
 * linker's --emit-relocs, its relocations. */
#ifndef BB_HARNESS_MEASURE_MOVED_KERNEL_H
#define BB_HARNESS_MEASURE_MOVED_KERNEL_H

#include "barriers/barrier.h"

struct bb_moved_kernel {
    struct bb_kernel kernel;
    void *mapping;
    size_t mapping_bytes;
};

/* Copies the code as it is now, patched shifts included. Returns null, or why it could not.
 * Release it in either case. */
const char *bb_move_kernel(struct bb_moved_kernel *moved, const struct bb_kernel *kernel,
                           size_t offset_bytes);
void bb_moved_kernel_release(struct bb_moved_kernel *moved);

#endif
