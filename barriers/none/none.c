/* The baseline: the store alone, through the same loops as every barrier. */

/* Every kernel, even in a plain build, so that a plug-in never waits for the complete one. */
#undef BB_ONLY_COMMON_KERNELS
#define BB_ONLY_COMMON_KERNELS 0

#include <barrierbench.h>

static const struct bb_fast_paths paths = {.store = bb_store,
                                           .copy = bb_copy,
                                           .compare_and_set = bb_compare_and_set,
                                           .exchange = bb_exchange_slot,
                                           .copy_overlapping = bb_copy};

BB_DEFINE_BARRIER(none, paths, BB_SUPPORTS_NARROW, .name = "none", .family = "baseline",
                  .summary = "the store alone; measured against itself, it shows the noise",
                  .invariant = "a slot holds what was last stored in it");
