/* The commands written in C, each of which returns the exit status, and the helpers that they
 * share. */
#ifndef BB_HARNESS_CLI_COMMANDS_H
#define BB_HARNESS_CLI_COMMANDS_H

#include "harness/cli/options.h"
#include "harness/output/output_file.h"
#include "harness/output/result_csv.h"

int bb_command_run(struct bb_options *options);
int bb_command_list(struct bb_options *options);
int bb_command_doctor(struct bb_options *options);
int bb_command_atomics(struct bb_options *options);
int bb_command_bulk(struct bb_options *options);
int bb_command_verify(struct bb_options *options);
int bb_command_verify_traces(struct bb_options *options);
int bb_command_record(struct bb_options *options);
int bb_command_profile(struct bb_options *options);
int bb_command_replay(struct bb_options *options);
int bb_command_rerun(struct bb_options *options);
int bb_command_versus(struct bb_options *options);

/* Set by Ctrl-C or SIGTERM once bb_catch_interruptions has run. A second one ends the process. */
extern volatile sig_atomic_t bb_interrupted;
void bb_catch_interruptions(void);

/* Refuses a path that could not be written. Null is no path. */
void bb_require_writable(const char *option, const char *path);

/* These two report a failure on standard error. */
bool bb_open_or_warn(struct bb_output_file *file, const char *path);
bool bb_commit_or_warn(struct bb_output_file *file);

/* Has `write` fill the file, if there is a path. False if that failed. */
bool bb_save(const char *path, void (*write)(FILE *, const void *context), const void *context);

/* Whether writing a file to this path leaves standard output free for a table. Null is no path. */
bool bb_leaves_standard_output(const char *path);

/* The selection's cases. Refuses a selection that has too many. */
struct bb_cases bb_expand_or_refuse(const struct bb_options *options);

/* The selected case that --replayed-case names. Refuses if there is none. */
struct bb_case bb_named_case(const struct bb_options *options, const char *command_name);

/* Plans the counters, and refuses events that PAPI does not know. */
void bb_plan_counters(const struct bb_options *options, struct bb_counter_plan *plan);

/* What `run`, `atomics` and `bulk` have in common: select, measure, print and save. */
struct bb_measurement {
    const struct bb_experiment *experiments;
    size_t count;
    struct bb_cases *cases; /* those of the experiments, if they are barriers' */
    double limit_seconds;   /* zero for none */
    bool needs_complete_build;
    bb_case_columns *case_columns;
    void (*print_table)(FILE *, struct bb_jobs, const struct bb_provenance *);
};

int bb_measure(struct bb_options *options, const struct bb_measurement *measurement);

#endif
