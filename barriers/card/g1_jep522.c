/* G1 from JDK 26: the post barrier of JEP 522, alone and with the pre barrier. */
#include <barrierbench.h>

BB_INLINE void whole_store(struct bb_context context, struct bb_write write) {
    bb_satb_before_store(context, write.slot);
    bb_jep522_store(context, write);
}

BB_INLINE bool whole_compare_and_set(struct bb_context context, struct bb_write write,
                                     struct bb_object *expected) {
    bb_satb_keep_alive(context, expected);
    return bb_jep522_compare_and_set(context, write, expected);
}

BB_INLINE void whole_exchange(struct bb_context context, struct bb_write write,
                              struct bb_local *old) {
    bb_satb_before_store(context, write.slot);
    bb_jep522_exchange(context, write, old);
}

BB_INLINE void copy(struct bb_context context, struct bb_copy range) {
    bb_satb_before_copy(context, range);
    bb_jep522_copy(context, range);
}

static const struct bb_fast_paths post_paths = {BB_WRITE_HOOKS(bb_jep522, bb_jep522_copy)};
static const struct bb_fast_paths paths = {BB_WRITE_HOOKS(whole, copy),
                                           .keep_alive = bb_satb_keep_alive};

BB_DEFINE_BARRIER(g1_post_jep522, post_paths, BB_JEP522_TRAITS | BB_IS_FEATURED,
                  .name = "g1-post-jep522", .family = "card",
                  .summary = "region and null filters, then a conditional mark (JDK 26)",
                  .invariant = BB_JEP522_INVARIANT, .collectors = {&bb_swapping_card_collector});

BB_DEFINE_BARRIER(g1_jep522, paths, BB_SATB_TRAITS | BB_JEP522_TRAITS | BB_IS_FEATURED,
                  .name = "g1-jep522", .family = "both",
                  .summary = "satb and g1-post-jep522: G1's whole barrier from JDK 26",
                  .invariant = "those of satb and of g1-post-jep522",
                  .collectors = {&bb_satb_collector, &bb_swapping_card_collector});
