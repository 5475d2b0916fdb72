/* G1 up to JDK 25: the post barrier with its fence and queue, alone and with the pre barrier. */
#include <barrierbench.h>

BB_INLINE void whole_store(struct bb_context context, struct bb_write write) {
    bb_satb_before_store(context, write.slot);
    bb_g1_store(context, write);
}

BB_INLINE bool whole_compare_and_set(struct bb_context context, struct bb_write write,
                                     struct bb_object *expected) {
    bb_satb_keep_alive(context, expected);
    return bb_g1_compare_and_set(context, write, expected);
}

BB_INLINE void whole_exchange(struct bb_context context, struct bb_write write,
                              struct bb_local *old) {
    bb_satb_before_store(context, write.slot);
    bb_g1_exchange(context, write, old);
}

BB_INLINE void copy(struct bb_context context, struct bb_copy range) {
    bb_satb_before_copy(context, range);
    bb_g1_copy(context, range);
}

static const struct bb_fast_paths post_paths = {BB_WRITE_HOOKS(bb_g1, bb_g1_copy)};
static const struct bb_fast_paths paths = {BB_WRITE_HOOKS(whole, copy),
                                           .keep_alive = bb_satb_keep_alive};

BB_DEFINE_BARRIER(g1_post, post_paths, BB_G1_POST_TRAITS | BB_IS_FEATURED, .name = "g1-post",
                  .family = "card",
                  .summary = "region, null and young filters, a fence and a queue (to JDK 25)",
                  .invariant = "every cross-region reference is found from the queued cards",
                  .collectors = {&bb_refinement_collector});

BB_DEFINE_BARRIER(g1, paths, BB_SATB_TRAITS | BB_G1_POST_TRAITS | BB_IS_FEATURED, .name = "g1",
                  .family = "both", .summary = "satb and g1-post: G1's whole barrier up to JDK 25",
                  .invariant = "those of satb and of g1-post",
                  .collectors = {&bb_satb_collector, &bb_refinement_collector});
