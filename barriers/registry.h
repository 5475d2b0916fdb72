#ifndef BB_BARRIERS_REGISTRY_H
#define BB_BARRIERS_REGISTRY_H

#include "barriers/barrier.h"

extern const struct bb_barrier bb_barrier_none;

size_t bb_barrier_count(void);
const struct bb_barrier *bb_barrier_at(size_t index);

/* Null if there is none of that name. */
const struct bb_barrier *bb_barrier_named(const char *name);

#endif
