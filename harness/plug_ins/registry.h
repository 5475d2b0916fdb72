#ifndef BB_HARNESS_PLUG_INS_REGISTRY_H
#define BB_HARNESS_PLUG_INS_REGISTRY_H

#include "support/text.h"

#include <barrierbench/barrier.h>

extern const struct bb_barrier bb_barrier_none;

size_t bb_barrier_count(void);
const struct bb_barrier *bb_barrier_at(size_t index);

enum {
    BB_PLUG_IN_BARRIER_LIMIT = 64
};

/* Appends a plug-in's barrier. Returns null, or the rest of a sentence that begins with it. */
const char *bb_barrier_add(const struct bb_barrier *barrier, const char *path,
                           const char *compiler);

/* The same for a rival (barriers/rivals.h), which no list shows. All come from one file. */
const char *bb_rival_add(const struct bb_barrier *barrier, const char *path, const char *compiler);

/* Each is null if there is none. */
const struct bb_barrier *bb_rival_named(const char *name);
const char *bb_rivals_path(void);

/* An experiment of ours on a production barrier. No runtime ships it and no paper describes it, so
 * tables and rankings keep it apart. */
struct bb_variant {
    const char *name;
    const char *production; /* the barrier that it tries to beat */
    const char *caveat;     /* why a lower figure is no fair win: a sentence, less its subject */
};

/* Null for every other barrier. */
const struct bb_variant *bb_barrier_variant(const struct bb_barrier *barrier);

/* Null if there is none of that name. */
const struct bb_barrier *bb_barrier_named(const char *name);

size_t bb_barrier_option_count(const struct bb_barrier *barrier);

/* In any letter case. Null if the barrier declares no such option. */
const struct bb_barrier_option *bb_barrier_option_named(const struct bb_barrier *barrier,
                                                        const char *name);

/* What `verify` holds it to, as words. Reports rank only barriers whose words are the same. */
struct bb_text bb_barrier_promises(const struct bb_barrier *barrier);

#endif
