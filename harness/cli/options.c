#include "harness/cli/options.h"

#include "harness/cli/benchmark_flags.h"
#include "harness/cli/help.h"
#include "harness/cli/option_table.h"
#include "harness/cli/plug_ins.h"
#include "harness/cli/values.h"
#include "harness/output/provenance.h"
#include "harness/plug_ins/registry.h"
#include "harness/trace/format.h"
#include "support/memory.h"

#include <getopt.h>

enum {
    OPERAND = 1,
    FIRST_GETOPT_VALUE = 256 /* above every character, which getopt returns for a short option */
};

static void parse_events(char *text, struct bb_counter_request *request) {
    for (char *item; (item = bb_next_item(&text));) {
        size_t index = 0;
        while (index < request->event_count && strcasecmp(request->events[index], item) != 0) {
            index++;
        }
        for (size_t metric = 0; metric < BB_METRICS; metric++) {
            if (strcmp(item, bb_metrics[metric].name) == 0) {
                bb_refuse("--events: '%s' is already a column; leave it out", item);
            }
        }
        if (index == BB_USER_EVENT_LIMIT) {
            bb_refuse("--events: more than %d events; count the rest in another run",
                      BB_USER_EVENT_LIMIT);
        }
        request->events[index] = item;
        request->event_count = bb_max(request->event_count, index + 1);
    }
}

static void apply_record_option(struct bb_record_options *record, struct bb_option info,
                                const char *value) {
    switch (info.key) {
    case BB_OPTION_OUT:
        record->out_path = value;
        break;
    case BB_OPTION_WARM_UP:
        record->warm_up = value;
        break;
    case BB_OPTION_SIZE:
        record->size_bytes = bb_parse_number(info.name, value, BB_SIZE, 32 << 10, INT64_C(2) << 30);
        break;
    case BB_OPTION_WINDOWS:
        record->windows = bb_parse_number(info.name, value, BB_COUNT, 1, BB_TRACE_WINDOW_LIMIT);
        break;
    case BB_OPTION_WINDOW_STORES:
        record->window_stores =
            bb_parse_number(info.name, value, BB_COUNT, 1000, BB_TRACE_EVENT_LIMIT);
        break;
    default:
        record->is_once = true;
    }
}

static void apply(struct bb_options *options, struct bb_option info, char *value) {
    switch (info.key) {
    case BB_OPTION_LOAD:
        bb_vet_plug_in(value);
        bb_load_plug_in(value);
        break;
    case BB_OPTION_BARRIER:
        bb_parse_barriers(value, &options->selection.barriers);
        break;
    case BB_OPTION_WORKLOAD:
        bb_parse_workloads(value, &options->selection.workloads);
        break;
    case BB_OPTION_OPTION:
        bb_parse_barrier_option(value, &options->selection);
        break;
    case BB_OPTION_TIME:
        if (value[strlen(value) - 1] == 'x') {
            bb_refuse("--%s: a case is measured for a time, not for '%.80s' iterations; give one "
                      "such as --time 0.3s",
                      info.name, value);
        }
        options->seconds = bb_parse_seconds(info.name, value);
        break;
    case BB_OPTION_SEED:
        options->seed = (uint64_t)bb_parse_number(info.name, value, BB_COUNT, 0, BB_LARGEST_NUMBER);
        break;
    case BB_OPTION_CPUS:
        bb_parse_cpus(value, &options->topology);
        options->cpus_were_chosen = true;
        break;
    case BB_OPTION_COUNTERS: {
        size_t mode =
            bb_parse_word(info.name, value, (const char *[]){"off", "auto", "require", NULL});
        options->counters.enabled = mode >= 1;
        options->counters_required = mode == 2;
        break;
    }
    case BB_OPTION_EVENTS:
        parse_events(value, &options->counters);
        break;
    case BB_OPTION_TABLE:
        options->table = BB_TABLE_SUMMARY +
                         bb_parse_word(info.name, value, (const char *[]){"summary", "full", NULL});
        break;
    case BB_OPTION_CSV:
        options->csv_path = value;
        break;
    case BB_OPTION_SLICES:
        options->slices_path = value;
        break;
    case BB_OPTION_DRY_RUN:
        options->dry_run = true;
        break;
    case BB_OPTION_SELF_CHECK:
        options->self_check = true;
        break;
    case BB_OPTION_SELF_CHECK_PART:
        options->self_check_part = value;
        break;
    case BB_OPTION_REPLAYED_CASE:
        options->replayed_case = value;
        break;
    case BB_OPTION_VERSION:
        printf("barrierbench %s (%s, PAPI %s)\n", bb_version, bb_compiler, bb_papi_version().chars);
        exit(BB_EXIT_OK);
    default:
        if (info.key < BB_AXES) {
            bb_parse_axis((enum bb_axis)info.key, value, &options->topology,
                          &options->selection.axes[info.key]);
        } else if (info.commands == BB_COMMAND_RECORD) {
            apply_record_option(&options->record, info, value);
        } else {
            bb_apply_benchmark_flag(&options->benchmark, info, value);
        }
    }
}

/* --load without --barrier selects just the plug-ins' barriers. */
static void select_plug_ins(struct bb_value_list *barriers) {
    for (size_t index = 0; index < bb_barrier_count(); index++) {
        if (bb_barrier_at(index)->plug_in_path) {
            bb_value_list_add(barriers, (int64_t)index);
        }
    }
}

struct given_option {
    struct bb_option info;
    char *value;
};

static struct option *getopt_table(void) {
    struct option *known = bb_allocate(bb_option_count() + 1, sizeof *known);
    for (size_t index = 0; index < bb_option_count(); index++) {
        struct bb_option info = bb_option_at(index);
        int argument = info.value && info.value[0] == '[' ? optional_argument : required_argument;
        known[index] = (struct option){info.name, info.value ? argument : no_argument, NULL,
                                       FIRST_GETOPT_VALUE + (int)index};
    }
    return known;
}

/* The option that getopt returned as `found`, once it is known to be well formed. */
static struct bb_option checked_option(int found, const char *argument, enum bb_command command,
                                       const char *command_name) {
    /* getopt takes Google Benchmark's --v=2 for the start of --version. */
    if (found == '?' && (optopt < FIRST_GETOPT_VALUE || strncmp(argument, "--v=", 4) == 0)) {
        bb_refuse_unknown_option(argument, command, command_name);
    }
    struct bb_option info =
        bb_option_at((size_t)((found >= FIRST_GETOPT_VALUE ? found : optopt) - FIRST_GETOPT_VALUE));
    if (!(info.commands & (int)command)) {
        bb_refuse("--%s is not an option of '%s' (see 'barrierbench %s --help')", info.name,
                  command_name, command_name);
    }
    if (found == '?') {
        bb_refuse("--%s takes no value", info.name);
    }
    bool is_blank = optarg && optarg[strspn(optarg, ", \t")] == '\0';
    /* Google Benchmark lets most of its flags be empty, and scripts written for it rely on that. */
    bool may_be_blank =
        info.key == BB_OPTION_BENCHMARK_OUT ||
        (info.key >= BB_OPTION_BENCHMARK_DRY_RUN && info.key != BB_OPTION_BENCHMARK_COLOR);
    if (found == ':' || (is_blank && !may_be_blank) || (optarg && strncmp(optarg, "--", 2) == 0)) {
        bb_refuse("--%s needs a value (see 'barrierbench %s --help')", info.name, command_name);
    }
    return info;
}

void bb_options_parse(struct bb_options *options, enum bb_command command, const char *command_name,
                      int count, char **arguments) {
    options->seed = 1;
    options->counters.enabled = true;
    bb_topology_read(&options->topology);

    /* Static, or LeakSanitizer would report them when a bad option makes us exit from in here. */
    static struct option *known;
    static struct given_option *selecting;
    known = getopt_table();
    selecting = bb_allocate((size_t)count + 1, sizeof *selecting);
    size_t selecting_count = 0;
    /* getopt skips the first argument, so it is given the one before ours. */
    char **vector = arguments - 1;
    /* A trace may stand among the options, which getopt then returns as OPERAND. A command to
     * record ends them, since the rest are its own. */
    const char *letters = command == BB_COMMAND_PROFILE ? "-:h" : "+:h";
    options->operands = bb_allocate((size_t)count + 1, sizeof *options->operands);
    char **operand = options->operands;
    for (int position = optind, found;
         (found = getopt_long(count + 1, vector, letters, known, NULL)) != -1; position = optind) {
        if (found == OPERAND) {
            *operand++ = optarg;
            continue;
        }
        struct bb_option info =
            found == 'h' ? (struct bb_option){.key = BB_OPTION_HELP}
                         : checked_option(found, vector[position], command, command_name);
        if (info.key == BB_OPTION_HELP) {
            bb_print_help(command, command_name);
            exit(BB_EXIT_OK);
        }
        if (info.group == BB_GROUP_SELECT) {
            selecting[selecting_count++] = (struct given_option){info, optarg};
        } else {
            apply(options, info, optarg);
        }
    }
    if (command & (BB_COMMAND_RECORD | BB_COMMAND_PROFILE)) {
        memcpy(operand, vector + optind, (size_t)(count + 1 - optind) * sizeof *operand);
    } else if (optind <= count) {
        bb_refuse("unexpected argument '%.80s'; a list takes commas, and the command comes first",
                  vector[optind]);
    }
    /* SELECT options are applied last. Their values can depend on --load (a barrier's name) and on
     * --cpus ("all" threads, a cache's size), wherever those stand on the line. */
    for (size_t index = 0; index < selecting_count; index++) {
        apply(options, selecting[index].info, selecting[index].value);
    }
    if (options->selection.barriers.count == 0) {
        select_plug_ins(&options->selection.barriers);
    }
    free(selecting);
    free(known);
}
