/* Where a result came from. */
#ifndef BB_HARNESS_OUTPUT_PROVENANCE_H
#define BB_HARNESS_OUTPUT_PROVENANCE_H

#include "harness/counters/plan.h"

extern const char bb_version[];
extern const char bb_commit[]; /* empty unless built in a git checkout */
extern const char bb_compiler[];
extern const char bb_build_flags[];

struct bb_provenance {
    struct bb_text host;
    struct bb_text cpu_model;
    struct bb_text os_kernel;
    struct bb_text started;    /* in ISO 8601 */
    char *const *command_line; /* set by whoever writes rows */
    uint64_t seed;
    const struct bb_counter_plan *counters;
};

struct bb_provenance bb_provenance_here(uint64_t seed, const struct bb_counter_plan *counters);

/* As a shell would take it. The caller frees it. */
char *bb_provenance_command(const struct bb_provenance *provenance);

#endif
