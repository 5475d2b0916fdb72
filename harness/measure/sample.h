/* A sample is the sum of the slices that one fork measured. It holds no pointers, so it can pass
 * between processes. */
#ifndef BB_HARNESS_MEASURE_SAMPLE_H
#define BB_HARNESS_MEASURE_SAMPLE_H

#include "harness/counters/plan.h"
#include "harness/measure/subject.h"

/* How undisturbed a slice was, from the strictest grade to the laxest. A slice is added to the sums
 * of its own grade and of every laxer one. */
enum bb_grade {
    BB_QUIET,     /* the probes before and after it were at the floor */
    BB_SCHEDULED, /* no thread lost its CPU */
    BB_ANY,
    BB_GRADES
};

/* The quantities that are summed. Each is per operation. */
enum bb_measure {
    BB_MEASURE_PAUSE_NS, /* over the operations of all threads; all in stratum 0 */
    BB_MEASURE_NS,
    BB_MEASURE_CALIBRATED_CYCLES,
    BB_MEASURE_COUNTER, /* plus the counter's index in the plan */
    BB_MEASURE_COUNTED_CYCLES = BB_MEASURE_COUNTER + BB_METRIC_CYCLES,
    BB_MEASURES = BB_MEASURE_COUNTER + BB_COUNTER_LIMIT
};

struct bb_sample {
    struct bb_pace pace;
    struct bb_sums sums[BB_GRADES][BB_MEASURES];
    double floor_level; /* that the quiet slices were judged against */
    double least_pairs; /* the fewest pairs of slices that make an observation */
    /* The barrier's slices that began on a quiet core, and those of them that ended on one. */
    double began_quiet;
    double stayed_quiet;
    double surveys;       /* one by each thread, just before it measures */
    double quiet_surveys; /* the sum of the shares of those that were quiet */
    size_t forks_with_cpu_shared;
    size_t forks_with_cache_taken;
    double background_ns;           /* the CPU time of a concurrent collector */
    double background_operations;   /* that the mutators did meanwhile */
    double page_faults;             /* NaN once a thread could not count them */
    double longest_pause_ns;        /* NaN if there was none */
    struct bb_text counter_failure; /* if not empty, no counter of this job is to be trusted */
};

/* The laxest grade of slice that an ok figure is made of. The quiet slices of a recorded program
 * would stand for only some of its phases, so all of those are kept. */
static inline enum bb_grade bb_kept_grade(const struct bb_pace *pace) {
    return pace->is_uneven ? BB_SCHEDULED : BB_QUIET;
}

struct bb_sample *bb_sample_create(void);

/* If the floor has moved, the slices that were quiet by the old one are no longer counted as quiet.
 * True if it has. */
bool bb_sample_set_floor(struct bb_sample *sample, double floor_level);

void bb_sample_merge(struct bb_sample *total, const struct bb_sample *part);

#endif
