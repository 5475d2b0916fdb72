/* The cases of `barrierbench atomics`. */
#ifndef BB_HARNESS_ATOMICS_ATOMICS_H
#define BB_HARNESS_ATOMICS_ATOMICS_H

#include "harness/atomics/operations.h"
#include "harness/output/result_csv.h"

enum bb_atomic_setting {
    BB_PRIVATE,
    BB_FALSELY_SHARED, /* two threads, two words, one line */
    BB_TRULY_SHARED,
    BB_BEHIND_MISS,
    BB_ATOMIC_SETTINGS
};

extern const char *const bb_atomic_setting_names[BB_ATOMIC_SETTINGS];
extern const char *const bb_atomic_pattern_names[BB_ATOMIC_PATTERNS];

struct bb_atomic_case {
    /* Null for core-to-core latency: one operation is then a line's one-way trip between the first
     * two CPUs of the topology. */
    const struct bb_atomic_operation *operation;
    enum bb_atomic_pattern pattern;
    enum bb_atomic_setting setting;
};

/* The case and the topology must outlive the experiment. */
struct bb_experiment bb_atomic_experiment(const struct bb_atomic_case *item,
                                          const struct bb_topology *topology);

bb_case_columns bb_atomic_case_columns;

void bb_print_atomics_table(FILE *stream, struct bb_jobs jobs,
                            const struct bb_provenance *provenance);

#endif
