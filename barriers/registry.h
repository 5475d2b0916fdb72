#ifndef BB_BARRIERS_REGISTRY_H
#define BB_BARRIERS_REGISTRY_H

#include "barriers/barrier.h"

extern const struct bb_barrier bb_barrier_none;

size_t bb_barrier_count(void);
const struct bb_barrier *bb_barrier_at(size_t index);

enum {
    BB_PLUG_IN_BARRIER_LIMIT = 64
};

/* Appends a plug-in's barrier. Returns null, or the rest of a sentence that begins with it. */
const char *bb_barrier_add(const struct bb_barrier *barrier, const char *path,
                           const char *compiler);

/* Null if there is none of that name. */
const struct bb_barrier *bb_barrier_named(const char *name);

#endif
