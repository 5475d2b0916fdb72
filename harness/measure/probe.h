/* Evidence about the core, taken between slices: how long a cycle is, how much of the core this
 * thread has, and whether it lost its CPU. None of it depends on the barrier. */
#ifndef BB_HARNESS_MEASURE_PROBE_H
#define BB_HARNESS_MEASURE_PROBE_H

#include "queues/compiler.h"

struct bb_prober {
    size_t chain_turns;
    size_t throughput_turns;
    double clock_overhead_ns;
};

struct bb_reading {
    float cycle_ns;   /* from the chain; bb_readings_smooth replaces it by a steadier value */
    float chain_ns;   /* a cycle, as this reading alone saw it */
    float group_ns;   /* one group of the throughput probe */
    bool descheduled; /* since the previous reading, and not by its own choice */
};

/* What a thread carries from one reading to the next. */
struct bb_probe_state {
    int64_t off_cpu_ns;
    long voluntary_switches;
};

/* Makes the probes long enough for this machine's clock. */
struct bb_prober bb_prober_calibrate(void);

struct bb_reading bb_take_reading(const struct bb_prober *prober, struct bb_probe_state *state);

/* An interrupt can only lengthen a chain, so a cycle is a low value among the neighbours'. */
void bb_readings_smooth(struct bb_reading *readings, size_t count);

/* In cycles, so that it does not move with the clock frequency. */
static inline double bb_reading_level(const struct bb_reading *reading) {
    return (double)reading->group_ns / (double)reading->cycle_ns;
}

enum {
    BB_FLOOR_BINS = 1400
};

/* The level of one CPU's probe when nothing else uses its core. */
struct bb_floor {
    uint64_t count;
    uint64_t bins[BB_FLOOR_BINS];
    double level; /* zero until bb_floor_update */
};

void bb_floor_add(struct bb_floor *floor, double level);
void bb_floor_update(struct bb_floor *floor);
bool bb_floor_is_quiet(const struct bb_floor *floor, double level);

/* False for a floor so high that the core cannot have been quiet even once. */
bool bb_floor_is_credible(const struct bb_floor *floor);

/* Probes the calling thread's CPU for a while. Returns the share of readings that were quiet. */
double bb_floor_survey(struct bb_floor *floor, const struct bb_prober *prober, double seconds);

#endif
