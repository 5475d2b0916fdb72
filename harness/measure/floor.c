/* A quiet core gives the same reading again and again, so it makes a narrow peak. A busy sibling
 * smears the readings upwards, and a few scatter downwards when the cycle that they are divided by
 * was read too long. So the floor is the lowest peak, and not the lowest readings, however many of
 * those collect in a long run. */
#include "harness/measure/floor.h"

#include <barrierbench/arch.h>

#include <math.h>

#include BB_ARCH_FILE(support/arch/probe)

enum {
    PEAK_BINS = 8, /* 4% wide */
    /* A peak holds this many times as much as the equal width on either side of it. */
    PEAK_PROMINENCE = 2,
    SMALLEST_PEAK = 30,
    READINGS_PER_PEAK_READING = 2000,
};

static const double lowest_level = 0.1;
static const double bin_ratio = 1.005;
static const double steady_tolerance = 0.02;
static const double quiet_tolerance = 0.04;
static const double moved_tolerance = 0.03;

static bool is_near(double level, double other, double tolerance) {
    return fabs(level - other) <= tolerance * other;
}

void bb_floor_add(struct bb_floor *floor, double level) {
    if (is_near(floor->last_levels[0], level, steady_tolerance) &&
        is_near(floor->last_levels[1], level, steady_tolerance)) {
        double bin = log(fmax(level / lowest_level, 1)) / log(bin_ratio);
        floor->steady_bins[bb_min((size_t)bin, BB_FLOOR_BINS - 1)]++;
    }
    floor->last_levels[floor->readings++ % 2] = level;
}

/* `below[bin]` readings lie under each bin. Returns the level of the one with this rank. */
static double level_of_rank(const uint64_t *below, uint64_t rank) {
    size_t bin = 0;
    while (bin < BB_FLOOR_BINS - 1 && below[bin + 1] <= rank) {
        bin++;
    }
    return lowest_level * pow(bin_ratio, (double)bin + 0.5);
}

static uint64_t window_count(const uint64_t *below, size_t first) {
    return below[first + PEAK_BINS] - below[first];
}

void bb_floor_update(struct bb_floor *floor) {
    uint64_t below[BB_FLOOR_BINS + 1] = {0};
    for (size_t bin = 0; bin < BB_FLOOR_BINS; bin++) {
        below[bin + 1] = below[bin] + floor->steady_bins[bin];
    }
    uint64_t smallest = SMALLEST_PEAK + floor->readings / READINGS_PER_PEAK_READING;
    for (size_t first = PEAK_BINS; first + PEAK_BINS <= BB_FLOOR_BINS - PEAK_BINS; first++) {
        uint64_t count = window_count(below, first);
        uint64_t beside =
            bb_max(window_count(below, first - PEAK_BINS), window_count(below, first + PEAK_BINS));
        /* The window slides on until it holds all that it can of the peak. */
        if (count >= smallest && count >= PEAK_PROMINENCE * beside &&
            window_count(below, first + 1) <= count) {
            floor->level = level_of_rank(below, below[first] + count / 2);
            floor->is_dense = true;
            return;
        }
    }
    floor->level = level_of_rank(below, below[BB_FLOOR_BINS] / 10);
    floor->is_dense = false;
}

bool bb_floor_is_quiet(const struct bb_floor *floor, double level) {
    return is_near(level, floor->level, quiet_tolerance);
}

bool bb_floor_is_credible(const struct bb_floor *floor) {
    return floor->is_dense && floor->level <= bb_probe_highest_floor();
}

bool bb_floor_has_moved(double earlier, double now) {
    return !is_near(earlier, now, moved_tolerance);
}
