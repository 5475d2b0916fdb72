/* Evidence about the core, taken between slices: how long a cycle is, how much of the core this
 * thread has, and whether it lost its CPU. None of it depends on the barrier. */
#ifndef BB_HARNESS_MEASURE_PROBE_H
#define BB_HARNESS_MEASURE_PROBE_H

#include "barrierbench/compiler.h"

/* For one CPU, since a processor's cores may be of different kinds. */
struct bb_prober {
    size_t chain_iterations;
    size_t throughput_iterations;
    double chain_iteration_cycles;
    double clock_overhead_ns;
    double tick_ns; /* between two of the kernel's timer interrupts */
};

struct bb_reading {
    float cycle_ns;   /* from the chain; bb_readings_smooth replaces it by a steadier value */
    float chain_ns;   /* a cycle, as this reading alone saw it */
    float group_ns;   /* one group of the throughput probe */
    bool descheduled; /* since the previous reading, and not by its own choice */
};

/* What a thread carries from one reading to the next. */
struct bb_probe_state {
    int64_t now_ns;
    int64_t off_cpu_ns;
    long sleeps;
    long preemptions;
};

/* For the CPU that the calling thread is pinned to. */
struct bb_prober bb_prober_calibrate(void);

/* The cycles in an iteration of the chain, from the best times of an iteration and of one dependent
 * add. */
double bb_chain_iteration_cycles(double iteration_ns, double add_ns);

struct bb_reading bb_take_reading(const struct bb_prober *prober, struct bb_probe_state *state);

/* Whether the thread was kept from its CPU between the two states. */
bool bb_was_descheduled(const struct bb_probe_state *before, const struct bb_probe_state *after);

struct bb_probe_state bb_probe_state_now(void);

/* Whether another thread of this system had the CPU for a good part of that time. */
bool bb_shared_its_cpu(const struct bb_probe_state *before, const struct bb_probe_state *after);

/* An interrupt can only lengthen a chain, so a cycle is a low value among the neighbours'. */
void bb_readings_smooth(struct bb_reading *readings, size_t count);

/* In cycles, so that it does not move with the clock frequency. */
static inline double bb_reading_level(const struct bb_reading *reading) {
    return (double)reading->group_ns / (double)reading->cycle_ns;
}

#endif
