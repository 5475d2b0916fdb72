#include "harness/measure/probe.h"

#include "support/clock.h"
#include <barrierbench/arch.h>

#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>

#include BB_ARCH_FILE(support/arch/probe)

enum {
    SHORTEST_PROBE_NS = 1000,
    LONGEST_PROBE_NS = 50000,
    CLOCK_STEPS_PER_PROBE = 200,
    CALIBRATION_ITERATIONS = 2048,
    /* Time off the CPU is the wall clock less the thread's CPU clock. They are read one after the
     * other, so a smaller gap than this means nothing. */
    SHORTEST_GAP_NS = 3000,
    SMOOTHING_REACH = 2,
};

static const double interrupts_share = 0.01;
static const double shared_cpu_share = 0.2;

static __attribute__((noinline)) void run_chain(size_t iterations) {
    bb_probe_chain(iterations);
}

static __attribute__((noinline)) void run_throughput(size_t iterations) {
    static _Thread_local _Alignas(BB_SEPARATE_BYTES) uint64_t words[BB_PROBE_WORDS];
    bb_probe_throughput(&words, iterations);
}

static __attribute__((noinline)) void run_adds(size_t iterations) {
    uint64_t value = 0;
    for (size_t done = 0; done < iterations; done++) {
        value = bb_probe_add_chain(value, iterations);
    }
}

static double time_iteration_ns(void (*run)(size_t iterations)) {
    int64_t start_ns = bb_now_ns();
    run(CALIBRATION_ITERATIONS);
    return fmax((double)(bb_now_ns() - start_ns), 1) / CALIBRATION_ITERATIONS;
}

/* Rounded to a power of two, so that noise in the calibration seldom changes the probe between
 * runs. */
static size_t iterations_lasting(double wanted_ns, double each_ns) {
    return (size_t)1 << (unsigned)fmax(ceil(log2(wanted_ns / each_ns)), 6);
}

/* An add takes one cycle everywhere, but a link of the chain takes more on some cores. A busy
 * sibling slows the adds more than the chain, so the ratio can only be too small: hence the lower
 * limit. */
double bb_chain_iteration_cycles(double iteration_ns, double add_ns) {
    double link_cycles = round(iteration_ns / BB_CHAIN_ITERATION_LINKS / add_ns);
    return fmax(link_cycles * BB_CHAIN_ITERATION_LINKS, BB_CHAIN_ITERATION_CYCLES);
}

/* Returns how long a probe must be for this clock. */
static double calibrate_clock(struct bb_prober *prober) {
    enum {
        ATTEMPTS = 64,
        READS = 32
    };
    double overhead_ns = INFINITY;
    double step_ns = INFINITY;
    for (int attempt = 0; attempt < ATTEMPTS || isinf(step_ns); attempt++) {
        int64_t start_ns = bb_now_ns();
        int64_t previous_ns = start_ns;
        for (int read = 0; read < READS; read++) {
            int64_t now_ns = bb_now_ns();
            step_ns =
                now_ns > previous_ns ? fmin(step_ns, (double)(now_ns - previous_ns)) : step_ns;
            previous_ns = now_ns;
        }
        overhead_ns = fmin(overhead_ns, (double)(previous_ns - start_ns) / READS);
    }
    struct timespec tick = {0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    prober->tick_ns = (double)tick.tv_nsec;
    prober->clock_overhead_ns = overhead_ns;
    /* A clock that never repeats a value steps faster than it can be read. */
    double coarse_ns = step_ns > overhead_ns ? CLOCK_STEPS_PER_PROBE * step_ns : 20 * overhead_ns;
    return fmin(fmax(SHORTEST_PROBE_NS, coarse_ns), LONGEST_PROBE_NS);
}

struct bb_prober bb_prober_calibrate(void) {
    enum {
        ATTEMPTS = 24
    };
    struct bb_prober prober;
    double probe_ns = calibrate_clock(&prober);
    double chain_ns = INFINITY;
    double adds_ns = INFINITY;
    double throughput_ns = INFINITY;
    /* Interleaved, so that a change of clock frequency affects all three alike. */
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        adds_ns = fmin(adds_ns, time_iteration_ns(run_adds));
        chain_ns = fmin(chain_ns, time_iteration_ns(run_chain));
        throughput_ns = fmin(throughput_ns, time_iteration_ns(run_throughput));
    }
    prober.chain_iterations = iterations_lasting(probe_ns, chain_ns);
    prober.throughput_iterations = iterations_lasting(probe_ns, throughput_ns);
    prober.chain_iteration_cycles =
        bb_chain_iteration_cycles(chain_ns, adds_ns / BB_ADD_CHAIN_CYCLES);
    return prober;
}

static long stop_count;

static void note_continuation(int number) {
    (void)number;
    __atomic_fetch_add(&stop_count, 1, __ATOMIC_RELAXED);
}

void bb_count_stops(void) {
    sigaction(SIGCONT, &(struct sigaction){.sa_handler = note_continuation, .sa_flags = SA_RESTART},
              NULL);
}

long bb_stop_count(void) {
    return __atomic_load_n(&stop_count, __ATOMIC_RELAXED);
}

/* A thread that slept on a lock did so because of its barrier, and that cost stays in; but Linux
 * counts a stop as a sleep too. Time that is missing with no switch at all went to the hypervisor
 * or, on some kernels, to interrupts. A long slice always has a few of those. */
bool bb_was_descheduled(const struct bb_probe_state *before, const struct bb_probe_state *after) {
    double gap_ns = (double)llabs(after->off_cpu_ns - before->off_cpu_ns);
    if (gap_ns <= SHORTEST_GAP_NS || after->sleeps != before->sleeps) {
        return after->stops != before->stops;
    }
    return after->preemptions != before->preemptions ||
           gap_ns > interrupts_share * (double)(after->now_ns - before->now_ns);
}

bool bb_shared_its_cpu(const struct bb_probe_state *before, const struct bb_probe_state *after) {
    return after->preemptions != before->preemptions &&
           (double)(after->off_cpu_ns - before->off_cpu_ns) >
               shared_cpu_share * (double)(after->now_ns - before->now_ns);
}

static void read_clocks(struct bb_probe_state *state) {
    state->now_ns = bb_now_ns();
    state->off_cpu_ns = state->now_ns - bb_thread_cpu_ns();
}

struct bb_probe_state bb_probe_state_now(void) {
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    struct bb_probe_state state = {
        .sleeps = usage.ru_nvcsw, .preemptions = usage.ru_nivcsw, .stops = bb_stop_count()};
    read_clocks(&state);
    return state;
}

static bool was_descheduled(struct bb_probe_state *state) {
    struct bb_probe_state before = *state;
    read_clocks(state);
    /* Counting the switches is too slow to do at every reading. */
    if (llabs(state->off_cpu_ns - before.off_cpu_ns) > SHORTEST_GAP_NS) {
        *state = bb_probe_state_now();
    }
    return bb_was_descheduled(&before, state);
}

struct bb_reading bb_take_reading(const struct bb_prober *prober, struct bb_probe_state *state) {
    struct bb_reading reading = {.descheduled = was_descheduled(state)};
    /* The slice may have pushed the probe's code and data out of the caches. Without this warm-up,
     * a case with a large working set would make its own core look busy. */
    run_chain(1);
    run_throughput(2);
    bb_cpu_drain();
    int64_t start_ns = bb_now_ns();
    run_chain(prober->chain_iterations);
    int64_t middle_ns = bb_now_ns();
    run_throughput(prober->throughput_iterations);
    int64_t end_ns = bb_now_ns();

    double chain_ns = fmax((double)(middle_ns - start_ns) - prober->clock_overhead_ns, 1);
    double throughput_ns = fmax((double)(end_ns - middle_ns) - prober->clock_overhead_ns, 1);
    reading.chain_ns =
        (float)(chain_ns / ((double)prober->chain_iterations * prober->chain_iteration_cycles));
    reading.cycle_ns = reading.chain_ns;
    reading.group_ns = (float)(throughput_ns /
                               (double)(prober->throughput_iterations * BB_PROBE_ITERATION_GROUPS));
    return reading;
}

void bb_readings_smooth(struct bb_reading *readings, size_t count) {
    size_t width = bb_min(2 * SMOOTHING_REACH + 1, count);
    for (size_t index = 0; width > 1 && index < count; index++) {
        size_t first = bb_min(index - bb_min(index, SMOOTHING_REACH), count - width);
        float lowest = INFINITY;
        float second_lowest = INFINITY;
        for (size_t neighbour = first; neighbour < first + width; neighbour++) {
            float chain_ns = readings[neighbour].chain_ns;
            second_lowest = fminf(second_lowest, fmaxf(lowest, chain_ns));
            lowest = fminf(lowest, chain_ns);
        }
        readings[index].cycle_ns = second_lowest;
    }
}
