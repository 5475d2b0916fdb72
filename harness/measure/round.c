#include "harness/measure/round.h"

#include <math.h>

enum {
    SLICES_FORMAT_VERSION = 1
};

struct fold {
    struct bb_session *session;
    struct bb_job *job;
    struct bb_round *const *rounds;
    size_t pass;
    bool trusts_probes;
};

static struct bb_floor *floor_of(const struct fold *fold, unsigned thread) {
    return fold->session->floors[fold->job->experiment->topology->cpus[thread].id];
}

/* Any thread's absence spoils the pair for all, since it takes its contention with it. */
static bool lost_cpu(const struct fold *fold, size_t pair) {
    for (unsigned thread = 0; thread < fold->job->experiment->threads; thread++) {
        const struct bb_round *round = fold->rounds[thread];
        for (enum bb_side side = 0; side < BB_SIDES; side++) {
            if (round->readings[round->slices[side][pair].reading + 1].descheduled) {
                return true;
            }
        }
    }
    return false;
}

static bool is_quiet_between(const struct fold *fold, unsigned thread, size_t first_reading) {
    const struct bb_reading *readings = fold->rounds[thread]->readings + first_reading;
    const struct bb_floor *floor = floor_of(fold, thread);
    return !fold->trusts_probes || (bb_floor_is_quiet(floor, bb_reading_level(&readings[0])) &&
                                    bb_floor_is_quiet(floor, bb_reading_level(&readings[1])));
}

static double per_operation(const struct bb_slice *slice, float total) {
    return (double)total / slice->operations;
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
    fputs("\r\n", file);
}

static void write_pair(const struct fold *fold, unsigned thread, size_t pair, enum bb_grade grade) {
    static const char *const grade_names[BB_GRADES] = {"quiet", "busy", "descheduled"};
    const struct bb_job *job = fold->job;
    const struct bb_round *round = fold->rounds[thread];
    FILE *file = fold->session->slices;
    fprintf(file, "%d,%s,%u,%u,%zu,%u,%u,%s,%.4f", SLICES_FORMAT_VERSION,
            job->experiment->name.chars, job->experiment->threads, job->repetition,
            job->evidence->cluster_count - 1, thread, round->slices[BB_BARRIER][pair].stratum,
            grade_names[grade], floor_of(fold, thread)->level);
    for (enum bb_side side = 0; side < BB_SIDES; side++) {
        const struct bb_slice *slice = &round->slices[side][pair];
        fprintf(file, ",%u,%.0f,%.5f,%.4f,%.4f", slice->operations, (double)slice->ns,
                cycle_ns(round, slice), bb_reading_level(&round->readings[slice->reading]),
                bb_reading_level(&round->readings[slice->reading + 1]));
    }
    fputs("\r\n", file);
}

static void add_pair(const struct fold *fold, unsigned thread, size_t pair, bool descheduled) {
    struct bb_evidence *evidence = fold->job->evidence;
    const struct bb_round *round = fold->rounds[thread];
    const struct bb_slice *baseline = &round->slices[BB_BASELINE][pair];
    const struct bb_slice *barrier = &round->slices[BB_BARRIER][pair];
    enum bb_grade grade = BB_ANY;
    if (!descheduled) {
        bool quiet = is_quiet_between(fold, thread, baseline->reading) &&
                     is_quiet_between(fold, thread, barrier->reading);
        grade = quiet ? BB_QUIET : BB_SCHEDULED;
    }
    const struct bb_counter_pass *pass = &fold->session->counters->passes[fold->pass];
    for (size_t index = 0; index < pass->count; index++) {
        if (!isnan(baseline->counts[index] + barrier->counts[index])) {
            bb_evidence_add_pair(evidence, grade, BB_MEASURE_COUNTER + pass->counters[index],
                                 barrier->stratum, per_operation(baseline, baseline->counts[index]),
                                 per_operation(barrier, barrier->counts[index]));
        }
    }
    if (fold->pass > 0) {
        return;
    }
    double baseline_ns = per_operation(baseline, baseline->ns);
    double barrier_ns = per_operation(barrier, barrier->ns);
    bb_evidence_add_pair(evidence, grade, BB_MEASURE_NS, barrier->stratum, baseline_ns, barrier_ns);
    bb_evidence_add_pair(evidence, grade, BB_MEASURE_CALIBRATED_CYCLES, barrier->stratum,
                         baseline_ns / cycle_ns(round, baseline),
                         barrier_ns / cycle_ns(round, barrier));
    if (fold->session->slices) {
        write_pair(fold, thread, pair, grade);
    }
}

/* A pause is timed in CPU time, so losing the CPU does not spoil it. The baseline's is NaN unless
 * the workload allocates. A program's slices run a little over their nominal length. */
static void add_pause(const struct fold *fold, size_t pair) {
    struct bb_evidence *evidence = fold->job->evidence;
    const struct bb_slice *baseline = &fold->rounds[0]->slices[BB_BASELINE][pair];
    const struct bb_slice *barrier = &fold->rounds[0]->slices[BB_BARRIER][pair];
    if (isnan(barrier->pause_ns)) {
        return;
    }
    double slices = (double)evidence->pace.slices_per_epoch * fold->job->experiment->threads;
    bool quiet = is_quiet_between(fold, 0, baseline->reading + 1U) &&
                 is_quiet_between(fold, 0, barrier->reading + 1U);
    evidence->longest_pause_ns = fmax(evidence->longest_pause_ns, fmax(barrier->pause_ns, 0));
    bb_evidence_add_pair(evidence, quiet ? BB_QUIET : BB_SCHEDULED, BB_MEASURE_PAUSE_NS, 0,
                         per_operation(baseline, baseline->pause_ns) / slices,
                         per_operation(barrier, barrier->pause_ns) / slices);
}

void bb_rounds_fold(struct bb_session *session, struct bb_job *job, struct bb_round *const *rounds,
                    size_t pair_count, size_t pass) {
    unsigned threads = job->experiment->threads;
    struct fold fold = {session, job, rounds, pass, bb_experiment_trusts_probes(job->experiment)};
    for (unsigned thread = 0; thread < threads; thread++) {
        struct bb_round *round = rounds[thread];
        bb_readings_smooth(round->readings, round->reading_count);
        for (size_t index = 0; fold.trusts_probes && index < round->reading_count; index++) {
            bb_floor_add(floor_of(&fold, thread), bb_reading_level(&round->readings[index]));
        }
        bb_floor_update(floor_of(&fold, thread));
    }
    struct bb_cluster *cluster = &job->evidence->clusters[job->evidence->cluster_count - 1];
    cluster->floor_level =
        fmax(cluster->floor_level, bb_session_conditions(session, job->experiment).floor_level);

    for (size_t pair = 0; pair < pair_count; pair++) {
        bool descheduled = lost_cpu(&fold, pair);
        for (unsigned thread = 0; thread < threads; thread++) {
            add_pair(&fold, thread, pair, descheduled);
        }
        add_pause(&fold, pair);
    }
}
