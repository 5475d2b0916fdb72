/* Whether other work is emptying the last-level cache. No probe of the core shows that, and it can
 * treble the cost of a case whose heap would otherwise stay there. */
#ifndef BB_HARNESS_MEASURE_SHARED_CACHE_H
#define BB_HARNESS_MEASURE_SHARED_CACHE_H

#include "harness/machine/topology.h"

/* Fills a small part of the cache and leaves it alone for `reuse_ns`, or 5 ms at most. True if it
 * then takes over twice as long to read; false also where the caches' sizes are unknown. */
bool bb_shared_cache_is_taken(const struct bb_topology *topology, double reuse_ns);

#endif
