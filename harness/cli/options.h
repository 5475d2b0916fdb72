/* The command line of a command written in C, once it has been parsed and checked. */
#ifndef BB_HARNESS_CLI_OPTIONS_H
#define BB_HARNESS_CLI_OPTIONS_H

#include "harness/cases/selection.h"
#include "harness/counters/plan.h"
#include "harness/shim/shim.h"

/* Bits, so that an option can name the commands that take it. */
enum bb_command {
    BB_COMMAND_RUN = 1 << 0,
    BB_COMMAND_LIST = 1 << 1,
    BB_COMMAND_DOCTOR = 1 << 2,
    BB_COMMAND_ATOMICS = 1 << 3, /* also `bulk`, which takes the same options */
    BB_COMMAND_VERIFY = 1 << 4,
    BB_COMMAND_REPLAY = 1 << 5,
    BB_COMMAND_RECORD = 1 << 6,
    BB_COMMAND_PROFILE = 1 << 7,
    BB_COMMAND_COMPLETE = 1 << 8,
};

/* Zero or null where not given. */
struct bb_record_options {
    const char *out_path;
    const char *warm_up;
    int64_t size_bytes;
    int64_t windows;
    int64_t window_stores;
    bool is_once;
};

struct bb_benchmark_flags {
    struct bb_shim_options library;
    const char *out_path;
    const char *report_flag; /* the name of one that shapes only the library's own report */
    bool has_filter;
    bool dry_run; /* unlike our --dry-run, this runs each case, as briefly as possible */
};

enum bb_table {
    BB_TABLE_UNCHOSEN,
    BB_TABLE_SUMMARY,
    BB_TABLE_FULL
};

struct bb_options {
    char **command_line; /* whole, as main was given it */
    struct bb_selection selection;
    struct bb_topology topology;
    bool cpus_were_chosen;
    double seconds; /* zero: the command's default */
    uint64_t seed;
    struct bb_counter_request counters;
    bool counters_required;
    enum bb_table table;
    const char *csv_path;
    const char *slices_path;
    bool dry_run;
    bool self_check;
    const char *self_check_part;
    const char *replayed_case;
    struct bb_benchmark_flags benchmark;
    struct bb_record_options record;
    char **operands; /* the command to record, or the trace to profile; ends with null */
};

/* `arguments` are those after the command. Exits on a mistake, --help or --version. */
void bb_options_parse(struct bb_options *options, enum bb_command command, const char *command_name,
                      int count, char **arguments);

#endif
