/* The summary's first table: each barrier's slowdown of each recorded program. */
#ifndef BB_HARNESS_OUTPUT_PROGRAM_GRID_H
#define BB_HARNESS_OUTPUT_PROGRAM_GRID_H

#include "harness/measure/schedule.h"

#include <stdio.h>

/* Prints nothing if no job replays a trace. Returns the other jobs, which the caller frees. */
struct bb_jobs bb_print_program_grid(FILE *stream, struct bb_jobs jobs);

#endif
