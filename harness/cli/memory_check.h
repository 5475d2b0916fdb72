#ifndef BB_HARNESS_CLI_MEMORY_CHECK_H
#define BB_HARNESS_CLI_MEMORY_CHECK_H

#include "harness/cases/selection.h"

/* Refuses the run if one of its cases would not fit in memory. */
void bb_require_memory(const struct bb_cases *cases);

#endif
