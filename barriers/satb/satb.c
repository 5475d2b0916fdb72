/* The pre barrier alone, over each of HotSpot's two queue sets. Their fast paths are the same. */
#include <barrierbench.h>

BB_INLINE void store(struct bb_context context, struct bb_write write) {
    bb_satb_before_store(context, write.slot);
    bb_store(context, write);
}

static const struct bb_fast_paths paths = {.store = store, BB_SATB_HOOKS};

BB_DEFINE_BARRIER(satb, paths, BB_SATB_TRAITS | BB_IS_FEATURED, .name = "satb", .family = "SATB",
                  .summary = "logs the old value while marking; lock-free queue set (JDK 17+)",
                  .invariant = BB_SATB_INVARIANT, .collectors = {&bb_satb_collector});

BB_DEFINE_BARRIER(satb_jdk8, paths, BB_SATB_TRAITS, .name = "satb-jdk8", .family = "SATB",
                  .summary = "as satb, with the locked queue set of JDK 8",
                  .invariant = BB_SATB_INVARIANT, .collectors = {&bb_satb_jdk8_collector});
