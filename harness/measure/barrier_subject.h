/* Measures a case: its barrier against `none`, each on a heap of its own with the same workload. */
#ifndef BB_HARNESS_MEASURE_BARRIER_SUBJECT_H
#define BB_HARNESS_MEASURE_BARRIER_SUBJECT_H

#include "harness/cases/case.h"
#include "harness/measure/experiment.h"
#include "harness/measure/moved_kernel.h"

/* The case and the topology must outlive the experiment. */
struct bb_experiment bb_case_experiment(const struct bb_case *item,
                                        const struct bb_topology *topology);

/* For a subject that is built on this one. Its spec is a struct bb_case, and its state a pairing.
 */
extern const struct bb_subject bb_barrier_subject;

struct bb_world *bb_pairing_world(void *state, enum bb_side side);

/* Null if the kernels could not be copied. */
const struct bb_moved_kernel *bb_pairing_copies(const void *state, enum bb_side side);

#endif
