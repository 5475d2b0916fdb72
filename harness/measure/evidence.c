#include "harness/measure/evidence.h"

#include "support/memory.h"

#include <math.h>

enum {
    /* Two observations give an interval too wide to mean much. */
    FEWEST_OBSERVATIONS_FOR_FIGURE = 3,
    FEWEST_OBSERVATIONS = 5, /* for a row to be ok */
    FEWEST_FORKS_TO_GIVE_UP = 8,
    /* A handful often agree by chance, and stopping on that would give too narrow an interval. */
    FEWEST_OBSERVATIONS_TO_STOP_EARLY = 8,
    /* In a slice shorter than either of these, entering and leaving the loop would weigh too much.
     */
    SHORTEST_SLICE_OPERATIONS = 1024,
    SHORTEST_SLICE_NS = 4000,
    /* It takes this many to tell whether slices outlast the core's quiet periods. */
    SLICES_THAT_SHOW_GAPS = 50,
};

/* A limit on an interval's half-width, which is the largest of these three: a number of cycles, a
 * share of the overhead, and a share of the whole operation. */
struct tolerance {
    double cycles;
    double of_overhead;
    double of_total;
};

/* A case stops early within `to_stop`, and can be ok within `to_pass`. The limits are looser for a
 * case that involves memory or other cores, since those vary in ways that no probe shows. */
static const struct tolerance to_stop_core_bound = {0.03, 0.01, 0};
static const struct tolerance to_pass_core_bound = {0.1, 0.03, 0};
static const struct tolerance to_stop_otherwise = {0.03, 0, 0.02};
static const struct tolerance to_pass_otherwise = {0.1, 0, 0.1};

/* In multiples of --time. After the first, a case that can be ok stops without waiting for more
 * precision. After the second, one that cannot is given up as noisy. */
static const double time_to_settle = 1.5;
static const double time_to_give_up = 10;

/* A host's speed drifts slowly, by about this share. All the forks of a run see the same
 * drift, so their spread cannot show it, and it is added to every interval instead. */
static const double drift_share = 0.01;

/* A core that changes its frequency also changes its mean frequency from one run to the next, by up
 * to about this share. */
static const double most_clock_drift_share = 0.05;

static const double least_share_staying_quiet = 0.75;
/* A replay keeps its busy slices too, but is noisy if nearly all of them were. */
static const double least_quiet_share_when_uneven = 0.1;

struct bb_evidence *bb_evidence_create(void) {
    struct bb_evidence *evidence = bb_allocate(1, sizeof *evidence);
    evidence->pooled.longest_pause_ns = NAN;
    evidence->counts.peak_unreclaimed_bytes = evidence->counts.leaked_bytes = NAN;
    return evidence;
}

/* If the core seldom stays quiet for a whole slice, shorter ones may still fit into the gaps. */
static bool wants_shorter_slices(const struct bb_fork *fork, const struct bb_strata *strata) {
    const struct bb_sample *sample = fork->sample;
    size_t operations = sample->pace.slice_operations >> fork->halvings;
    size_t step = sample->pace.step_operations;
    double ns = bb_sums_mean(&sample->sums[BB_ANY][BB_MEASURE_NS], strata, BB_BARRIER);
    return step > 0 && operations % (2 * step) == 0 &&
           operations / 2 >= SHORTEST_SLICE_OPERATIONS &&
           ns * (double)operations / 2 >= SHORTEST_SLICE_NS &&
           sample->began_quiet >= SLICES_THAT_SHOW_GAPS &&
           sample->stayed_quiet < least_share_staying_quiet * sample->began_quiet;
}

/* The mean over the slices of `grade`. If some part of the epoch has none of those, it falls back
 * on the laxer grades. */
static double pooled_mean(const struct bb_sample *pooled, enum bb_grade grade, size_t measure,
                          enum bb_side side) {
    struct bb_strata strata =
        bb_strata_for(measure == BB_MEASURE_PAUSE_NS ? 1 : pooled->pace.slices_per_epoch);
    double mean = NAN;
    for (; grade < BB_GRADES && isnan(mean); grade++) {
        mean = bb_sums_mean(&pooled->sums[grade][measure], &strata, side);
    }
    return mean;
}

/* NaN for a side that had no pause. One with nothing to do is shorter than the clock's jitter, so
 * it can come out negative. */
static double collector_ns(const struct bb_sample *sample, enum bb_grade grade, enum bb_side side) {
    double pause_ns = pooled_mean(sample, grade, BB_MEASURE_PAUSE_NS, side);
    return side == BB_BASELINE ? pause_ns
                               : (pause_ns < 0 ? 0 : pause_ns) +
                                     sample->background_ns / sample->background_operations;
}

/* Each slice gets its fork's mean, so that the collector's spread is in the interval. */
static struct bb_sums with_collector(const struct bb_sample *sample, enum bb_grade grade) {
    struct bb_sums sums = sample->sums[grade][BB_MEASURE_NS];
    for (enum bb_side side = 0; side < BB_SIDES; side++) {
        double ns = collector_ns(sample, grade, side);
        for (size_t stratum = 0; !isnan(ns) && stratum < BB_STRATUM_LIMIT; stratum++) {
            sums.values[side][stratum] += sums.slices[side][stratum] * ns;
        }
    }
    return sums;
}

void bb_evidence_add(struct bb_evidence *evidence, const struct bb_fork *fork) {
    const struct bb_sample *sample = fork->sample;
    struct bb_strata strata = bb_strata_for(sample->pace.slices_per_epoch);
    if (bb_sample_set_floor(&evidence->pooled, sample->floor_level)) {
        memset(evidence->series[BB_QUIET], 0, sizeof evidence->series[BB_QUIET]);
        evidence->with_collector[BB_QUIET] = (struct bb_series){0};
    }
    bb_sample_merge(&evidence->pooled, sample);
    for (enum bb_grade grade = 0; grade < BB_GRADES; grade++) {
        for (size_t measure = BB_MEASURE_NS; measure <= BB_MEASURE_COUNTED_CYCLES; measure++) {
            bb_series_add(&evidence->series[grade][measure], &sample->sums[grade][measure], &strata,
                          sample->least_pairs);
        }
        struct bb_sums sums = with_collector(sample, grade);
        bb_series_add(&evidence->with_collector[grade], &sums, &strata, sample->least_pairs);
    }
    if (fork->counts.operations > 0) {
        evidence->counts = fork->counts;
    }
    evidence->halvings += wants_shorter_slices(fork, &strata);
    evidence->forks++;
}

static size_t observation_count(const struct bb_evidence *evidence, enum bb_grade grade) {
    return evidence->series[grade][BB_MEASURE_NS].observations;
}

static size_t kept_observations(const struct bb_evidence *evidence) {
    return observation_count(evidence, bb_kept_grade(&evidence->pooled.pace));
}

double bb_evidence_progress(const struct bb_evidence *evidence) {
    return (double)bb_min(kept_observations(evidence), BB_PLANNED_OBSERVATIONS - 1) /
           BB_PLANNED_OBSERVATIONS;
}

struct bb_result bb_result_without_figures(enum bb_status status, struct bb_text reason) {
    struct bb_estimate none = {{NAN, NAN}, NAN, NAN, NAN, 0};
    struct bb_result result = {.status = status,
                               .reason = reason,
                               .ns = none,
                               .cycles = none,
                               .with_collector_ns = none,
                               .barrier_only_ns = none,
                               .layout_ns = none,
                               .collector_ns = NAN,
                               .page_faults = NAN,
                               .longest_pause_ns = NAN,
                               .counts = {.peak_unreclaimed_bytes = NAN, .leaked_bytes = NAN},
                               .baseline_collector_ns = NAN,
                               .timed_pairs = NAN};
    for (size_t index = 0; index < BB_COUNTER_LIMIT; index++) {
        result.counters[index][BB_BASELINE] = result.counters[index][BB_BARRIER] = NAN;
    }
    return result;
}

/* The kept slices if they are enough for a figure. Otherwise the row is noisy, and its figure is a
 * best effort from a laxer grade. */
static enum bb_grade usable_grade(const struct bb_evidence *evidence) {
    enum bb_grade grade = bb_kept_grade(&evidence->pooled.pace);
    while (grade < BB_ANY && observation_count(evidence, grade) < FEWEST_OBSERVATIONS_FOR_FIGURE) {
        grade++;
    }
    return grade;
}

static struct bb_estimate with_drift(struct bb_estimate estimate) {
    estimate.half_width = hypot(estimate.half_width, drift_share * estimate.means[BB_BARRIER]);
    return estimate;
}

/* The standard deviation of the length of a cycle among the observations, as a share of its mean.
 * A run is too short to average that away. */
static double clock_drift_share(const struct bb_series *series) {
    const struct bb_series *ns = &series[BB_MEASURE_NS];
    const struct bb_series *cycles = &series[BB_MEASURE_CALIBRATED_CYCLES];
    double count = (double)ns->observations;
    double sum = 0;
    double squares = 0;
    for (size_t index = 0; index < ns->observations; index++) {
        double cycle_ns = ns->means[index][BB_BARRIER] / cycles->means[index][BB_BARRIER];
        sum += cycle_ns;
        squares += cycle_ns * cycle_ns;
    }
    /* fmax passes over the NaN of too few observations. */
    double variance = (count * squares / (sum * sum) - 1) * count / (count - 1);
    return fmin(sqrt(fmax(variance, 0)), most_clock_drift_share);
}

static struct bb_estimate with_clock_drift(struct bb_estimate ns, const struct bb_series *series) {
    ns.half_width = hypot(ns.half_width, ns.difference * clock_drift_share(series));
    return ns;
}

static struct bb_result figures(const struct bb_evidence *evidence, enum bb_grade grade) {
    const struct bb_sample *pooled = &evidence->pooled;
    const struct bb_series *series = evidence->series[grade];
    struct bb_result result = bb_result_without_figures(BB_STATUS_PENDING, (struct bb_text){""});
    bool has_counters = !pooled->counter_failure.chars[0];
    result.counter_failure = pooled->counter_failure;
    result.cycles_from_pmu = has_counters && series[BB_MEASURE_COUNTED_CYCLES].observations ==
                                                 series[BB_MEASURE_NS].observations;
    result.ns = bb_estimate_of(&series[BB_MEASURE_NS]);
    size_t measure =
        result.cycles_from_pmu ? BB_MEASURE_COUNTED_CYCLES : BB_MEASURE_CALIBRATED_CYCLES;
    result.cycles = bb_estimate_of(&series[measure]);
    const struct bb_series *quiet = &evidence->series[BB_QUIET][measure];
    result.reading_count = bb_min(quiet->observations, BB_READING_LIMIT);
    memcpy(result.readings_cycles, quiet->means, sizeof result.readings_cycles);
    result.with_collector_ns = bb_estimate_of(&evidence->with_collector[grade]);
    result.collector_ns = collector_ns(pooled, grade, BB_BARRIER);
    result.baseline_collector_ns = collector_ns(pooled, grade, BB_BASELINE);
    for (size_t index = 0; has_counters && index < BB_COUNTER_LIMIT; index++) {
        for (enum bb_side side = 0; side < BB_SIDES; side++) {
            result.counters[index][side] =
                pooled_mean(pooled, grade, BB_MEASURE_COUNTER + index, side);
        }
    }
    result.page_faults = evidence->forks > 0 ? pooled->page_faults : NAN;
    result.longest_pause_ns = pooled->longest_pause_ns;
    result.kernel_copies = pooled->pace.kernel_copies;
    result.counts = evidence->counts;
    result.timed_pairs = bb_sums_pairs(&pooled->sums[BB_ANY][BB_MEASURE_NS]);
    result.kept_operations =
        result.ns.pairs * (double)(pooled->pace.slice_operations >> evidence->halvings);
    result.floor_level = pooled->floor_level;
    return result;
}

static bool is_within(const struct bb_estimate *cycles, const struct tolerance *tolerance) {
    return cycles->half_width <=
           fmax(tolerance->cycles, fmax(tolerance->of_overhead * fabs(cycles->difference),
                                        tolerance->of_total * cycles->means[BB_BARRIER]));
}

/* A barrier that costs nothing reads a little below zero half of the time, which is no fault. */
static bool is_too_far_below_zero(const struct bb_result *result) {
    return result->cycles.difference <
               -fmin(result->cycles.half_width, to_pass_core_bound.cycles) ||
           result->ns.difference < -result->ns.half_width;
}

static double share_of(const struct bb_sample *pooled, enum bb_grade grade) {
    return bb_sums_pairs(&pooled->sums[grade][BB_MEASURE_NS]) /
           bb_sums_pairs(&pooled->sums[BB_ANY][BB_MEASURE_NS]);
}

/* Why there are too few observations of quiet slices. */
static struct bb_text shortfall(const struct bb_evidence *evidence,
                                const struct bb_conditions *now) {
    const struct bb_sample *pooled = &evidence->pooled;
    double lost_share = 1 - share_of(pooled, BB_SCHEDULED);
    double quiet_share = share_of(pooled, BB_QUIET);
    if (evidence->forks < FEWEST_OBSERVATIONS) {
        return bb_format(now->out_of_time
                             ? "the run's time ran out; select this case to measure it in full"
                             : "--time is too short for a figure to rely on; give 5ms or more");
    }
    if (lost_share > 0.5 || 2 * pooled->forks_with_cpu_shared > evidence->forks) {
        return bb_format("a thread kept losing its CPU; stop other work on this machine, or choose "
                         "another CPU with --cpus");
    }
    if (quiet_share > 0.25) {
        return bb_format("too few slices were quiet in the time allowed; give a longer --time");
    }
    /* Each fork surveys its core just before it measures. A busy host would have spoilt the surveys
     * too, so if only the slices read as busy, the case itself is disturbing the probe. */
    if (pooled->quiet_surveys / pooled->surveys > 0.5 + quiet_share) {
        return bb_format("the probe misreads this core beside this case: it was quiet before the "
                         "case ran, but in only %.0f%% of the slices; use a sweep's repeats",
                         100 * quiet_share);
    }
    return bb_format("the core was quiet in only %.0f%% of the slices; %s; %s", 100 * quiet_share,
                     now->diagnosis.cause.chars, now->diagnosis.remedy);
}

static bool lost_shared_cache(const struct bb_evidence *evidence) {
    return 3 * evidence->pooled.forks_with_cache_taken > evidence->forks;
}

/* Why enough observations still do not make the row ok; empty text if they do. */
static struct bb_text doubt(const struct bb_evidence *evidence, const struct bb_result *result,
                            bool is_precise_enough) {
    const struct bb_pace *pace = &evidence->pooled.pace;
    const struct bb_estimate *cycles = &result->cycles;
    struct bb_text figure = bb_format("%.2f +/- %.2f cycles", cycles->difference,
                                      bb_rounded_half_width(cycles->half_width, 2));
    if (lost_shared_cache(evidence)) {
        return bb_format("the host is busy: other work kept emptying the shared cache that this "
                         "working set lives in; try again later, or use --working-set L2 or 4xLLC");
    }
    if (!is_precise_enough) {
        return bb_format("the cost differs from process to process: %s over %zu of them; give a "
                         "longer --time, or use a sweep's repeats",
                         figure.chars, cycles->processes);
    }
    if (pace->never_negative && is_too_far_below_zero(result)) {
        return bb_format(
            "the cost came out below zero (%s), so it is less than what the two loops' "
            "code and pages differ by; read it as too small to measure here",
            figure.chars);
    }
    return (struct bb_text){""};
}

struct bb_result bb_evidence_judge(const struct bb_evidence *evidence,
                                   const struct bb_conditions *now) {
    const struct bb_pace *pace = &evidence->pooled.pace;
    size_t observations = kept_observations(evidence);
    struct bb_result result = figures(evidence, usable_grade(evidence));
    /* More forks cannot narrow the drift, so it has no part in judging the precision. */
    bool is_precise =
        is_within(&result.cycles, pace->core_bound ? &to_stop_core_bound : &to_stop_otherwise);
    bool is_precise_enough =
        is_within(&result.cycles, pace->core_bound ? &to_pass_core_bound : &to_pass_otherwise);
    const struct bb_series *series = evidence->series[usable_grade(evidence)];
    result.ns = with_clock_drift(with_drift(result.ns), series);
    result.with_collector_ns = with_clock_drift(with_drift(result.with_collector_ns), series);
    result.cycles = with_drift(result.cycles);
    bool was_seldom_quiet =
        pace->is_uneven && share_of(&evidence->pooled, BB_QUIET) < least_quiet_share_when_uneven;
    struct bb_text reason = observations < FEWEST_OBSERVATIONS || was_seldom_quiet
                                ? shortfall(evidence, now)
                                : doubt(evidence, &result, is_precise_enough);
    /* Forks that found no quiet gave no observation, and do not count against the case's time. */
    double useful_time = observations < FEWEST_OBSERVATIONS
                             ? 0
                             : now->case_times * (double)observations / (double)evidence->forks;
    size_t fewest_forks =
        now->wants_only_counts ? FEWEST_OBSERVATIONS_FOR_FIGURE : FEWEST_FORKS_TO_GIVE_UP;
    bool more_will_not_help = lost_shared_cache(evidence) || was_seldom_quiet;
    bool is_last =
        now->out_of_time ||
        observations == (now->wants_only_readings ? BB_READING_LIMIT : BB_OBSERVATION_LIMIT) ||
        useful_time > (more_will_not_help ? time_to_settle : time_to_give_up) ||
        (now->must_stop && evidence->forks >= fewest_forks);
    if (!reason.chars[0]) {
        if (is_last || useful_time > time_to_settle || observations >= BB_PLANNED_OBSERVATIONS ||
            (is_precise && observations >= FEWEST_OBSERVATIONS_TO_STOP_EARLY)) {
            result.status = BB_STATUS_OK;
        }
    } else if (is_last) {
        result.status = BB_STATUS_NOISY;
        result.reason =
            bb_format("%s%s", isnan(result.ns.difference) ? "no figure: " : "", reason.chars);
    }
    return result;
}

struct bb_result bb_result_split(struct bb_result whole, const struct bb_result *same_layout) {
    whole.barrier_only_ns = same_layout->ns;
    whole.layout_ns.difference = whole.ns.difference - same_layout->ns.difference;
    whole.layout_ns.half_width = hypot(whole.ns.half_width, same_layout->ns.half_width);
    if (whole.status == BB_STATUS_OK && same_layout->status != BB_STATUS_OK) {
        whole.status = BB_STATUS_NOISY;
        whole.reason = bb_format("for the barrier's part alone, %s", same_layout->reason.chars);
    }
    return same_layout->status == BB_STATUS_FAILED ? *same_layout : whole;
}

const char *bb_status_name(enum bb_status status) {
    static const char *const names[] = {"pending", "ok", "noisy", "skipped", "failed"};
    return names[status];
}
