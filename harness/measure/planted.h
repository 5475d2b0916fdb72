/* Artificial barriers with a known cost planted in them, which the self-check must measure
 * correctly. They run only on the workload `field`. */
#ifndef BB_HARNESS_MEASURE_PLANTED_H
#define BB_HARNESS_MEASURE_PLANTED_H

#include <barrierbench/barrier.h>

enum {
    BB_PLANTED_CHAIN_CYCLES = 16,
    BB_PLANTED_STALL_PERIOD = 10000, /* longer than a slice, so that some slices have no stall */
    BB_PLANTED_STALL_CYCLES = 160000,
};

/* Each store lengthens one chain of dependent adds. The clock is calibrated on another
 * instruction, so this also checks the calibration. */
extern const struct bb_barrier bb_planted_chain;

/* Stalls once in each period. */
extern const struct bb_barrier bb_planted_stall;

#endif
