#include "harness/measure/round.h"

#include <math.h>

enum {
    SLICES_FORMAT_VERSION = 1
};

/* A timer interrupt is likelier in a longer slice, so dropping every such slice would lose a
 * barrier's rare, long costs. Only those under this share of the timer's period are dropped. */
static const double short_slice_ticks = 0.05;

struct fold {
    struct bb_fork *fork;
    struct bb_round *const *rounds;
    size_t pass;
    bool trusts_probes;
};

/* Any thread's absence spoils the slice for all, since it takes its contention with it. */
static bool lost_cpu(const struct fold *fold, enum bb_side side, size_t index) {
    for (unsigned thread = 0; thread < fold->fork->experiment->threads; thread++) {
        const struct bb_round *round = fold->rounds[thread];
        if (round->readings[round->slices[side][index].reading + 1].descheduled) {
            return true;
        }
    }
    return false;
}

static bool was_quiet(const struct fold *fold, unsigned thread, size_t reading) {
    const struct bb_floor *floor = &bb_fork_core(fold->fork, thread)->floor;
    return !fold->trusts_probes ||
           (bb_floor_is_credible(floor) &&
            bb_floor_is_quiet(floor, bb_reading_level(&fold->rounds[thread]->readings[reading])));
}

static enum bb_grade grade_of(const struct fold *fold, unsigned thread,
                              const struct bb_slice *slice) {
    double tick_ns = bb_fork_core(fold->fork, thread)->prober.tick_ns;
    bool interrupted = slice->ticked && slice->ns < short_slice_ticks * tick_ns;
    return !interrupted && was_quiet(fold, thread, slice->reading) &&
                   was_quiet(fold, thread, slice->reading + 1U)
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

static void write_pair(const struct fold *fold, unsigned thread, size_t index,
                       const enum bb_grade grades[BB_SIDES]) {
    static const char *const grade_names[BB_GRADES] = {"quiet", "busy", "descheduled"};
    const struct bb_fork *fork = fold->fork;
    const struct bb_round *round = fold->rounds[thread];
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

static void add_value(const struct fold *fold, enum bb_grade grade, size_t measure,
                      enum bb_side side, size_t stratum, double value) {
    for (; grade < BB_GRADES && !isnan(value); grade++) {
        bb_sums_add(&fold->fork->sample->sums[grade][measure], side, stratum, value);
    }
}

static void add_slice(const struct fold *fold, unsigned thread, enum bb_side side,
                      const struct bb_slice *slice, enum bb_grade grade) {
    struct bb_sample *sample = fold->fork->sample;
    const struct bb_counter_pass *pass = &fold->fork->counters->passes[fold->pass];
    for (size_t index = 0; index < pass->count; index++) {
        add_value(fold, grade, BB_MEASURE_COUNTER + pass->counters[index], side, slice->stratum,
                  (double)slice->counts[index] / slice->operations);
    }
    if (fold->pass > 0) {
        return;
    }
    /* The first pass counts cycles or nothing. */
    if (slice->first_count_stood_still) {
        sample->counter_failure = bb_format("CPU %d counted no cycles in a slice",
                                            fold->fork->experiment->topology->cpus[thread].id);
    }
    double ns = (double)slice->ns / slice->operations;
    add_value(fold, grade, BB_MEASURE_NS, side, slice->stratum, ns);
    add_value(fold, grade, BB_MEASURE_CALIBRATED_CYCLES, side, slice->stratum,
              ns / cycle_ns(fold->rounds[thread], slice));
    if (side == BB_BARRIER && was_quiet(fold, thread, slice->reading)) {
        sample->began_quiet++;
        sample->stayed_quiet += was_quiet(fold, thread, slice->reading + 1U);
    }
}

/* A pause is timed in CPU time, so losing the CPU does not spoil it. The baseline has none unless
 * the workload allocates. A program's slices run a little over their nominal length. */
static void add_pause(const struct fold *fold, enum bb_side side, const struct bb_slice *slice) {
    struct bb_sample *sample = fold->fork->sample;
    if (isnan(slice->pause_ns)) {
        return;
    }
    double slices = (double)(sample->pace.slices_per_epoch << fold->fork->halvings);
    double operations = slices * slice->operations * fold->fork->experiment->threads;
    bool quiet = was_quiet(fold, 0, slice->reading + 1U) && was_quiet(fold, 0, slice->reading + 2U);
    add_value(fold, quiet ? BB_QUIET : BB_SCHEDULED, BB_MEASURE_PAUSE_NS, side, 0,
              slice->pause_ns / operations);
    if (side == BB_BARRIER) {
        sample->longest_pause_ns = fmax(sample->longest_pause_ns, fmax(slice->pause_ns, 0));
    }
}

static void update_floors(const struct fold *fold) {
    struct bb_fork *fork = fold->fork;
    for (unsigned thread = 0; thread < fork->experiment->threads; thread++) {
        struct bb_round *round = fold->rounds[thread];
        struct bb_floor *floor = &bb_fork_core(fork, thread)->floor;
        bb_readings_smooth(round->readings, round->reading_count);
        for (size_t index = 0; fold->trusts_probes && index < round->reading_count; index++) {
            bb_floor_add(floor, bb_reading_level(&round->readings[index]));
        }
        bb_floor_update(floor);
    }
    bb_sample_set_floor(fork->sample, bb_experiment_floor_level(fork->experiment, fork->cores));
}

void bb_rounds_fold(struct bb_fork *fork, struct bb_round *const *rounds, size_t turn_slices,
                    size_t pass) {
    struct fold fold = {fork, rounds, pass, bb_experiment_trusts_probes(fork->experiment)};
    update_floors(&fold);
    for (size_t index = 0; index < turn_slices; index++) {
        bool descheduled[BB_SIDES];
        for (enum bb_side side = 0; side < BB_SIDES; side++) {
            descheduled[side] = lost_cpu(&fold, side, index);
            add_pause(&fold, side, &rounds[0]->slices[side][index]);
        }
        for (unsigned thread = 0; thread < fork->experiment->threads; thread++) {
            enum bb_grade grades[BB_SIDES];
            for (enum bb_side side = 0; side < BB_SIDES; side++) {
                const struct bb_slice *slice = &rounds[thread]->slices[side][index];
                grades[side] = descheduled[side] ? BB_ANY : grade_of(&fold, thread, slice);
                add_slice(&fold, thread, side, slice, grades[side]);
            }
            if (pass == 0 && fork->slices) {
                write_pair(&fold, thread, index, grades);
            }
        }
    }
}
