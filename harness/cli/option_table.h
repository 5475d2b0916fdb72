/* Every option of the commands written in C: the one table behind the parser and --help. */
#ifndef BB_HARNESS_CLI_OPTION_TABLE_H
#define BB_HARNESS_CLI_OPTION_TABLE_H

#include "harness/cli/options.h"

/* What the parser switches on. The keys below BB_AXES are the axes themselves. */
enum bb_option_key {
    BB_OPTION_BARRIER = BB_AXES,
    BB_OPTION_WORKLOAD,
    BB_OPTION_OPTION,
    BB_OPTION_TIME,
    BB_OPTION_SEED,
    BB_OPTION_CPUS,
    BB_OPTION_COUNTERS,
    BB_OPTION_EVENTS,
    BB_OPTION_LOAD,
    BB_OPTION_TABLE,
    BB_OPTION_CSV,
    BB_OPTION_SLICES,
    BB_OPTION_DRY_RUN,
    BB_OPTION_SELF_CHECK,
    BB_OPTION_SELF_CHECK_PART,
    BB_OPTION_REPLAYED_CASE,
    BB_OPTION_OUT,
    BB_OPTION_WARM_UP,
    BB_OPTION_ONCE,
    BB_OPTION_SIZE,
    BB_OPTION_WINDOWS,
    BB_OPTION_WINDOW_STORES,
    BB_OPTION_HELP,
    BB_OPTION_VERSION,
    /* Google Benchmark's flags that we carry out ourselves. */
    BB_OPTION_BENCHMARK_OUT,
    BB_OPTION_BENCHMARK_OUT_FORMAT,
    BB_OPTION_BENCHMARK_FORMAT,
    BB_OPTION_BENCHMARK_REPETITIONS,
    BB_OPTION_BENCHMARK_DRY_RUN,
    BB_OPTION_BENCHMARK_INTERLEAVING,
    /* Those that go to the library. */
    BB_OPTION_BENCHMARK_FILTER,
    BB_OPTION_BENCHMARK_LIST,
    BB_OPTION_BENCHMARK_TIME_UNIT,
    BB_OPTION_BENCHMARK_TABULAR,
    BB_OPTION_BENCHMARK_COLOR,
    BB_OPTION_BENCHMARK_REPORT, /* any other that shapes its report */
};

/* The headings of a help page, in their order. */
enum bb_option_group {
    BB_GROUP_SELECT,
    BB_GROUP_HOW,
    BB_GROUP_OUTPUT,
    BB_GROUP_BENCHMARK,
    BB_GROUP_UNLISTED
};

struct bb_option {
    const char *name;
    int key;
    int commands; /* bits of enum bb_command */
    enum bb_option_group group;
    const char *value; /* as --help shows it: null if there is none, in brackets if optional */
    const char *help;
};

size_t bb_option_count(void);

/* In the order of --help. For an axis, `value` is only a placeholder: bb_axes has the real ones. */
struct bb_option bb_option_at(size_t index);

/* Says what the user probably meant by an argument that getopt did not know, and exits. */
__attribute__((noreturn)) void
bb_refuse_unknown_option(const char *argument, enum bb_command command, const char *command_name);

#endif
