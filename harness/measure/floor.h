/* The floor: what one CPU's throughput probe reads, in cycles, when nothing else uses its core. */
#ifndef BB_HARNESS_MEASURE_FLOOR_H
#define BB_HARNESS_MEASURE_FLOOR_H

#include "barrierbench/compiler.h"

enum {
    BB_FLOOR_BINS = 1400
};

struct bb_floor {
    double level;  /* zero until bb_floor_update */
    bool is_dense; /* otherwise the readings have no peak, and `level` is merely a low one */
    uint64_t readings;
    double last_levels[2];
    uint64_t steady_bins[BB_FLOOR_BINS]; /* of the readings that agreed with the two before */
};

/* In the order in which they were read. */
void bb_floor_add(struct bb_floor *floor, double level);
void bb_floor_update(struct bb_floor *floor);

bool bb_floor_is_quiet(const struct bb_floor *floor, double level);

/* False unless a whole core could have given this floor. */
bool bb_floor_is_credible(const struct bb_floor *floor);

/* Whether what was judged against the `earlier` level has to be thrown away. */
bool bb_floor_has_moved(double earlier, double now);

#endif
