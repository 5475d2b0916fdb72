/* Measures a case: its barrier against `none`, each on a heap of its own with the same workload. */
#ifndef BB_HARNESS_MEASURE_BARRIER_SUBJECT_H
#define BB_HARNESS_MEASURE_BARRIER_SUBJECT_H

#include "harness/cases/case.h"
#include "harness/measure/experiment.h"

/* The case and the topology must outlive the experiment. */
struct bb_experiment bb_case_experiment(const struct bb_case *item,
                                        const struct bb_topology *topology);

#endif
