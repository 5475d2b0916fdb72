#include "harness/cli/help.h"

#include "harness/cli/option_table.h"
#include "harness/output/terminal.h"

#include <string.h>

enum {
    USAGE_COLUMNS = 30,
    EXAMPLE_LIMIT = 6,
    REWORDING_LIMIT = 12
};

struct page {
    const char *command;
    const char *usage;
    const char *purpose;
    const char *examples[EXAMPLE_LIMIT];
    const char *exit_status;
    /* The options whose meaning or default differs for this command. */
    struct {
        const char *option;
        const char *help;
    } rewordings[REWORDING_LIMIT];
};

static const char overview[] =
    "What a garbage collector's write barrier costs on this machine, why, and whether it is "
    "correct.\n"
    "\n"
    "Usage:\n"
    "  barrierbench [run] [SELECT] [HOW]      measure, and print a table\n"
    "  barrierbench list                      the barriers and the workloads\n"
    "  barrierbench doctor [--self-check]     what this machine can measure, and what disturbs it\n"
    "  barrierbench atomics [HOW]             atomic operations and fences by themselves\n"
    "  barrierbench verify [SELECT]           check barriers under their collectors\n"
    "  barrierbench explain [SELECT]          a cost by cause, and the measured code\n"
    "  barrierbench record --out FILE -- CMD  run a Java program, and save a trace of its stores\n"
    "  barrierbench profile FILE              what a trace's program does: rates, kinds, hot "
    "sites\n"
    "  barrierbench sweep CONFIG --out DIR    a resumable matrix of runs, here or on a fleet\n"
    "  barrierbench report INPUT... --out DIR findings, plots and a summary of results\n"
    "  barrierbench rank INPUT...             which is the cheapest, in plain words\n"
    "  barrierbench compare OLD NEW           what changed between two results\n"
    "  barrierbench ab A B [SELECT]           is B faster than A? two barriers or plug-in files\n"
    "  barrierbench jvm [--java PATH]         the models beside a real HotSpot\n"
    "  barrierbench jvm -- java ARGS...       a program's predicted slowdown beside its real one\n"
    "  barrierbench bulk [HOW]                vector copies and scans against plain loops\n"
    "  barrierbench tuning                    assembly against C, placement, and the variants\n"
    "  barrierbench complete                  compile the rarely used kernels now\n"
    "\n"
    "'barrierbench help COMMAND' gives a command's options and examples. Those below are run's.\n";

static const char measuring_status[] = "0; 1 if a case or a write failed; 2 for a wrong call; 130 "
                                       "on Ctrl-C, with the finished rows saved.";
static const char usual_status[] = "0; 1 if a write failed; 2 for a wrong call.";

static const struct page pages[] = {
    {.command = "run",
     .usage = "[run] [SELECT] [HOW] [OUTPUT]",
     .purpose = "Times each barrier against the same loop with no barrier. With no selection it "
                "takes under a minute.",
     .examples = {"--csv out.csv", "--barrier 'rc-*' --table summary",
                  "--barrier 'card*' --workload field,shared-card --threads 1,2",
                  "--barrier satb --workload field --marking on --impl c,asm",
                  "--barrier g1,g1-jep522 --workload random --working-set 0.5xL2,4xL2"},
     .exit_status = measuring_status},
    {.command = "list",
     .usage = "list [--load PLUGIN.so] [--csv FILE]",
     .purpose = "Names the barriers and the workloads, with a line about each.",
     .examples = {"list", "list --csv names.csv"},
     .exit_status = usual_status,
     .rewordings = {{"load", "list its barriers too"},
                    {"csv", "also with invariants and SELECT options; - is standard output"}}},
    {.command = "doctor",
     .usage = "doctor [HOW] [--csv FILE]",
     .purpose = "Says what this machine can measure, what would disturb a measurement, and the "
                "remedy. It changes nothing.",
     .examples = {"doctor", "doctor --time 10s --csv machine.csv", "doctor --self-check"},
     .exit_status = "0; 1 if the self-check missed a target or a write failed; 2 for a wrong call.",
     .rewordings = {{"time", "how long to watch whether the core is quiet (default 0.5s)"},
                    {"cpus", "the CPUs to describe; the first is watched"},
                    {"events", "say whether these PAPI events can be counted"},
                    {"load", "check that a plug-in loads"}}},
    {.command = "complete",
     .usage = "complete",
     .purpose = "Compiles the rarely used kernels, unless this build has them, and prints the path "
                "of an executable with every kernel. Other commands do so when they need to.",
     .examples = {"complete"},
     .exit_status = "0; 1 if they cannot be compiled; 2 for a wrong call."},
    {.command = "atomics",
     .usage = "atomics [HOW] [OUTPUT]",
     .purpose = "Times atomic operations and fences by themselves: on private lines, on shared "
                "lines, and behind a store that misses the caches. Then it times a cache line's "
                "trip between pairs of CPUs.",
     .examples = {"atomics --csv atomics.csv", "atomics --benchmark_filter=private --time 1s"},
     .exit_status = measuring_status,
     .rewordings = {{"seed", "for the order of measuring (default 1)"}}},
    {.command = "bulk",
     .usage = "bulk [HOW] [OUTPUT]",
     .purpose = "Times the card scan, the SATB barrier for a range, and the draining of SATB "
                "buffers, each against a plain loop or memchr.",
     .examples = {"bulk", "bulk --benchmark_filter=card-scan --csv scans.csv"},
     .exit_status = measuring_status},
    {.command = "record",
     .usage = "record --out FILE [HOW] -- COMMAND...",
     .purpose = "Runs a Java program on HotSpot 17 to 25 under G1, and saves windows of its "
                "reference stores, loads and allocations. COMMAND is java, a launcher such as "
                "javac, or a script. Unless --once is given, it then RUNS THE PROGRAM AGAIN, with "
                "no recorder and its output discarded, to time it.",
     .examples = {"record --out app.trace -- java -jar app.jar",
                  "record --out javac.trace --once -- javac Main.java",
                  "record --out app.trace --size 1M --warm-up app.Ready -- java -jar app.jar"},
     .exit_status = "the program's, or 128 plus the signal that killed it; 1 if it succeeded but "
                    "the recording failed; 2 for a wrong call."},
    {.command = "profile",
     .usage = "profile FILE [--csv FILE]",
     .purpose = "Says what a recorded program does: its rates, its kinds of store and copy, its "
                "hottest sites, and how often stores meet in a card or an object.",
     .examples = {"profile app.trace", "profile app.trace --csv profile.csv"},
     .exit_status = "0; 1 if a write failed; 2 for a wrong call, or a trace that cannot be read.",
     .rewordings = {{"csv", "write every figure as key,value; - is standard output"}}},
    {.command = "verify",
     .usage = "verify [SELECT] [HOW]",
     .purpose =
         "Runs barriers and their collectors under a scheduler with store buffers, then on "
         "real threads, and checks each against an oracle. It covers every form of a barrier "
         "unless an option narrows it. A failure prints the few steps that cause it, and the "
         "command that repeats it.",
     .examples = {"verify", "verify --barrier zgc --time 2s",
                  "verify --barrier 'rc-*' --threads 4 --seed 7"},
     .exit_status = "0; 1 if a barrier failed; 2 for a wrong call; 130 on Ctrl-C.",
     .rewordings =
         {{"barrier", "names, globs or all (default: all)"},
          {"impl", "the fast path's language (default both)"},
          {"threads", "mutator threads, up to 64 (default 3; counting barriers also get 1)"},
          {"marking", "whether SATB marking is under way (default on)"},
          {"oops", "64-bit or compressed 32-bit references (default both)"},
          {"collector", "collect in a pause between epochs, or beside the mutators (default both)"},
          {"satb-buffer", "entries in an SATB buffer (default: it varies with the seed)"},
          {"satb-threshold",
           "hand over a full buffer if filtering leaves more than this % of it (likewise)"},
          {"cycles", "how a counting barrier collects garbage cycles (default: each way it can)"},
          {"seed", "fixes every heap and schedule (default 1)"},
          {"time", "for each barrier (default: a fixed amount of work, of two to five seconds)"}}},
};

static const char *const group_headings[BB_GROUP_UNLISTED] = {
    "SELECT options take comma-separated lists. The cases are their product.",
    "HOW:",
    "OUTPUT:",
    "Google Benchmark's:",
};

static struct bb_text axis_values(enum bb_axis axis) {
    const struct bb_axis_info *info = &bb_axes[axis];
    struct bb_text values = {""};
    for (size_t word = 0; word < bb_axis_word_count(axis); word++) {
        bb_append(&values, "%s%s", word ? "," : "", info->words[word]);
    }
    if (info->numbered_word) {
        bb_append(&values, ",%sN", info->numbered_word);
    } else if (info->kind == BB_SOURCE) {
        bb_append(&values, axis == BB_AXIS_TRACE ? "FILE" : "NAME=N,...");
    } else if (info->kind != BB_WORD) {
        bb_append(&values, info->kind == BB_COUNT || info->kind == BB_DECIMAL ? "N" : "SIZE");
    }
    return values;
}

static void print_option(const struct page *page, struct bb_option option) {
    struct bb_text usage = bb_format("  --%s", option.name);
    if (option.key < BB_AXES) {
        bb_append(&usage, " %s", axis_values((enum bb_axis)option.key).chars);
    } else if (option.value && option.value[0] != '[') {
        bb_append(&usage, "%s%s", option.group == BB_GROUP_BENCHMARK ? "=" : " ", option.value);
    }
    if (strlen(usage.chars) >= USAGE_COLUMNS) {
        puts(usage.chars);
        usage.chars[0] = '\0';
    }
    for (size_t index = 0; index < REWORDING_LIMIT && page->rewordings[index].option; index++) {
        if (strcmp(page->rewordings[index].option, option.name) == 0) {
            option.help = page->rewordings[index].help;
        }
    }
    bb_print_wrapped(stdout, bb_format("%-*s", USAGE_COLUMNS, usage.chars).chars, USAGE_COLUMNS,
                     option.help);
}

static void print_options_and_examples(const struct page *page, enum bb_command command) {
    for (enum bb_option_group group = 0; group < BB_GROUP_UNLISTED; group++) {
        bool has_heading = false;
        for (size_t index = 0; index < bb_option_count(); index++) {
            struct bb_option option = bb_option_at(index);
            if (option.group != group || !(option.commands & (int)command)) {
                continue;
            }
            if (!has_heading) {
                printf("\n%s\n", group_headings[group]);
                has_heading = true;
            }
            print_option(page, option);
        }
    }
    puts("\nExamples:");
    for (size_t index = 0; index < EXAMPLE_LIMIT && page->examples[index]; index++) {
        printf("  barrierbench %s\n", page->examples[index]);
    }
    putchar('\n');
    bb_print_wrapped(stdout, "Exit status: ", 0, page->exit_status);
}

void bb_print_general_help(void) {
    fputs(overview, stdout);
    print_options_and_examples(&pages[0], BB_COMMAND_RUN);
}

void bb_print_help(enum bb_command command, const char *command_name) {
    for (const struct page *page = pages; page < pages + BB_LENGTH(pages); page++) {
        if (strcmp(page->command, command_name) == 0) {
            printf("Usage: barrierbench %s\n\n", page->usage);
            bb_print_wrapped(stdout, "", 0, page->purpose);
            print_options_and_examples(page, command);
            return;
        }
    }
    bb_print_general_help();
}
