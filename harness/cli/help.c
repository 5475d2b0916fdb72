#include "harness/cli/options.h"

static const char commands[] =
    "What a garbage collector's write barrier costs on this machine, why, and whether it is "
    "correct.\n"
    "\n"
    "Usage:\n"
    "  barrierbench [run] [SELECT] [HOW]      measure, and print a table\n"
    "  barrierbench list                      the barriers and the workloads\n"
    "  barrierbench doctor [--self-check]     what this machine can measure, and what disturbs it\n"
    "  barrierbench atomics [HOW]             atomic operations and fences by themselves\n"
    "  barrierbench verify [SELECT]           check barriers under their collectors (--seed, "
    "--time)\n"
    "  barrierbench explain [SELECT]          the measured code, with simulated counts\n"
    "  barrierbench sweep CONFIG --out DIR    a resumable matrix of runs, here or on a fleet\n"
    "  barrierbench report INPUT... --out DIR findings, plots and a summary of results\n"
    "  barrierbench rank INPUT...             which is the cheapest, in plain words\n"
    "  barrierbench compare OLD NEW           what changed between two results\n"
    "  barrierbench jvm [--java PATH]         the models beside a real HotSpot\n"
    "  barrierbench bulk [HOW]                vector copies and scans against plain loops\n"
    "  barrierbench tuning                    assembly against C, placement, and the variants\n"
    "\n"
    "explain, sweep, report, rank, compare, jvm and tuning each have a --help of their own.\n"
    "SELECT options take comma-separated lists. The cases are their product.\n";

static const char rest[] =
    "\n"
    "HOW:\n"
    "  --time 0.3s                 for each case; it may stop at half, or take three times as "
    "long\n"
    "  --seed N                    for the workloads and the order of measuring (default 1)\n"
    "  --cpus 0,2,4-7              the CPUs that threads take, in order (default: whole cores "
    "first)\n"
    "  --counters auto|off|require hardware counters; require fails if there are none\n"
    "  --events NAME,...           more PAPI events, each as a column\n"
    "  --load PLUGIN.so            add its barriers; with no --barrier, select them\n"
    "  --csv FILE                  write the results; - is standard output, with no table\n"
    "  --slices FILE               write every timed slice, as CSV\n"
    "  --dry-run                   list the cases, and measure nothing\n"
    "  --benchmark_filter=REGEX, --benchmark_list_tests, --benchmark_repetitions=N,\n"
    "  --benchmark_out=FILE, --benchmark_format=json        as in Google Benchmark\n"
    "\n"
    "Examples:\n"
    "  barrierbench --csv out.csv\n"
    "  barrierbench --barrier 'card*' --workload field,shared-card --threads 1,2\n"
    "  barrierbench --barrier satb --workload field --marking on --impl c,asm\n"
    "  barrierbench --barrier g1,g1-jep522 --workload random --working-set 1M,32M\n"
    "  barrierbench verify --barrier zgc --time 2s\n"
    "\n"
    "Exit status: 0; 1 if a case, a verification or a write failed; 2 for a wrong call; 130 on "
    "Ctrl-C,\n"
    "with the finished rows saved.\n";

static void print_option(const char *usage, const char *help) {
    enum {
        USAGE_COLUMNS = 30
    };
    int column = printf("  %s", usage);
    if (column >= USAGE_COLUMNS) {
        column = printf("\n") - 1;
    }
    printf("%*s%s\n", USAGE_COLUMNS - column, "", help);
}

void bb_print_help(void) {
    fputs(commands, stdout);
    print_option("--barrier NAME", "names, globs or all (default: all, on a choice of workloads)");
    print_option("--workload NAME", "names, globs or all (default: the single stores)");
    for (enum bb_axis axis = 0; axis < BB_AXES; axis++) {
        const struct bb_axis_info *info = &bb_axes[axis];
        struct bb_text usage = bb_format("--%s ", info->option);
        for (size_t word = 0; word < bb_axis_word_count(axis); word++) {
            bb_append(&usage, "%s%s", word ? "," : "", info->words[word]);
        }
        if (info->numbered_word) {
            bb_append(&usage, ",%sN", info->numbered_word);
        } else if (info->kind != BB_WORD) {
            bb_append(&usage, info->kind == BB_COUNT ? "N" : "SIZE");
        }
        print_option(usage.chars, info->help);
    }
    fputs(rest, stdout);
}
