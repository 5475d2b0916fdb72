/* The baseline: the store alone, through the same loops as every barrier. */
#include <barrierbench.h>

static const struct bb_fast_paths paths = {.store = bb_store, .copy = bb_copy};

BB_DEFINE_BARRIER(none, paths, BB_SUPPORTS_NARROW, .name = "none", .family = "baseline",
                  .summary = "the store alone; measured against itself, it shows the noise",
                  .invariant = "a slot holds what was last stored in it");
