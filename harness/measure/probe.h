/* A reading is taken between slices, and tells the state of the core without depending on the
 * barrier. It times two short loops:
 *  - The chain, in which each instruction waits for the last. It takes a known number of cycles
 * even on a shared core, and so gives the length of a cycle.
 *  - The throughput probe, which fills the core's units, and so slows when a sibling hyperthread
 * runs. It also notes whether the thread lost its CPU since the last reading. */
#ifndef BB_HARNESS_MEASURE_PROBE_H
#define BB_HARNESS_MEASURE_PROBE_H

#include <barrierbench/compiler.h>

/* The probes' calibration. Each CPU has its own, since a processor's cores may be of different
 * kinds. */
struct bb_prober {
    size_t chain_iterations;
    size_t throughput_iterations;
    double chain_iteration_cycles;
    double clock_overhead_ns;
    double tick_ns; /* between two of the operating system's timer interrupts */
};

struct bb_reading {
    float cycle_ns;   /* from the chain; bb_readings_smooth replaces it by a steadier value */
    float chain_ns;   /* a cycle, as this reading alone saw it */
    float group_ns;   /* the time of one group of the throughput probe's instructions */
    bool descheduled; /* since the previous reading, and not by its own choice */
};

/* What a thread carries from one reading to the next. */
struct bb_probe_state {
    int64_t now_ns;
    int64_t off_cpu_ns;
    long sleeps;
    long preemptions;
    long stops;
};

/* From then on, bb_stop_count is how often this process has continued after a stop, such as Ctrl-Z.
 */
void bb_count_stops(void);
long bb_stop_count(void);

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

/* Sets each reading's cycle_ns to the second lowest chain_ns of the five around it. An interrupt
 * can only lengthen a chain, so the low values are the true ones. */
void bb_readings_smooth(struct bb_reading *readings, size_t count);

/* The throughput probe's time. It is in cycles, so that it does not move with the clock frequency.
 */
static inline double bb_reading_level(const struct bb_reading *reading) {
    return (double)reading->group_ns / (double)reading->cycle_ns;
}

#endif
