#include "harness/measure/probe.h"

#include "barriers/arch/arch.h"
#include "harness/support/clock.h"

#include <math.h>
#include <stdlib.h>
#include <sys/resource.h>

#include BB_ARCH_FILE(probe.h)

enum {
    SHORTEST_PROBE_NS = 1000,
    LONGEST_PROBE_NS = 50000,
    TICKS_PER_PROBE = 200,
    /* Reading the two clocks is not atomic, so smaller gaps mean nothing. */
    DESCHEDULED_NS = 3000,
    SMOOTHING_REACH = 2,
    FLOOR_RANK = 100,
    READINGS_PER_STRAY = 2000,
};

static const double lowest_level = 0.1;
static const double bin_ratio = 1.005;
static const double quiet_tolerance = 0.04;

/* A group is five or six instructions, with a load and a store. Any x86-64 or Arm server core of
 * the last decade does it in 1.5 cycles or less; half of a core needs 2 or more. */
static const double highest_credible_floor = 1.8;

static __attribute__((noinline)) void run_chain(size_t turns) {
    bb_probe_chain(turns);
}

static __attribute__((noinline)) void run_throughput(size_t turns) {
    static _Thread_local _Alignas(BB_SEPARATE_BYTES) uint64_t words[BB_PROBE_WORDS];
    bb_probe_throughput(&words, turns);
}

static size_t turns_lasting(void (*run)(size_t turns), double wanted_ns) {
    enum {
        TRIAL_TURNS = 2048,
        TRIALS = 16
    };
    int64_t fastest_ns = INT64_MAX;
    for (int trial = 0; trial < TRIALS; trial++) {
        int64_t start_ns = bb_now_ns();
        run(TRIAL_TURNS);
        int64_t elapsed_ns = bb_now_ns() - start_ns;
        fastest_ns = elapsed_ns < fastest_ns ? elapsed_ns : fastest_ns;
    }
    /* A power of two, so that every process on a machine runs the same probe. */
    double turns = wanted_ns * TRIAL_TURNS / fmax((double)fastest_ns, 1);
    return (size_t)1 << (unsigned)fmax(ceil(log2(turns)), 6);
}

struct bb_prober bb_prober_calibrate(void) {
    enum {
        TRIALS = 64,
        READS = 32
    };
    double overhead_ns = INFINITY;
    double tick_ns = INFINITY;
    for (int trial = 0; trial < TRIALS || isinf(tick_ns); trial++) {
        int64_t start_ns = bb_now_ns();
        int64_t previous_ns = start_ns;
        for (int read = 0; read < READS; read++) {
            int64_t now_ns = bb_now_ns();
            tick_ns =
                now_ns > previous_ns ? fmin(tick_ns, (double)(now_ns - previous_ns)) : tick_ns;
            previous_ns = now_ns;
        }
        overhead_ns = fmin(overhead_ns, (double)(previous_ns - start_ns) / READS);
    }
    /* A clock that never repeats a value ticks faster than it can be read. */
    double coarseness_ns = tick_ns > overhead_ns ? TICKS_PER_PROBE * tick_ns : 20 * overhead_ns;
    double probe_ns = fmin(fmax(SHORTEST_PROBE_NS, coarseness_ns), LONGEST_PROBE_NS);
    return (struct bb_prober){turns_lasting(run_chain, probe_ns),
                              turns_lasting(run_throughput, probe_ns), overhead_ns};
}

/* A thread that slept on a lock did so because of its barrier, and that cost stays in. */
static bool was_descheduled(struct bb_probe_state *state) {
    int64_t off_cpu_ns = bb_now_ns() - bb_thread_cpu_ns();
    bool was_away = llabs(off_cpu_ns - state->off_cpu_ns) > DESCHEDULED_NS;
    state->off_cpu_ns = off_cpu_ns;
    if (!was_away) {
        return false;
    }
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    bool slept = usage.ru_nvcsw != state->voluntary_switches;
    state->voluntary_switches = usage.ru_nvcsw;
    return !slept;
}

struct bb_reading bb_take_reading(const struct bb_prober *prober, struct bb_probe_state *state) {
    struct bb_reading reading = {.descheduled = was_descheduled(state)};
    /* Brings back what the slice evicted, or a barrier that misses would fail its own probe. */
    run_chain(1);
    run_throughput(2);
    bb_cpu_drain();
    int64_t start_ns = bb_now_ns();
    run_chain(prober->chain_turns);
    int64_t middle_ns = bb_now_ns();
    run_throughput(prober->throughput_turns);
    int64_t end_ns = bb_now_ns();

    double chain_ns = fmax((double)(middle_ns - start_ns) - prober->clock_overhead_ns, 1);
    double throughput_ns = fmax((double)(end_ns - middle_ns) - prober->clock_overhead_ns, 1);
    reading.chain_ns = (float)(chain_ns / (double)(prober->chain_turns * BB_CHAIN_TURN_CYCLES));
    reading.cycle_ns = reading.chain_ns;
    reading.group_ns =
        (float)(throughput_ns / (double)(prober->throughput_turns * BB_PROBE_TURN_GROUPS));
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

void bb_floor_add(struct bb_floor *floor, double level) {
    double bin = log(fmax(level / lowest_level, 1)) / log(bin_ratio);
    floor->bins[bb_min((size_t)bin, BB_FLOOR_BINS - 1)]++;
    floor->count++;
}

/* A few readings fall too low, when their chains were all slowed, so the floor is not the minimum.
 * It rises only as fast as such strays could collect, so a long busy spell hardly moves it. */
void bb_floor_update(struct bb_floor *floor) {
    uint64_t rank = bb_min(FLOOR_RANK + floor->count / READINGS_PER_STRAY, floor->count / 4 + 1);
    uint64_t seen = 0;
    size_t bin = 0;
    while (bin < BB_FLOOR_BINS - 1 && (seen += floor->bins[bin]) < rank) {
        bin++;
    }
    floor->level = lowest_level * pow(bin_ratio, (double)bin + 0.5);
}

bool bb_floor_is_quiet(const struct bb_floor *floor, double level) {
    return fabs(level - floor->level) <= quiet_tolerance * floor->level;
}

bool bb_floor_is_credible(const struct bb_floor *floor) {
    return floor->level <= highest_credible_floor;
}

double bb_floor_survey(struct bb_floor *floor, const struct bb_prober *prober, double seconds) {
    struct bb_probe_state state = {0};
    struct bb_reading readings[64];
    int64_t end_ns = bb_now_ns() + (int64_t)(seconds * 1e9);
    do {
        for (size_t index = 0; index < BB_LENGTH(readings); index++) {
            readings[index] = bb_take_reading(prober, &state);
        }
        bb_readings_smooth(readings, BB_LENGTH(readings));
        for (size_t index = 0; index < BB_LENGTH(readings); index++) {
            bb_floor_add(floor, bb_reading_level(&readings[index]));
        }
    } while (bb_now_ns() < end_ns);
    bb_floor_update(floor);

    uint64_t quiet = 0;
    for (size_t bin = 0; bin < BB_FLOOR_BINS; bin++) {
        if (bb_floor_is_quiet(floor, lowest_level * pow(bin_ratio, (double)bin + 0.5))) {
            quiet += floor->bins[bin];
        }
    }
    return (double)quiet / (double)floor->count;
}
