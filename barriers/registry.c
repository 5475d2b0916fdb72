#include "barriers/registry.h"

#include <string.h>

/* The one list that a new barrier joins, in the order that tables show. */
// clang-format off
#define BB_BUILT_IN_BARRIERS(each) \
    each(none) \
    each(satb) each(satb_jdk8) each(satb_branchless) each(satb_hoisted) \
    each(card) each(card_cond) each(card_word) \
    each(g1_post) each(g1_post_jep522) each(g1_post_branchless) \
    each(g1) each(g1_jep522) \
    each(boundary) each(object_log) each(field_log) each(zgc) \
    each(rc_plain) each(rc_atomic) each(rc_cas) each(rc_biased) each(rc_elided) \
    each(rc_deferred) each(rc_baker) each(rc_coalescing) each(rc_lxr) each(rc_ulterior) \
    each(rc_weighted) each(rc_buffered)
// clang-format on

#define BB_DECLARE(id) extern const struct bb_barrier bb_barrier_##id;
#define BB_ADDRESS(id) &bb_barrier_##id,

BB_BUILT_IN_BARRIERS(BB_DECLARE) // NOLINT(readability-redundant-declaration)

static const struct bb_barrier *const barriers[] = {BB_BUILT_IN_BARRIERS(BB_ADDRESS)};

size_t bb_barrier_count(void) {
    return BB_LENGTH(barriers);
}

const struct bb_barrier *bb_barrier_at(size_t index) {
    return barriers[index];
}

const struct bb_barrier *bb_barrier_named(const char *name) {
    for (size_t index = 0; index < bb_barrier_count(); index++) {
        if (strcmp(barriers[index]->name, name) == 0) {
            return barriers[index];
        }
    }
    return NULL;
}
