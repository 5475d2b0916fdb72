/* A case is one thing to measure or verify: a barrier, a workload, and a value on every axis. These
 * functions turn it into what the runtime and the kernels need, or say why it cannot run. */
#ifndef BB_HARNESS_CASES_CASE_H
#define BB_HARNESS_CASES_CASE_H

#include "harness/cases/axes.h"
#include "harness/machine/topology.h"
#include "harness/workloads/workload.h"

/* What a case's barrier is timed against. */
enum bb_versus {
    BB_VERSUS_NONE, /* the same loop with no barrier */
    BB_VERSUS_C,    /* the same barrier in C */
    BB_VERSUS_RIVAL /* that C by another compiler: see barriers/rivals.h */
};

struct bb_case {
    const struct bb_barrier *barrier;
    const struct bb_workload *workload;
    int64_t values[BB_AXES];
    uint64_t options[BB_OPTION_LIMIT]; /* the values of the options that the barrier declares */
    bool has_runs;                     /* see struct bb_world_plan; only a rerun sets it */
    enum bb_versus versus;
    /* What a fork needs of the sources, which it does not have. */
    struct bb_mix mix;
    int plan_file;           /* zero until bb_prepare_replays has made the trace's plan */
    double program_store_ns; /* a thread's time from one store to the next; NaN if not known */
};

/* Such as "satb/asm/field/working-set:16K/marking:on", or
 * "my/c/field/working-set:16K/option.depth:4". It leaves out values that are at their default, so
 * that a new option renames no earlier case. Google Benchmark adds the thread count. */
struct bb_text bb_case_name(const struct bb_case *item);

/* One CPU for each mutator, and one more for a concurrent collector. */
unsigned bb_case_cpu_count(const struct bb_case *item);

/* Whether the two have the same value on this axis, or it does not apply to one of them. */
static inline bool bb_cases_agree(const struct bb_case *left, const struct bb_case *right,
                                  enum bb_axis axis) {
    return left->values[axis] == right->values[axis] || left->values[axis] == BB_NOT_APPLICABLE ||
           right->values[axis] == BB_NOT_APPLICABLE;
}

/* Whether the barrier brings its own allocator, so that its objects lie elsewhere than the
 * baseline's. */
bool bb_case_has_own_layout(const struct bb_case *item);

int64_t bb_case_value_or_usual(const struct bb_case *item, enum bb_axis axis);
enum bb_loop bb_case_loop(const struct bb_case *item);

/* Of all the program's threads together, from --store-rate or else the trace. NaN if unknown. */
double bb_case_stores_per_us(const struct bb_case *item);

struct bb_mode bb_case_mode(const struct bb_case *item);

/* The timed kernel of the case's barrier or of the baseline; null if there is none. */
const struct bb_kernel *bb_case_kernel(const struct bb_case *item,
                                       const struct bb_barrier *barrier);

/* The barrier on the baseline's side; null if that is a rival, and it is not loaded. */
const struct bb_barrier *bb_case_baseline(const struct bb_case *item);
const struct bb_kernel *bb_case_baseline_kernel(const struct bb_case *item);

struct bb_settings bb_case_settings(const struct bb_case *item);

/* The caller has still to fill in the plan's pages and seed. */
struct bb_world_plan bb_case_world_plan(const struct bb_case *item);

/* Why the case's values contradict each other, whatever the machine; empty text if they do not. */
struct bb_text bb_case_conflict(const struct bb_case *item);

/* Why the case is to be skipped: a conflict, or something that this machine lacks. Empty text if
 * none. */
struct bb_text bb_case_obstacle(const struct bb_case *item, const struct bb_topology *topology);

/* An epoch is a whole number of equal slices, and a slice a whole number of a kernel's steps. */
struct bb_slicing {
    size_t slice_operations;
    size_t slices_per_epoch;
    size_t step_operations;
};

struct bb_slicing bb_case_slicing(const struct bb_case *item);

#endif
