/* The floor is what one CPU's throughput probe (probe.h) reads, in cycles, when nothing else uses
 * its core. It differs between processors, so it is learnt from a histogram of the readings. A
 * slice is quiet if the readings before and after it are close to the floor. */
#ifndef BB_HARNESS_MEASURE_FLOOR_H
#define BB_HARNESS_MEASURE_FLOOR_H

#include <barrierbench/compiler.h>

enum {
    BB_FLOOR_BINS = 1400
};

struct bb_floor {
    double level;  /* zero until bb_floor_update */
    bool is_dense; /* the histogram has a peak; if not, `level` is merely a low reading */
    uint64_t readings;
    double last_levels[2];
    uint64_t steady_bins[BB_FLOOR_BINS]; /* counts readings that agreed with the two before */
};

/* Add readings in the order in which they were taken. `level` changes only in bb_floor_update. */
void bb_floor_add(struct bb_floor *floor, double level);
void bb_floor_update(struct bb_floor *floor);

bool bb_floor_is_quiet(const struct bb_floor *floor, double level);

/* False if there is no peak, or it is too slow for a core that the thread has to itself. A sibling
 * hyperthread that is busy without a break makes such a peak. */
bool bb_floor_is_credible(const struct bb_floor *floor);

/* Whether what was judged against the `earlier` level has to be thrown away. */
bool bb_floor_has_moved(double earlier, double now);

#endif
