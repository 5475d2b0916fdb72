#include "harness/cli/options.h"

#include "barriers/registry.h"
#include "harness/cli/plug_ins.h"
#include "harness/cli/values.h"
#include "harness/output/provenance.h"
#include "harness/support/memory.h"

#include <getopt.h>

/* The axes' options have their axis as their key. */
enum key {
    BARRIER = BB_AXES,
    WORKLOAD,
    TIME,
    SEED,
    CPUS,
    COUNTERS,
    EVENTS,
    LOAD,
    CSV,
    SLICES,
    DRY_RUN,
    SELF_CHECK,
    SELF_CHECK_PART,
    REPLAYED_CASE,
    HELP,
    VERSION,
    BENCHMARK_OUT,
    BENCHMARK_OUT_FORMAT,
    BENCHMARK_FORMAT,
    BENCHMARK_REPETITIONS,
    BENCHMARK_WARM_UP,
    BENCHMARK_OTHER,
};

enum {
    SELECTING = BB_COMMAND_RUN | BB_COMMAND_VERIFY,
    MEASURING = BB_COMMAND_RUN | BB_COMMAND_ATOMICS,
    EVERY_COMMAND = ~0,
    REPETITION_LIMIT = 1000,
    FIRST_GETOPT_VALUE = 256,
};

/* The largest whole number that a spreadsheet keeps exact. */
static const int64_t seed_limit = 999999999999999;

struct option_info {
    const char *name;
    int key;
    int argument;
    int commands;
};

static const struct option_info other_options[] = {
    {"barrier", BARRIER, required_argument, SELECTING},
    {"workload", WORKLOAD, required_argument, BB_COMMAND_RUN},
    {"time", TIME, required_argument, MEASURING | BB_COMMAND_VERIFY | BB_COMMAND_DOCTOR},
    {"seed", SEED, required_argument, MEASURING | BB_COMMAND_VERIFY},
    {"cpus", CPUS, required_argument, MEASURING | BB_COMMAND_DOCTOR},
    {"counters", COUNTERS, required_argument, MEASURING},
    {"events", EVENTS, required_argument, MEASURING | BB_COMMAND_DOCTOR},
    {"load", LOAD, required_argument, SELECTING | BB_COMMAND_LIST | BB_COMMAND_DOCTOR},
    {"csv", CSV, required_argument, MEASURING | BB_COMMAND_DOCTOR | BB_COMMAND_LIST},
    {"slices", SLICES, required_argument, MEASURING},
    {"dry-run", DRY_RUN, no_argument, MEASURING},
    {"self-check", SELF_CHECK, no_argument, BB_COMMAND_DOCTOR},
    {"self-check-part", SELF_CHECK_PART, required_argument, BB_COMMAND_DOCTOR},
    {"replayed-case", REPLAYED_CASE, required_argument, BB_COMMAND_REPLAY},
    {"help", HELP, no_argument, EVERY_COMMAND},
    {"version", VERSION, no_argument, EVERY_COMMAND},
    {"benchmark_out", BENCHMARK_OUT, required_argument, MEASURING},
    {"benchmark_out_format", BENCHMARK_OUT_FORMAT, required_argument, MEASURING},
    {"benchmark_format", BENCHMARK_FORMAT, required_argument, MEASURING},
    {"benchmark_repetitions", BENCHMARK_REPETITIONS, required_argument, MEASURING},
    {"benchmark_min_time", TIME, required_argument, MEASURING},
    {"benchmark_min_warmup_time", BENCHMARK_WARM_UP, required_argument, MEASURING},
    {"benchmark_filter", BENCHMARK_OTHER, required_argument, MEASURING},
    {"benchmark_context", BENCHMARK_OTHER, required_argument, MEASURING},
    {"benchmark_list_tests", BENCHMARK_OTHER, optional_argument, MEASURING},
    {"benchmark_enable_random_interleaving", BENCHMARK_OTHER, optional_argument, MEASURING},
    {"benchmark_report_aggregates_only", BENCHMARK_OTHER, optional_argument, MEASURING},
    {"benchmark_display_aggregates_only", BENCHMARK_OTHER, optional_argument, MEASURING},
    {"benchmark_counters_tabular", BENCHMARK_OTHER, optional_argument, MEASURING},
    {"benchmark_color", BENCHMARK_OTHER, required_argument, MEASURING},
};

enum {
    OPTION_COUNT = BB_AXES + BB_LENGTH(other_options)
};

static struct option_info option_at(size_t index) {
    if (index >= BB_AXES) {
        return other_options[index - BB_AXES];
    }
    return (struct option_info){bb_axes[index].option, (int)index, required_argument,
                                bb_axes[index].only_for_measuring ? BB_COMMAND_RUN : SELECTING};
}

static void pass_to_benchmark(struct bb_options *options, const char *name, const char *value) {
    if (options->benchmark_flag_count == BB_BENCHMARK_FLAG_LIMIT) {
        bb_refuse("more than %d --benchmark_* flags", BB_BENCHMARK_FLAG_LIMIT);
    }
    char *flag = NULL;
    options->benchmark_flags[options->benchmark_flag_count++] =
        bb_checked(asprintf(&flag, "--%s=%s", name, value ? value : "true") < 0 ? NULL : flag);
}

static enum bb_shim_format parse_format(const char *option, const char *text) {
    if (strcasecmp(text, "csv") == 0) {
        bb_refuse("--%s: Google Benchmark's CSV is deprecated; use --csv FILE", option);
    }
    return BB_SHIM_CONSOLE + bb_parse_word(option, text, (const char *[]){"console", "json", NULL});
}

static void parse_events(char *text, struct bb_counter_request *request) {
    for (char *item; (item = bb_next_item(&text));) {
        size_t index = 0;
        while (index < request->event_count && strcasecmp(request->events[index], item) != 0) {
            index++;
        }
        for (size_t metric = 0; metric < BB_METRICS; metric++) {
            if (strcmp(item, bb_metrics[metric].name) == 0) {
                bb_refuse("--events: '%s' is already a column", item);
            }
        }
        if (index == BB_USER_EVENT_LIMIT) {
            bb_refuse("--events: more than %d events", BB_USER_EVENT_LIMIT);
        }
        request->events[index] = item;
        request->event_count = bb_max(request->event_count, index + 1);
    }
}

static void apply_benchmark_flag(struct bb_options *options, struct option_info info, char *value) {
    switch (info.key) {
    case BENCHMARK_OUT:
        options->benchmark_out_path = value;
        break;
    case BENCHMARK_OUT_FORMAT:
        options->benchmark_out_format = parse_format(info.name, value);
        break;
    case BENCHMARK_FORMAT:
        options->benchmark_display_format = parse_format(info.name, value);
        break;
    case BENCHMARK_REPETITIONS: {
        int repetitions = (int)bb_parse_number(info.name, value, BB_COUNT, 1, REPETITION_LIMIT);
        pass_to_benchmark(options, info.name, bb_format("%d", repetitions).chars);
        break;
    }
    case BENCHMARK_WARM_UP:
        bb_refuse("--%s does not apply: every case is brought to its steady state anyway",
                  info.name);
    default:
        pass_to_benchmark(options, info.name, value);
    }
}

static void apply(struct bb_options *options, struct option_info info, char *value) {
    switch (info.key) {
    case LOAD:
        bb_load_plug_in(value);
        break;
    case WORKLOAD:
        bb_parse_workloads(value, &options->selection.workloads);
        break;
    case TIME:
        options->seconds = bb_parse_seconds(info.name, value);
        break;
    case SEED:
        options->seed = (uint64_t)bb_parse_number(info.name, value, BB_COUNT, 0, seed_limit);
        break;
    case CPUS:
        bb_parse_cpus(value, &options->topology);
        options->cpus_were_chosen = true;
        break;
    case COUNTERS: {
        size_t mode =
            bb_parse_word(info.name, value, (const char *[]){"off", "auto", "require", NULL});
        options->counters.enabled = mode >= 1;
        options->counters_required = mode == 2;
        break;
    }
    case EVENTS:
        parse_events(value, &options->counters);
        break;
    case CSV:
        options->csv_path = value;
        break;
    case SLICES:
        options->slices_path = value;
        break;
    case DRY_RUN:
        options->dry_run = true;
        break;
    case SELF_CHECK:
        options->self_check = true;
        break;
    case SELF_CHECK_PART:
        options->self_check_part = value;
        break;
    case REPLAYED_CASE:
        options->replayed_case = value;
        break;
    case HELP:
        bb_print_help();
        exit(BB_EXIT_OK);
    case VERSION:
        printf("barrierbench %s (%s, PAPI %s)\n", bb_version, bb_compiler, bb_papi_version().chars);
        exit(BB_EXIT_OK);
    default:
        if (info.key < BB_AXES) {
            bb_parse_axis((enum bb_axis)info.key, value, &options->selection.axes[info.key]);
        } else {
            apply_benchmark_flag(options, info, value);
        }
    }
}

static __attribute__((noreturn)) void refuse_unknown(char *argument) {
    argument[strcspn(argument, "=")] = '\0';
    struct bb_suggestion suggestion = {.typed = argument + strspn(argument, "-")};
    for (size_t index = 0; index < OPTION_COUNT; index++) {
        bb_suggestion_consider(&suggestion, option_at(index).name);
    }
    bb_refuse("unknown option '%.80s'; did you mean '--%s'? (see --help)", argument,
              suggestion.nearest);
}

static void resolve_all_threads(struct bb_options *options) {
    struct bb_value_list *threads = &options->selection.axes[BB_AXIS_THREADS];
    struct bb_value_list given = *threads;
    threads->count = 0;
    for (size_t index = 0; index < given.count; index++) {
        bb_value_list_add(threads, given.values[index] == BB_ALL_CPUS ? options->topology.cpu_count
                                                                      : given.values[index]);
    }
}

/* With no --barrier, whoever loads a plug-in means its barriers. */
static void choose_barriers(struct bb_value_list *barriers, char **lists, size_t list_count) {
    for (size_t index = 0; index < list_count; index++) {
        bb_parse_barriers(lists[index], barriers);
    }
    for (size_t index = 0; list_count == 0 && index < bb_barrier_count(); index++) {
        if (bb_barrier_at(index)->plug_in_path) {
            bb_value_list_add(barriers, (int64_t)index);
        }
    }
}

void bb_options_parse(struct bb_options *options, enum bb_command command, const char *command_name,
                      int count, char **arguments) {
    options->seed = 1;
    options->counters.enabled = true;
    options->benchmark_out_format = BB_SHIM_JSON;
    bb_topology_read(&options->topology);

    struct option known[OPTION_COUNT + 1] = {{0}};
    for (size_t index = 0; index < OPTION_COUNT; index++) {
        struct option_info info = option_at(index);
        known[index] =
            (struct option){info.name, info.argument, NULL, FIRST_GETOPT_VALUE + (int)index};
    }
    /* A --load may follow the --barrier that names what it loads. */
    char **barrier_lists = bb_allocate((size_t)count + 1, sizeof *barrier_lists);
    size_t barrier_list_count = 0;
    /* getopt skips the first argument, so it is given the one before ours. */
    char **vector = arguments - 1;
    for (int position = optind, found;
         (found = getopt_long(count + 1, vector, "+:h", known, NULL)) != -1; position = optind) {
        if (found == 'h') {
            apply(options, (struct option_info){.key = HELP}, NULL);
        }
        if (found == '?' && optopt < FIRST_GETOPT_VALUE) {
            refuse_unknown(vector[position]);
        }
        struct option_info info = option_at(
            (size_t)((found >= FIRST_GETOPT_VALUE ? found : optopt) - FIRST_GETOPT_VALUE));
        if (found == '?') {
            bb_refuse("--%s takes no value", info.name);
        }
        bool is_blank = found == ':' || (optarg && optarg[strspn(optarg, ", \t")] == '\0');
        if ((is_blank && (found == ':' || info.key != BENCHMARK_OTHER)) ||
            (optarg && strncmp(optarg, "--", 2) == 0)) {
            bb_refuse("--%s needs a value", info.name);
        }
        if (!(info.commands & (int)command)) {
            bb_refuse("--%s is not an option of '%s'", info.name, command_name);
        }
        if (info.key == BARRIER) {
            barrier_lists[barrier_list_count++] = optarg;
        } else {
            apply(options, info, optarg);
        }
    }
    if (optind <= count) {
        bb_refuse("unexpected argument '%.80s'; a list takes commas, and the command comes first",
                  vector[optind]);
    }
    choose_barriers(&options->selection.barriers, barrier_lists, barrier_list_count);
    free(barrier_lists);
    resolve_all_threads(options);
}
