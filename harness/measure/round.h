/* A slice is one timed call of a kernel, some microseconds long. A turn is a run of slices of one
 * side, and a round is a turn of each side, of equal length. Nothing is judged while a round runs:
 * its slices and probe readings are only recorded, and graded afterwards. */
#ifndef BB_HARNESS_MEASURE_ROUND_H
#define BB_HARNESS_MEASURE_ROUND_H

#include "harness/measure/fork.h"

enum {
    BB_SHORTEST_TURN_SLICES = 8,
    BB_LONGEST_TURN_SLICES = 256
};

/* The times and counts are net of what a slice of no operations reads. */
struct bb_slice {
    float ns;
    float counts[BB_GROUP_LIMIT]; /* NaN where the read failed */
    float pause_ns;               /* thread 0's, if an epoch ended here; otherwise NaN */
    uint32_t operations;
    uint16_t reading; /* index of the reading before it; then come those after it and its pause */
    uint16_t stratum; /* the part of the epoch that it lies in: see statistics.h */
    bool ticked;      /* the operating system's timer interrupted it */
    bool first_count_stood_still;
};

/* What one thread recorded. */
struct bb_round {
    size_t reading_count;
    struct bb_reading readings[BB_SIDES * (2 * BB_LONGEST_TURN_SLICES + 1)];
    struct bb_slice slices[BB_SIDES][BB_LONGEST_TURN_SLICES];
};

/* Grades the slices of every thread's round, and adds them to the fork's sample. */
void bb_rounds_grade(struct bb_fork *fork, struct bb_round *const *rounds, size_t turn_slices,
                     size_t pass);

void bb_slices_write_header(FILE *file);

#endif
