#ifndef BB_HARNESS_CLI_MEMORY_CHECK_H
#define BB_HARNESS_CLI_MEMORY_CHECK_H

#include "harness/cases/selection.h"

/* What a fork of this case needs, for the barrier and its baseline together. With huge pages a
 * collector's tables can take more, and the case is then skipped when its pages are placed. */
uint64_t bb_least_memory_bytes(const struct bb_world_plan *plan);

/* Refuses the run if one of its cases would not fit in memory. */
void bb_require_memory(const struct bb_cases *cases);

#endif
