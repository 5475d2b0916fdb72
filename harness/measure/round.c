#include "harness/measure/round.h"

#include <math.h>

enum {
    SLICES_FORMAT_VERSION = 1
};

/* A slice that the timer interrupted is dropped only if it is shorter than this share of the
 * timer's period. A long slice is more likely to be interrupted, so dropping those too would remove
 * just the slices that hold a barrier's rare, long costs. */
static const double short_slice_ticks = 0.05;

struct grading {
    struct bb_fork *fork;
    struct bb_round *const *rounds;
    size_t pass;
    bool trusts_probes;
};

/* If any thread lost its CPU, the others ran without its contention, so the slice is spoilt for
 * all. */
static bool lost_cpu(const struct grading *grading, enum bb_side side, size_t index) {
    for (unsigned thread = 0; thread < grading->fork->experiment->threads; thread++) {
        const struct bb_round *round = grading->rounds[thread];
        if (round->readings[round->slices[side][index].reading + 1].descheduled) {
            return true;
        }
    }
    return false;
}

static bool was_quiet(const struct grading *grading, unsigned thread, size_t reading) {
    const struct bb_floor *floor = &bb_fork_core(grading->fork, thread)->floor;
    return !grading->trusts_probes ||
           (bb_floor_is_credible(floor) &&
            bb_floor_is_quiet(floor,
                              bb_reading_level(&grading->rounds[thread]->readings[reading])));
}

static enum bb_grade grade_of(const struct grading *grading, unsigned thread,
                              const struct bb_slice *slice) {
    double tick_ns = bb_fork_core(grading->fork, thread)->prober.tick_ns;
    bool interrupted = slice->ticked && slice->ns < short_slice_ticks * tick_ns;
    return !interrupted && was_quiet(grading, thread, slice->reading) &&
                   was_quiet(grading, thread, slice->reading + 1U)
               ? BB_QUIET
               : BB_SCHEDULED;
}

static double cycle_ns(const struct bb_round *round, const struct bb_slice *slice) {
    const struct bb_reading *readings = round->readings + slice->reading;
    return (double)(readings[0].cycle_ns + readings[1].cycle_ns) / 2;
}

void bb_slices_write_header(FILE *file) {
    fputs("slices_version,case,threads,repetition,cluster,thread,stratum,grade,probe_floor", file);
    for (enum bb_side side = 0; side < BB_SIDES; side++) {
        const char *prefix = side == BB_BASELINE ? "baseline_" : "";
        fprintf(file, ",%soperations,%sns,%scycle_ns,%sprobe_before,%sprobe_after", prefix, prefix,
                prefix, prefix, prefix);
    }
    fputs(",baseline_own_grade,own_grade\r\n", file);
}

static void write_pair(const struct grading *grading, unsigned thread, size_t index,
                       const enum bb_grade grades[BB_SIDES]) {
    static const char *const grade_names[BB_GRADES] = {"quiet", "busy", "descheduled"};
    const struct bb_fork *fork = grading->fork;
    const struct bb_round *round = grading->rounds[thread];
    fprintf(fork->slices, "%d,%s,%u,%u,%zu,%u,%u,%s,%.4f", SLICES_FORMAT_VERSION,
            fork->experiment->name.chars, fork->experiment->threads, fork->repetition, fork->number,
            thread, round->slices[BB_BARRIER][index].stratum,
            grade_names[bb_max(grades[BB_BASELINE], grades[BB_BARRIER])],
            bb_fork_core(fork, thread)->floor.level);
    for (enum bb_side side = 0; side < BB_SIDES; side++) {
        const struct bb_slice *slice = &round->slices[side][index];
        fprintf(fork->slices, ",%u,%.0f,%.5f,%.4f,%.4f", slice->operations, (double)slice->ns,
                cycle_ns(round, slice), bb_reading_level(&round->readings[slice->reading]),
                bb_reading_level(&round->readings[slice->reading + 1]));
    }
    fprintf(fork->slices, ",%s,%s\r\n", grade_names[grades[BB_BASELINE]],
            grade_names[grades[BB_BARRIER]]);
}

static void add_value(const struct grading *grading, enum bb_grade grade, size_t measure,
                      enum bb_side side, size_t stratum, double value) {
    for (; grade < BB_GRADES && !isnan(value); grade++) {
        bb_sums_add(&grading->fork->sample->sums[grade][measure], side, stratum, value);
    }
}

static void add_slice(const struct grading *grading, unsigned thread, enum bb_side side,
                      const struct bb_slice *slice, enum bb_grade grade) {
    struct bb_sample *sample = grading->fork->sample;
    const struct bb_counter_pass *pass = &grading->fork->counters->passes[grading->pass];
    for (size_t index = 0; index < pass->count; index++) {
        add_value(grading, grade, BB_MEASURE_COUNTER + pass->counters[index], side, slice->stratum,
                  (double)slice->counts[index] / slice->operations);
    }
    if (grading->pass > 0) {
        return;
    }
    /* In the first pass, the first counter is that of cycles, and a working one cannot stand still.
     */
    if (slice->first_count_stood_still) {
        sample->counter_failure = bb_format("CPU %d counted no cycles in a slice",
                                            grading->fork->experiment->topology->cpus[thread].id);
    }
    double ns = (double)slice->ns / slice->operations;
    add_value(grading, grade, BB_MEASURE_NS, side, slice->stratum, ns);
    add_value(grading, grade, BB_MEASURE_CALIBRATED_CYCLES, side, slice->stratum,
              ns / cycle_ns(grading->rounds[thread], slice));
    if (side == BB_BARRIER && was_quiet(grading, thread, slice->reading)) {
        sample->began_quiet++;
        sample->stayed_quiet += was_quiet(grading, thread, slice->reading + 1U);
    }
}

/* A pause is timed in CPU time, so losing the CPU does not spoil it. The baseline has none unless
 * the workload allocates. An allocating workload's slices run a little over their nominal length,
 * so the epoch's operations are reckoned from this slice's. */
static void add_pause(const struct grading *grading, enum bb_side side,
                      const struct bb_slice *slice) {
    struct bb_sample *sample = grading->fork->sample;
    if (isnan(slice->pause_ns)) {
        return;
    }
    double slices = (double)(sample->pace.slices_per_epoch << grading->fork->halvings);
    double operations = slices * slice->operations * grading->fork->experiment->threads;
    bool quiet =
        was_quiet(grading, 0, slice->reading + 1U) && was_quiet(grading, 0, slice->reading + 2U);
    add_value(grading, quiet ? BB_QUIET : BB_SCHEDULED, BB_MEASURE_PAUSE_NS, side, 0,
              slice->pause_ns *
                  (sample->pace.pauses_per_epoch > 0 ? sample->pace.pauses_per_epoch : 1) /
                  operations);
    if (side == BB_BARRIER) {
        sample->longest_pause_ns = fmax(sample->longest_pause_ns, fmax(slice->pause_ns, 0));
    }
}

static void update_floors(const struct grading *grading) {
    struct bb_fork *fork = grading->fork;
    for (unsigned thread = 0; thread < fork->experiment->threads; thread++) {
        struct bb_round *round = grading->rounds[thread];
        struct bb_floor *floor = &bb_fork_core(fork, thread)->floor;
        bb_readings_smooth(round->readings, round->reading_count);
        for (size_t index = 0; grading->trusts_probes && index < round->reading_count; index++) {
            bb_floor_add(floor, bb_reading_level(&round->readings[index]));
        }
        bb_floor_update(floor);
    }
    bb_sample_set_floor(fork->sample, bb_experiment_floor_level(fork->experiment, fork->cores));
}

void bb_rounds_grade(struct bb_fork *fork, struct bb_round *const *rounds, size_t turn_slices,
                     size_t pass) {
    struct grading grading = {fork, rounds, pass, bb_experiment_trusts_probes(fork->experiment)};
    update_floors(&grading);
    for (size_t index = 0; index < turn_slices; index++) {
        bool descheduled[BB_SIDES];
        for (enum bb_side side = 0; side < BB_SIDES; side++) {
            descheduled[side] = lost_cpu(&grading, side, index);
            add_pause(&grading, side, &rounds[0]->slices[side][index]);
        }
        for (unsigned thread = 0; thread < fork->experiment->threads; thread++) {
            enum bb_grade grades[BB_SIDES];
            for (enum bb_side side = 0; side < BB_SIDES; side++) {
                const struct bb_slice *slice = &rounds[thread]->slices[side][index];
                grades[side] = descheduled[side] ? BB_ANY : grade_of(&grading, thread, slice);
            }
            enum bb_grade worse = (enum bb_grade)bb_max(grades[BB_BASELINE], grades[BB_BARRIER]);
            for (enum bb_side side = 0; side < BB_SIDES; side++) {
                add_slice(&grading, thread, side, &rounds[thread]->slices[side][index],
                          fork->sample->pace.is_uneven ? worse : grades[side]);
            }
            if (pass == 0 && fork->slices) {
                write_pair(&grading, thread, index, grades);
            }
        }
    }
}
