#include "harness/measure/evidence.h"

#include "harness/support/memory.h"

#include <math.h>

enum {
    FEWEST_CLUSTERS = 4,
    FEWEST_PAIRS = 40
};

/* The widest interval that passes: the largest of the three. */
struct tolerance {
    double cycles;
    double of_overhead;
    double of_total;
};

/* Memory and other cores vary by themselves, in ways that no probe of this core shows. */
static const struct tolerance to_stop_core_bound = {0.03, 0.01, 0};
static const struct tolerance to_pass_core_bound = {0.1, 0.03, 0};
static const struct tolerance to_stop_otherwise = {0.03, 0, 0.02};
static const struct tolerance to_pass_otherwise = {0.1, 0, 0.1};

static const double floor_tolerance = 0.03;

struct bb_evidence *bb_evidence_create(struct bb_pace pace,
                                       const struct bb_counter_plan *counters) {
    struct bb_evidence *evidence = bb_allocate(1, sizeof *evidence);
    evidence->pace = pace;
    evidence->longest_pause_ns = NAN;
    evidence->replay.peak_unreclaimed_bytes = evidence->replay.leaked_bytes = NAN;
    evidence->strata = bb_strata_for(pace.slices_per_epoch);
    evidence->measure_count = BB_MEASURE_COUNTER;
    for (size_t index = 0; index < counters->counter_count; index++) {
        if (bb_counter_is_counted(&counters->counters[index])) {
            evidence->measure_count = BB_MEASURE_COUNTER + index + 1;
        }
    }
    return evidence;
}

void bb_evidence_destroy(struct bb_evidence *evidence) {
    for (size_t index = 0; evidence && index < evidence->cluster_count; index++) {
        free(evidence->clusters[index].cells);
    }
    free(evidence);
}

struct bb_cluster *bb_evidence_add_cluster(struct bb_evidence *evidence) {
    struct bb_cluster *cluster = &evidence->clusters[evidence->cluster_count++];
    cluster->cells = bb_allocate(BB_GRADES * evidence->measure_count * evidence->strata.count,
                                 sizeof *cluster->cells);
    return cluster;
}

static struct bb_cell *cells_of(const struct bb_evidence *evidence, size_t cluster,
                                enum bb_grade grade, size_t measure) {
    return evidence->clusters[cluster].cells +
           (grade * evidence->measure_count + measure) * evidence->strata.count;
}

void bb_evidence_add_pair(struct bb_evidence *evidence, enum bb_grade grade, size_t measure,
                          size_t stratum, double baseline, double barrier) {
    for (; grade < BB_GRADES; grade++) {
        bb_cell_add(&cells_of(evidence, evidence->cluster_count - 1, grade, measure)[stratum],
                    baseline, barrier);
    }
}

bool bb_floor_has_fallen(double earlier, double now) {
    return earlier > now * (1 + floor_tolerance);
}

static struct bb_estimate estimate(const struct bb_evidence *evidence, struct bb_conditions now,
                                   enum bb_grade grade, size_t measure) {
    const struct bb_cell *clusters[BB_CLUSTER_LIMIT];
    size_t count = 0;
    for (size_t index = 0; measure < evidence->measure_count && index < evidence->cluster_count;
         index++) {
        if (grade != BB_QUIET ||
            !bb_floor_has_fallen(evidence->clusters[index].floor_level, now.floor_level)) {
            clusters[count++] = cells_of(evidence, index, grade, measure);
        }
    }
    const struct bb_strata whole_epoch = {1, {1}};
    return bb_estimate_of(clusters, count,
                          measure == BB_MEASURE_PAUSE_NS ? &whole_epoch : &evidence->strata);
}

/* The best grade, from `grade` on, that has a pair in every stratum. */
static enum bb_grade usable_grade(const struct bb_evidence *evidence, struct bb_conditions now,
                                  enum bb_grade grade, size_t measure) {
    while (grade < BB_ANY && !estimate(evidence, now, grade, measure).covers_epoch) {
        grade++;
    }
    return grade;
}

static struct bb_estimate best_estimate(const struct bb_evidence *evidence,
                                        struct bb_conditions now, enum bb_grade grade,
                                        size_t measure) {
    return estimate(evidence, now, usable_grade(evidence, now, grade, measure), measure);
}

struct bb_result bb_result_without_figures(enum bb_status status, struct bb_text reason) {
    struct bb_estimate none = {{NAN, NAN}, NAN, NAN, NAN, NAN, false};
    struct bb_result result = {.status = status,
                               .reason = reason,
                               .ns = none,
                               .cycles = none,
                               .collector_ns = NAN,
                               .page_faults = NAN,
                               .longest_pause_ns = NAN,
                               .replay = {.peak_unreclaimed_bytes = NAN, .leaked_bytes = NAN},
                               .baseline_collector_ns = NAN,
                               .timed_pairs = NAN};
    for (size_t index = 0; index < BB_COUNTER_LIMIT; index++) {
        result.counters[index][BB_BASELINE] = result.counters[index][BB_BARRIER] = NAN;
    }
    return result;
}

static struct bb_result figures(const struct bb_evidence *evidence, struct bb_conditions now,
                                enum bb_grade grade) {
    struct bb_result result = bb_result_without_figures(BB_STATUS_PENDING, (struct bb_text){""});
    result.ns = estimate(evidence, now, grade, BB_MEASURE_NS);
    result.cycles = estimate(evidence, now, grade, BB_MEASURE_COUNTER + BB_METRIC_CYCLES);
    result.cycles_from_pmu = result.cycles.covers_epoch;
    if (!result.cycles_from_pmu) {
        result.cycles = estimate(evidence, now, grade, BB_MEASURE_CALIBRATED_CYCLES);
    }
    /* A pause with nothing to do is shorter than the jitter of the clock that times it. */
    struct bb_estimate pauses = best_estimate(evidence, now, grade, BB_MEASURE_PAUSE_NS);
    double pause_ns = pauses.means[BB_BARRIER];
    result.baseline_collector_ns = pauses.means[BB_BASELINE];
    result.collector_ns =
        (pause_ns < 0 ? 0 : pause_ns) + evidence->background_ns / evidence->background_operations;
    for (size_t index = 0; index < BB_COUNTER_LIMIT; index++) {
        struct bb_estimate counted =
            best_estimate(evidence, now, grade, BB_MEASURE_COUNTER + index);
        if (counted.covers_epoch) {
            memcpy(result.counters[index], counted.means, sizeof counted.means);
        }
    }
    result.page_faults = evidence->page_faults;
    result.longest_pause_ns = evidence->longest_pause_ns;
    result.replay = evidence->replay;
    result.timed_pairs = estimate(evidence, now, BB_ANY, BB_MEASURE_NS).pairs;
    result.kept_operations = result.ns.pairs * (double)evidence->pace.slice_operations;
    result.floor_level = now.floor_level;
    return result;
}

static bool is_within(const struct bb_estimate *cycles, const struct tolerance *tolerance) {
    return cycles->half_width <=
           fmax(tolerance->cycles, fmax(tolerance->of_overhead * fabs(cycles->difference),
                                        tolerance->of_total * cycles->means[BB_BARRIER]));
}

/* Why the quiet pairs are too few to go by; empty text if they are not. */
static struct bb_text shortfall(const struct bb_evidence *evidence, struct bb_conditions now) {
    struct bb_estimate quiet = estimate(evidence, now, BB_QUIET, BB_MEASURE_NS);
    double scheduled_pairs = estimate(evidence, now, BB_SCHEDULED, BB_MEASURE_NS).pairs;
    double pairs = estimate(evidence, now, BB_ANY, BB_MEASURE_NS).pairs;
    if (!now.floor_is_credible) {
        return bb_format("the core was never quiet: its probe took %.2f cycles at best",
                         now.floor_level);
    }
    if (quiet.covers_epoch && quiet.pairs >= FEWEST_PAIRS &&
        quiet.effective_clusters >= FEWEST_CLUSTERS) {
        return (struct bb_text){""};
    }
    if (scheduled_pairs < pairs / 2) {
        return bb_format("a thread lost its CPU in %.0f of %.0f slices", pairs - scheduled_pairs,
                         pairs);
    }
    if (now.out_of_time && evidence->cluster_count <= FEWEST_CLUSTERS) {
        return bb_format("the run's time ran out; select this case to measure it in full");
    }
    return bb_format(
        "the core was quiet too seldom: %.0f of %.0f slices, in about %.0f of %zu spells",
        quiet.pairs, pairs, quiet.effective_clusters, evidence->cluster_count);
}

struct bb_result bb_evidence_judge(const struct bb_evidence *evidence, struct bb_conditions now) {
    bool core_bound = evidence->pace.core_bound;
    size_t most_clusters = now.behind_time ? BB_PLANNED_CLUSTERS : BB_CLUSTER_LIMIT;
    bool last_chance = now.out_of_time || evidence->cluster_count >= most_clusters;
    struct bb_result result =
        figures(evidence, now, usable_grade(evidence, now, BB_QUIET, BB_MEASURE_NS));
    struct bb_text reason = shortfall(evidence, now);

    if (!reason.chars[0]) {
        bool precise =
            is_within(&result.cycles, core_bound ? &to_stop_core_bound : &to_stop_otherwise);
        bool passes =
            is_within(&result.cycles, core_bound ? &to_pass_core_bound : &to_pass_otherwise);
        if (precise ||
            (passes && (last_chance || evidence->cluster_count >= BB_PLANNED_CLUSTERS))) {
            result.status = BB_STATUS_OK;
            return result;
        }
        reason =
            bb_format("the cost kept changing: %.2f +/- %.2f cycles after %zu spells",
                      result.cycles.difference, bb_rounded_half_width(result.cycles.half_width, 2),
                      evidence->cluster_count);
    }
    if (last_chance) {
        result.status = BB_STATUS_NOISY;
        result.reason = reason;
    }
    return result;
}

const char *bb_status_name(enum bb_status status) {
    static const char *const names[] = {"pending", "ok", "noisy", "skipped", "failed"};
    return names[status];
}
