#include "harness/measure/worker.h"

#include "harness/machine/pulse.h"
#include "support/clock.h"

#include <math.h>

#include BB_ARCH_FILE(support/arch/probe)

/* Never inlined, so that the empty slices run the very same instructions as the real ones. */
static __attribute__((noinline)) struct bb_slice time_slice(struct bb_worker *worker,
                                                            enum bb_side side, size_t operations) {
    long long before[BB_GROUP_LIMIT];
    long long after[BB_GROUP_LIMIT];
    bool counted = worker->counts_per_slice > 0 && bb_event_set_read(&worker->events, before);
    int64_t tick_before_ns = bb_clock_ns(CLOCK_MONOTONIC_COARSE);
    bb_cpu_drain();
    int64_t start_ns = bb_now_ns();
    size_t done = worker->subject->run(worker->state, side, worker->thread, operations);
    bb_cpu_drain();
    int64_t end_ns = bb_now_ns();
    bool ticked = bb_clock_ns(CLOCK_MONOTONIC_COARSE) != tick_before_ns;
    counted = counted && bb_event_set_read(&worker->events, after);

    const struct bb_slice *empty = &worker->empty_slices[side];
    struct bb_slice slice = {.ns = (float)(end_ns - start_ns) - empty->ns,
                             .pause_ns = NAN,
                             .operations = (uint32_t)done,
                             .ticked = ticked,
                             .first_count_stood_still = counted && after[0] == before[0]};
    for (size_t index = 0; index < worker->counts_per_slice; index++) {
        slice.counts[index] =
            counted ? (float)(after[index] - before[index]) - empty->counts[index] : NAN;
    }
    return slice;
}

void bb_worker_calibrate(struct bb_worker *worker) {
    enum {
        ATTEMPTS = 15
    };
    for (enum bb_side side = 0; side < BB_SIDES; side++) {
        double ns[ATTEMPTS];
        double counts[BB_GROUP_LIMIT][ATTEMPTS];
        struct bb_slice *empty = &worker->empty_slices[side];
        *empty = (struct bb_slice){0};
        for (size_t attempt = 0; attempt < ATTEMPTS; attempt++) {
            struct bb_slice slice = time_slice(worker, side, 0);
            ns[attempt] = slice.ns;
            for (size_t index = 0; index < worker->counts_per_slice; index++) {
                counts[index][attempt] = slice.counts[index];
            }
        }
        empty->ns = (float)bb_median(ns, ATTEMPTS);
        for (size_t index = 0; index < worker->counts_per_slice; index++) {
            empty->counts[index] = (float)bb_median(counts[index], ATTEMPTS);
        }
    }
}

/* True if a pause follows that slice. */
static bool advance(struct bb_worker *worker, enum bb_side side) {
    if (worker->thread == 0) {
        bb_pulse_beat();
    }
    worker->positions[side] = (worker->positions[side] + 1) % worker->pace.slices_per_epoch;
    const struct bb_subject *subject = worker->subject;
    return subject->end_epoch && (worker->positions[side] == 0 ||
                                  (subject->pauses_after &&
                                   subject->pauses_after(worker->state, worker->positions[side])));
}

/* Thread 0 runs the collector while the others wait, so all must have finished their slice. Returns
 * the pause's CPU time on thread 0, less the cost of reading the clock; NaN on the others. */
static float end_epoch(struct bb_worker *worker, enum bb_side side) {
    float pause_ns = NAN;
    if (worker->thread == 0) {
        if (worker->subject->hold_collector) {
            worker->subject->hold_collector(worker->state);
        }
        int64_t earlier_ns = bb_thread_cpu_ns();
        int64_t start_ns = bb_thread_cpu_ns();
        if (worker->subject->end_epoch(worker->state, side)) {
            pause_ns = (float)(bb_thread_cpu_ns() - start_ns - (start_ns - earlier_ns));
        }
        if (worker->subject->tidy) {
            worker->subject->tidy(worker->state, side);
        }
    }
    bb_team_meet(worker->team);
    return pause_ns;
}

static void before_slice(struct bb_worker *worker, enum bb_side side, bool is_timed) {
    if (worker->subject->before_slice) {
        worker->subject->before_slice(worker->state, side, worker->thread, is_timed);
    }
}

void bb_worker_run_untimed(struct bb_worker *worker, enum bb_side side, size_t slices) {
    if (worker->thread == 0 && worker->subject->begin_turn) {
        worker->subject->begin_turn(worker->state, side);
    }
    bb_team_meet(worker->team);
    for (size_t slice = 0; slice < slices; slice++) {
        before_slice(worker, side, false);
        size_t done = worker->subject->run(worker->state, side, worker->thread,
                                           worker->pace.slice_operations);
        worker->barrier_operations += side == BB_BARRIER ? done : 0;
        bb_team_meet(worker->team);
        if (advance(worker, side)) {
            end_epoch(worker, side);
        }
    }
}

static void take_reading(struct bb_worker *worker) {
    struct bb_round *round = &worker->round;
    round->readings[round->reading_count++] = bb_take_reading(worker->prober, &worker->probe_state);
}

static void run_timed(struct bb_worker *worker, enum bb_side side, size_t slices) {
    take_reading(worker);
    for (size_t index = 0; index < slices; index++) {
        struct bb_slice *slice = &worker->round.slices[side][index];
        before_slice(worker, side, true);
        bb_team_meet(worker->team);
        *slice = time_slice(worker, side, worker->pace.slice_operations);
        bb_team_meet(worker->team);
        slice->reading = (uint16_t)(worker->round.reading_count - 1);
        slice->stratum = (uint16_t)bb_stratum_of(worker->positions[side] >> worker->halvings,
                                                 worker->pace.slices_per_epoch >> worker->halvings);
        worker->barrier_operations += side == BB_BARRIER ? slice->operations : 0;
        take_reading(worker);
        if (advance(worker, side)) {
            slice->pause_ns = end_epoch(worker, side);
            take_reading(worker);
        }
    }
}

void bb_worker_run_round(struct bb_worker *worker, enum bb_side first, size_t warming_slices,
                         size_t timed_slices) {
    worker->round.reading_count = 0;
    for (size_t turn = 0; turn < BB_SIDES; turn++) {
        enum bb_side side = (enum bb_side)((first + turn) % BB_SIDES);
        bb_worker_run_untimed(worker, side, warming_slices);
        run_timed(worker, side, timed_slices);
    }
}
