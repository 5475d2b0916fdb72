/* Reading what a user typed. Anything wrong ends the process with one line and status 2. */
#ifndef BB_HARNESS_CLI_VALUES_H
#define BB_HARNESS_CLI_VALUES_H

#include "harness/cases/selection.h"

__attribute__((noreturn, format(printf, 1, 2))) void bb_refuse(const char *format, ...);

/* For "did you mean": of the names that it is shown, it keeps the nearest to what was typed. */
struct bb_suggestion {
    const char *typed;
    const char *nearest;
    size_t distance;
};

void bb_suggestion_consider(struct bb_suggestion *suggestion, const char *name);

/* A whole number, with an optional K, M, G or T (powers of 1,024), and for a size B or iB. */
int64_t bb_parse_number(const char *option, const char *text, enum bb_value_kind kind,
                        int64_t least, int64_t most);

/* With us, ms, s, m or h; a bare number is seconds. */
double bb_parse_seconds(const char *option, const char *text);

/* The index of the word, in any letter case. `words` ends with null. */
size_t bb_parse_word(const char *option, const char *text, const char *const *words);

/* Steps through a comma-separated list, which it overwrites. Blanks around an item and empty items
 * are ignored. Null at the end. */
char *bb_next_item(char **list);

void bb_parse_barriers(char *text, struct bb_value_list *list);
void bb_parse_workloads(char *text, struct bb_value_list *list);

/* The topology gives --threads its `all`, and --working-set its caches: L1, L2, 0.5xL2, 4xLLC. */
void bb_parse_axis(enum bb_axis axis, char *text, const struct bb_topology *topology,
                   struct bb_value_list *list);

/* "depth=1,2,4", for an option that some registered barrier declares. */
void bb_parse_barrier_option(char *text, struct bb_selection *selection);

/* "0,2,4-7", in that order. */
void bb_parse_cpus(char *text, struct bb_topology *topology);

#endif
