#include "harness/measure/core.h"

#include "support/clock.h"
#include <barrierbench/arch.h>

#include <math.h>

#include BB_ARCH_FILE(support/arch/probe)

enum {
    RUNS_AT_ONCE = 48,
    LOOP_SLOTS = 64,
    FEWEST_RUNS = 10,
};

static const double same_speed_tolerance = 0.05;

/* Like a workload's loop, and unlike the probe, it stores through addresses that it has loaded. It
 * lasts about as long as the probe does. */
static __attribute__((noinline)) double time_test_loop_ns(const struct bb_prober *prober) {
    volatile uintptr_t slots[LOOP_SLOTS];
    volatile uintptr_t *volatile addresses[LOOP_SLOTS];
    for (size_t index = 0; index < LOOP_SLOTS; index++) {
        addresses[index] = &slots[index];
    }
    size_t passes = prober->throughput_iterations * BB_PROBE_ITERATION_GROUPS / LOOP_SLOTS;
    bb_cpu_drain();
    int64_t start_ns = bb_now_ns();
    for (size_t pass = 0; pass < passes; pass++) {
#pragma GCC unroll 64
        for (size_t index = 0; index < LOOP_SLOTS; index++) {
            *addresses[index] = pass + index;
        }
    }
    return fmax((double)(bb_now_ns() - start_ns), 1);
}

size_t bb_core_add_runs(struct bb_core *core, const struct bb_reading *readings,
                        const double *loop_ns, size_t run_count) {
    struct bb_floor *floor = &core->floor;
    for (size_t index = 0; index <= run_count; index++) {
        bb_floor_add(floor, bb_reading_level(&readings[index]));
    }
    bb_floor_update(floor);
    if (bb_floor_has_moved(core->runs_floor_level, floor->level)) {
        core->at_floor = core->off_floor = (struct bb_test_loop_runs){0};
        core->runs_floor_level = floor->level;
    }
    size_t quiet_count = 0;
    for (size_t index = 0; index < run_count; index++) {
        bool before = bb_floor_is_quiet(floor, bb_reading_level(&readings[index]));
        bool after = bb_floor_is_quiet(floor, bb_reading_level(&readings[index + 1]));
        if (before == after) {
            struct bb_test_loop_runs *runs = before ? &core->at_floor : &core->off_floor;
            runs->count++;
            runs->speed_sum += readings[index].cycle_ns / loop_ns[index];
            quiet_count += before && bb_floor_is_credible(floor);
        }
    }
    return quiet_count;
}

double bb_core_survey(struct bb_core *core, double seconds) {
    struct bb_probe_state state = {0};
    size_t run_count = 0;
    size_t quiet_count = 0;
    int64_t end_ns = bb_now_ns() + (int64_t)(seconds * 1e9);
    do {
        struct bb_reading readings[RUNS_AT_ONCE + 1] = {bb_take_reading(&core->prober, &state)};
        double loop_ns[RUNS_AT_ONCE];
        for (size_t index = 0; index < RUNS_AT_ONCE; index++) {
            loop_ns[index] = time_test_loop_ns(&core->prober);
            readings[index + 1] = bb_take_reading(&core->prober, &state);
        }
        bb_readings_smooth(readings, BB_LENGTH(readings));
        quiet_count += bb_core_add_runs(core, readings, loop_ns, RUNS_AT_ONCE);
        run_count += RUNS_AT_ONCE;
    } while (bb_now_ns() < end_ns);
    return (double)quiet_count / (double)run_count;
}

struct bb_diagnosis bb_core_diagnosis(const struct bb_core *core) {
    static const char wait_or_move[] = "try again later, or another CPU with --cpus";
    static const char other_core[] =
        "rows will be noisy on this kind of core; use a sweep's repeats";
    const struct bb_test_loop_runs *at_floor = &core->at_floor;
    const struct bb_test_loop_runs *off_floor = &core->off_floor;
    if (at_floor->count >= FEWEST_RUNS && off_floor->count >= FEWEST_RUNS) {
        double ratio =
            at_floor->speed_sum / at_floor->count * off_floor->count / off_floor->speed_sum;
        double change = fmax(ratio, 1 / ratio) - 1;
        if (change > same_speed_tolerance) {
            return (struct bb_diagnosis){
                bb_format("the host is busy: other work on this core changes a test loop's time "
                          "by %.0f%%",
                          100 * change),
                wait_or_move};
        }
        if (off_floor->count > at_floor->count) {
            return (struct bb_diagnosis){
                bb_format("the probe misreads this core: its readings vary while a test loop's "
                          "time does not"),
                other_core};
        }
    }
    if (bb_floor_is_credible(&core->floor)) {
        return (struct bb_diagnosis){
            bb_format("the host is probably busy, since the probe has seen this core quiet"),
            wait_or_move};
    }
    /* Readings that never change give the test loop nothing to compare. */
    return (struct bb_diagnosis){
        bb_format(
            "the probe never read as a quiet core does (%.2f cycles, for at most %.2f): either "
            "the host is busy without a break, or the probe misreads this core",
            core->floor.level, bb_probe_highest_floor()),
        "'barrierbench doctor --time 30s' watches for a break"};
}
