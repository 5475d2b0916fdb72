/* A round is one turn of the baseline and one of the barrier, each of the same number of slices. */
#ifndef BB_HARNESS_MEASURE_ROUND_H
#define BB_HARNESS_MEASURE_ROUND_H

#include "harness/measure/fork.h"

enum {
    BB_SHORTEST_TURN_SLICES = 8,
    BB_LONGEST_TURN_SLICES = 256
};

/* The cost of an empty slice has been taken off. */
struct bb_slice {
    float ns;
    float counts[BB_GROUP_LIMIT]; /* NaN where the read failed */
    float pause_ns;               /* thread 0's, if an epoch ended here; otherwise NaN */
    uint32_t operations;
    uint16_t reading; /* the one before it; the next is the one after, and then the pause's */
    uint16_t stratum;
    bool ticked; /* the kernel's timer interrupt came */
    bool first_count_stood_still;
};

/* What one thread recorded. */
struct bb_round {
    size_t reading_count;
    struct bb_reading readings[BB_SIDES * (2 * BB_LONGEST_TURN_SLICES + 1)];
    struct bb_slice slices[BB_SIDES][BB_LONGEST_TURN_SLICES];
};

/* Grades the slices of every thread's round, and adds them to the fork's sample. */
void bb_rounds_fold(struct bb_fork *fork, struct bb_round *const *rounds, size_t turn_slices,
                    size_t pass);

void bb_slices_write_header(FILE *file);

#endif
