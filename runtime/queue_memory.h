/* Gives a collector half a queue set in the runtime's memory. */
#ifndef BB_RUNTIME_QUEUE_MEMORY_H
#define BB_RUNTIME_QUEUE_MEMORY_H

#include "queues/queue_set.h"
#include "runtime/runtime.h"

/* Sizes the set for `entries` outstanding entries, within a limit of 64 MiB. Beyond the limit,
 * mutators assist; a set without `assist` is refused. Null on failure. */
struct bb_queue_set *bb_runtime_queue_set(struct bb_runtime *runtime,
                                          struct bb_queue_set_options options, size_t entries);

#endif
