/* A selection holds the lists that the SELECT options gave. Expanding it makes a case of every
 * combination of their values, with defaults for the options that were left out. */
#ifndef BB_HARNESS_CASES_SELECTION_H
#define BB_HARNESS_CASES_SELECTION_H

#include "harness/cases/case.h"

enum {
    BB_LIST_LIMIT = 256,
    /* Names that --option may give in one call: enough for a sweep's batch of 24 barriers. */
    BB_OPTION_NAME_LIMIT = 24 * BB_OPTION_LIMIT,
    BB_CASE_LIMIT = 100000
};

/* Distinct values in the order given. Empty means the default. */
struct bb_value_list {
    int64_t values[BB_LIST_LIMIT];
    size_t count;
};

struct bb_selection {
    struct bb_value_list barriers; /* indices in the registries */
    struct bb_value_list workloads;
    struct bb_value_list axes[BB_AXES];
    /* From --option. Each applies to the barriers that declare an option of that name. */
    struct bb_option_values {
        const char *name;
        struct bb_value_list list;
    } options[BB_OPTION_NAME_LIMIT];
    size_t option_count;
};

/* Ignores a value that is already there. False if the list is full. */
bool bb_value_list_add(struct bb_value_list *list, int64_t value);

bool bb_selection_is_empty(const struct bb_selection *selection);

/* The summary table has room for few rows and columns, so it prefers these workloads and the "main"
 * barriers. The run with no selection measures every main barrier on the first few of the
 * workloads; the later ones stand in for any that cannot run. */
enum {
    BB_SUMMARY_WORKLOADS = 7
};
extern const char *const bb_summary_workloads[BB_SUMMARY_WORKLOADS];
bool bb_barrier_is_main(const struct bb_barrier *barrier);

struct bb_cases {
    struct bb_case *items; /* the caller frees them */
    size_t count;
};

/* False if there would be more than BB_CASE_LIMIT. */
bool bb_selection_expand(const struct bb_selection *selection, const struct bb_topology *topology,
                         struct bb_cases *cases);

#endif
