#include "harness/cli/option_table.h"

#include "harness/cli/values.h"

#include <string.h>

enum {
    SELECTING = BB_COMMAND_RUN | BB_COMMAND_VERIFY,
    MEASURING = BB_COMMAND_RUN | BB_COMMAND_ATOMICS,
    EVERY_COMMAND = ~0,
};

static const struct bb_option before_axes[] = {
    {"barrier", BB_OPTION_BARRIER, SELECTING, BB_GROUP_SELECT, "NAME",
     "names, globs or all (default: all, on a choice of workloads)"},
    {"workload", BB_OPTION_WORKLOAD, BB_COMMAND_RUN, BB_GROUP_SELECT, "NAME",
     "names, globs or all (default: the single stores)"},
};

static const struct bb_option after_axes[] = {
    {"option", BB_OPTION_OPTION, SELECTING, BB_GROUP_SELECT, "NAME=N",
     "an option that a barrier declares, as 'list' shows; may be repeated"},

    {"self-check", BB_OPTION_SELF_CHECK, BB_COMMAND_DOCTOR | BB_COMMAND_REPLAY, BB_GROUP_HOW, NULL,
     "test the method itself on known costs; it takes some minutes"},
    {"time", BB_OPTION_TIME, MEASURING | BB_COMMAND_VERIFY | BB_COMMAND_DOCTOR, BB_GROUP_HOW,
     "0.3s", "for each case; a precise one stops sooner, a noisy one later"},
    {"seed", BB_OPTION_SEED, MEASURING | BB_COMMAND_VERIFY, BB_GROUP_HOW, "N",
     "for the workloads and the order of measuring (default 1)"},
    {"cpus", BB_OPTION_CPUS, MEASURING | BB_COMMAND_DOCTOR, BB_GROUP_HOW, "0,2,4-7",
     "the CPUs that threads take, in order (default: whole cores first)"},
    {"counters", BB_OPTION_COUNTERS, MEASURING, BB_GROUP_HOW, "auto|off|require",
     "hardware counters; require fails if there are none"},
    {"events", BB_OPTION_EVENTS, MEASURING | BB_COMMAND_DOCTOR, BB_GROUP_HOW, "NAME,...",
     "more PAPI events, each as a column"},
    {"load", BB_OPTION_LOAD, SELECTING | BB_COMMAND_LIST | BB_COMMAND_DOCTOR, BB_GROUP_HOW,
     "PLUGIN.so", "add its barriers; with no --barrier, select them"},
    {"warm-up", BB_OPTION_WARM_UP, BB_COMMAND_RECORD, BB_GROUP_HOW, "CLASS|TIME",
     "leave out the run up to the first use of a class, or for a time"},
    {"once", BB_OPTION_ONCE, BB_COMMAND_RECORD, BB_GROUP_HOW, NULL,
     "do not run the program again; the trace then has no store rate"},
    {"windows", BB_OPTION_WINDOWS, BB_COMMAND_RECORD, BB_GROUP_HOW, "N",
     "to keep, spread over the run (default 8, or fewer in a small trace)"},
    {"window-stores", BB_OPTION_WINDOW_STORES, BB_COMMAND_RECORD, BB_GROUP_HOW, "N",
     "the length of each (default 500000)"},

    {"out", BB_OPTION_OUT, BB_COMMAND_RECORD, BB_GROUP_OUTPUT, "FILE", "the trace to write"},
    {"size", BB_OPTION_SIZE, BB_COMMAND_RECORD, BB_GROUP_OUTPUT, "SIZE",
     "the most that it may take, such as 1M (default 100 MB)"},
    {"table", BB_OPTION_TABLE, BB_COMMAND_RUN, BB_GROUP_OUTPUT, "summary|full",
     "one screen, or every row (default: summary with no selection)"},
    {"csv", BB_OPTION_CSV, MEASURING | BB_COMMAND_DOCTOR | BB_COMMAND_LIST | BB_COMMAND_PROFILE,
     BB_GROUP_OUTPUT, "FILE", "write every row as CSV; - is standard output, with no table"},
    {"slices", BB_OPTION_SLICES, MEASURING, BB_GROUP_OUTPUT, "FILE",
     "write every timed slice, as CSV"},
    {"dry-run", BB_OPTION_DRY_RUN, MEASURING, BB_GROUP_OUTPUT, NULL,
     "list the cases, and measure nothing"},

    {"benchmark_filter", BB_OPTION_BENCHMARK_FILTER, MEASURING, BB_GROUP_BENCHMARK, "REGEX",
     "keep the cases whose names match"},
    {"benchmark_list_tests", BB_OPTION_BENCHMARK_LIST, MEASURING, BB_GROUP_BENCHMARK, "[BOOL]",
     "print those names, and measure nothing"},
    {"benchmark_repetitions", BB_OPTION_BENCHMARK_REPETITIONS, MEASURING, BB_GROUP_BENCHMARK, "N",
     "rows for each case"},
    {"benchmark_out", BB_OPTION_BENCHMARK_OUT, MEASURING, BB_GROUP_BENCHMARK, "FILE",
     "write its JSON, for its own compare.py"},
    {"benchmark_format", BB_OPTION_BENCHMARK_FORMAT, MEASURING, BB_GROUP_BENCHMARK, "json",
     "print that JSON in place of the table"},

    /* The rest of Google Benchmark's, which docs/google-benchmark.md lists. */
    {"benchmark_dry_run", BB_OPTION_BENCHMARK_DRY_RUN, MEASURING, BB_GROUP_UNLISTED, "[BOOL]", ""},
    {"benchmark_time_unit", BB_OPTION_BENCHMARK_TIME_UNIT, MEASURING, BB_GROUP_UNLISTED, "UNIT",
     ""},
    {"benchmark_out_format", BB_OPTION_BENCHMARK_OUT_FORMAT, MEASURING, BB_GROUP_UNLISTED, "FORMAT",
     ""},
    {"benchmark_min_time", BB_OPTION_TIME, MEASURING, BB_GROUP_UNLISTED, "TIME", ""},
    {"benchmark_context", BB_OPTION_BENCHMARK_REPORT, MEASURING, BB_GROUP_UNLISTED, "KEY=VALUE",
     ""},
    {"benchmark_color", BB_OPTION_BENCHMARK_COLOR, MEASURING, BB_GROUP_UNLISTED, "WHEN", ""},
    {"benchmark_enable_random_interleaving", BB_OPTION_BENCHMARK_INTERLEAVING, MEASURING,
     BB_GROUP_UNLISTED, "[BOOL]", ""},
    {"benchmark_report_aggregates_only", BB_OPTION_BENCHMARK_REPORT, MEASURING, BB_GROUP_UNLISTED,
     "[BOOL]", ""},
    {"benchmark_display_aggregates_only", BB_OPTION_BENCHMARK_REPORT, MEASURING, BB_GROUP_UNLISTED,
     "[BOOL]", ""},
    {"benchmark_counters_tabular", BB_OPTION_BENCHMARK_TABULAR, MEASURING, BB_GROUP_UNLISTED,
     "[BOOL]", ""},

    /* For one process of barrierbench to give to another. */
    {"self-check-part", BB_OPTION_SELF_CHECK_PART, BB_COMMAND_DOCTOR, BB_GROUP_UNLISTED, "PART",
     ""},
    {"replayed-case", BB_OPTION_REPLAYED_CASE, BB_COMMAND_REPLAY, BB_GROUP_UNLISTED, "NAME", ""},

    {"help", BB_OPTION_HELP, EVERY_COMMAND, BB_GROUP_UNLISTED, NULL, ""},
    {"version", BB_OPTION_VERSION, EVERY_COMMAND, BB_GROUP_UNLISTED, NULL, ""},
};

/* The options of Google Benchmark, up to 1.9, that are not in the table above. */
static const struct {
    const char *name;
    const char *advice;
} not_taken[] = {
    {"benchmark_perf_counters", "use --events NAME,..., which counts over the timed slices only"},
    {"benchmark_min_warmup_time",
     "every case is warmed to its steady state anyway, and --time sets how long it is measured"},
    {"v", "use --slices FILE for every timing, or 'barrierbench doctor' for the machine"},
};

size_t bb_option_count(void) {
    return BB_LENGTH(before_axes) + BB_AXES + BB_LENGTH(after_axes);
}

struct bb_option bb_option_at(size_t index) {
    if (index < BB_LENGTH(before_axes)) {
        return before_axes[index];
    }
    size_t axis = index - BB_LENGTH(before_axes);
    if (axis >= BB_AXES) {
        return after_axes[axis - BB_AXES];
    }
    const struct bb_axis_info *info = &bb_axes[axis];
    return (struct bb_option){.name = info->option,
                              .key = (int)axis,
                              .commands = info->only_for_measuring ? BB_COMMAND_RUN : SELECTING,
                              .group = BB_GROUP_SELECT,
                              .value = "LIST",
                              .help = info->help};
}

void bb_refuse_unknown_option(const char *argument, enum bb_command command,
                              const char *command_name) {
    struct bb_text typed = bb_format("%.*s", (int)strcspn(argument, "="), argument);
    struct bb_suggestion suggestion = {.typed = typed.chars + strspn(typed.chars, "-")};
    for (size_t index = 0; index < bb_option_count(); index++) {
        if (bb_option_at(index).commands & (int)command) {
            bb_suggestion_consider(&suggestion, bb_option_at(index).name);
        }
    }
    /* A flag of Google Benchmark's that we do not take gets advice, even if it is slightly
     * misspelt. The allowance grows with the name's length, or every short mistake would pass for
     * "v". */
    for (size_t index = 0; (MEASURING & (int)command) && index < BB_LENGTH(not_taken); index++) {
        const char *name = not_taken[index].name;
        struct bb_suggestion nearer = suggestion;
        bb_suggestion_consider(&nearer, name);
        bool is_misspelt = nearer.nearest == name && nearer.distance < strlen(name) / 4;
        if (is_misspelt || strcmp(suggestion.typed, name) == 0) {
            bb_refuse("Google Benchmark's --%s is not taken; %s", name, not_taken[index].advice);
        }
    }
    bb_refuse("unknown option '%.80s'; did you mean '--%s'? (see 'barrierbench %s --help')",
              typed.chars, suggestion.nearest, command_name);
}
