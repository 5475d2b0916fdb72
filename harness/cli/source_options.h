/* --trace and --mix. */
#ifndef BB_HARNESS_CLI_SOURCE_OPTIONS_H
#define BB_HARNESS_CLI_SOURCE_OPTIONS_H

#include "harness/cases/selection.h"

/* A list of files, or of the names of shipped traces, where `all` stands for every shipped one. */
void bb_parse_traces(char *text, struct bb_value_list *list);

/* One mix, such as "null=20,young=50,field=30". */
void bb_parse_mix(char *text, struct bb_value_list *list);

/* Calls `take` with the name of each shipped trace, in alphabetical order. */
void bb_each_shipped_trace(void (*take)(const char *name, void *state), void *state);

/* That of the shipped trace of this name, or else a copy of the name. The caller frees it. */
char *bb_trace_path(const char *name);

void bb_select_shipped_traces(struct bb_value_list *list);

/* Reads the cases' traces and makes their plans, or refuses a trace that cannot be replayed. */
void bb_prepare_replays(struct bb_cases *cases);

#endif
