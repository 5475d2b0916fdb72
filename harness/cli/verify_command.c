#include "harness/cli/commands.h"
#include "harness/cli/complete_build.h"
#include "harness/cli/values.h"
#include "harness/output/terminal.h"
#include "harness/plug_ins/registry.h"
#include "harness/verify/verify.h"
#include "support/clock.h"
#include "support/memory.h"

#include <inttypes.h>

enum {
    DEFAULT_THREADS = 3,
    THREAD_LIMIT = 64,
    LONG_CHAIN_OBJECTS = 10000000
};

/* A counting barrier's long chain takes about as long again. It shrinks with a shorter --time. */
static const double default_barrier_seconds = 0.7;

struct defaults {
    bool varies_threads; /* one mutator alone may do what several must not */
    bool varies_satb_buffer;
    bool varies_satb_threshold;
};

static void default_to(struct bb_value_list *list, int64_t first, int64_t second) {
    if (list->count == 0) {
        bb_value_list_add(list, first);
        bb_value_list_add(list, second);
    }
}

/* Unlike `run`, it covers every form of a barrier unless told otherwise. */
static struct defaults complete_selection(struct bb_selection *selection) {
    struct bb_value_list *axes = selection->axes;
    default_to(&selection->workloads, 0, 0);
    default_to(&axes[BB_AXIS_IMPL], BB_IMPL_C, BB_IMPL_ASM);
    struct defaults defaults = {axes[BB_AXIS_THREADS].count == 0,
                                axes[BB_AXIS_SATB_BUFFER].count == 0,
                                axes[BB_AXIS_SATB_THRESHOLD].count == 0};
    default_to(&axes[BB_AXIS_THREADS], DEFAULT_THREADS, DEFAULT_THREADS);
    if (axes[BB_AXIS_CYCLE_COLLECTOR].count == 0) {
        axes[BB_AXIS_CYCLE_COLLECTOR] = (struct bb_value_list){
            {BB_CYCLES_NONE, BB_CYCLES_TRACE, BB_CYCLES_TRIAL, BB_CYCLES_CONCURRENT}, 4};
    }
    default_to(&axes[BB_AXIS_MARKING], BB_MARKING_ON, BB_MARKING_ON);
    default_to(&axes[BB_AXIS_OOPS], BB_OOPS_WIDE, BB_OOPS_NARROW);
    default_to(&axes[BB_AXIS_COLLECTOR], BB_COLLECTOR_PAUSED, BB_COLLECTOR_CONCURRENT);
    for (size_t index = 0; index < axes[BB_AXIS_THREADS].count; index++) {
        if (axes[BB_AXIS_THREADS].values[index] > THREAD_LIMIT) {
            bb_refuse("--threads: verify takes at most %d", THREAD_LIMIT);
        }
    }
    return defaults;
}

static struct bb_scenario_plan plan_for(const struct bb_case *item, struct defaults defaults,
                                        uint64_t seed) {
    struct bb_scenario_plan plan = {item->barrier, bb_case_mode(item), bb_case_settings(item),
                                    defaults.varies_satb_buffer, defaults.varies_satb_threshold};
    if ((item->barrier->traits & BB_THREAD_CONFINED) ||
        (defaults.varies_threads && item->barrier->counting && seed % 2 == 0)) {
        plan.settings.threads = 1;
    }
    return plan;
}

static void print_shell_word(const char *before, const char *word) {
    printf("%s'", before);
    for (; *word; word++) {
        if (*word == '\'') {
            fputs("'\\'", stdout);
        }
        putchar(*word);
    }
    putchar('\'');
}

static void print_failure(const struct bb_case *item, struct defaults defaults, uint64_t seed,
                          struct bb_text complaint) {
    printf("FAILED %s, seed %" PRIu64 "\n", item->barrier->name, seed);
    bb_print_wrapped(stdout, "       ", 7, complaint.chars);
    printf("       barrierbench verify --barrier %s --seed %" PRIu64, item->barrier->name, seed);
    if (item->barrier->plug_in_path) {
        print_shell_word(" --load ", item->barrier->plug_in_path);
    }
    for (enum bb_axis axis = 0; axis < BB_AXES; axis++) {
        bool varied = (axis == BB_AXIS_THREADS && defaults.varies_threads) ||
                      (axis == BB_AXIS_SATB_BUFFER && defaults.varies_satb_buffer) ||
                      (axis == BB_AXIS_SATB_THRESHOLD && defaults.varies_satb_threshold);
        if (!bb_axes[axis].only_for_measuring && item->values[axis] != BB_NOT_APPLICABLE &&
            !varied) {
            printf(" --%s %s", bb_axes[axis].option,
                   bb_axis_value_text(axis, item->values[axis]).chars);
        }
    }
    for (size_t index = 0; index < bb_barrier_option_count(item->barrier); index++) {
        printf(" --option %s=%" PRIu64, item->barrier->options[index].name, item->options[index]);
    }
    putchar('\n');
}

static void append_count(struct bb_text *text, uint64_t count, const char *what) {
    if (count > 0) {
        bb_append(text, "%s%" PRIu64 " %s", text->chars[0] ? ", " : "", count, what);
    }
}

static void print_success(const struct bb_barrier *barrier, size_t forms,
                          const struct bb_coverage *coverage) {
    struct bb_text text = {""};
    append_count(&text, forms, forms == 1 ? "form" : "forms");
    append_count(&text, coverage->scenarios, coverage->scenarios == 1 ? "heap" : "heaps");
    append_count(&text, coverage->stores, "stores");
    append_count(&text, coverage->marked_objects, "marks");
    append_count(&text, coverage->remembered_slots, "remembered slots");
    append_count(&text, coverage->counted_objects, "counts");
    append_count(&text, coverage->weak_references, "weak references");
    append_count(&text, coverage->queue_entries, "queue entries");
    append_count(&text, coverage->workload_operations, "program operations");
    append_count(&text, coverage->chain_length, "objects dropped at once");
    bb_print_wrapped(stdout, bb_format("ok     %-18s ", barrier->name).chars, 26, text.chars);
}

/* The first seed of a run also has the checks that do not depend on luck. */
static struct bb_text check_form(const struct bb_scenario_plan *plan, uint64_t seed,
                                 bool is_first_seed, size_t chain_length,
                                 struct bb_coverage *coverage) {
    struct bb_text complaint = bb_run_scenario(plan, seed, coverage);
    if (!complaint.chars[0] && is_first_seed) {
        complaint = bb_check_workloads(plan, seed, coverage);
    }
    if (!complaint.chars[0] && is_first_seed && chain_length > 0) {
        complaint = bb_check_long_chain(plan, chain_length, coverage);
    }
    return complaint;
}

/* Scenarios that had nothing to check are no evidence. */
static const char *unchecked_promise(const struct bb_case *cases, size_t count,
                                     const struct bb_coverage *coverage) {
    const struct bb_barrier *barrier = cases->barrier;
    if (barrier->plug_in_path && !bb_barrier_makes_promise(barrier)) {
        return "it makes no promise to check; give it .counting, or one of the traits "
               "BB_KEEPS_SNAPSHOT, BB_FINDS_OLD_TO_YOUNG and BB_FINDS_CROSS_REGION";
    }
    for (size_t index = 0; index < count; index++) {
        if ((barrier->traits & BB_KEEPS_SNAPSHOT) && coverage->marked_objects == 0 &&
            cases[index].values[BB_AXIS_MARKING] != BB_MARKING_OFF) {
            return "it promises to keep a snapshot, but its collector halves never finished a "
                   "marking";
        }
    }
    return NULL;
}

/* `cases` are the forms of one barrier. Each gets the same seeds, and at least two. */
static bool verify_barrier(const struct bb_options *options, struct defaults defaults,
                           const struct bb_case *cases, size_t count) {
    double seconds = options->seconds > 0 ? options->seconds : default_barrier_seconds;
    double chain_share = seconds < default_barrier_seconds ? seconds * seconds / 10 : 1;
    size_t chain_length =
        cases->barrier->counting ? bb_max((size_t)(LONG_CHAIN_OBJECTS * chain_share), 1) : 0;
    int64_t end_ns = INT64_MAX;
    struct bb_coverage coverage = {0};
    for (uint64_t seed = options->seed; bb_now_ns() < end_ns && !bb_interrupted; seed++) {
        for (size_t index = 0; index < count && !bb_interrupted; index++) {
            struct bb_scenario_plan plan = plan_for(&cases[index], defaults, seed);
            struct bb_text complaint = check_form(&plan, seed, seed == options->seed,
                                                  index + 1 == count ? chain_length : 0, &coverage);
            if (complaint.chars[0]) {
                print_failure(&cases[index], defaults, seed, complaint);
                return false;
            }
        }
        end_ns = seed == options->seed ? bb_now_ns() + (int64_t)(seconds * 1e9) : end_ns;
    }
    if (bb_interrupted) {
        return true;
    }
    const char *gap = unchecked_promise(cases, count, &coverage);
    if (gap) {
        printf("FAILED %s\n", cases->barrier->name);
        bb_print_wrapped(stdout, "       ", 7, gap);
    } else {
        print_success(cases->barrier, count, &coverage);
    }
    return !gap;
}

int bb_command_verify(struct bb_options *options) {
    struct defaults defaults = complete_selection(&options->selection);
    struct bb_cases cases = bb_expand_or_refuse(options);
    for (size_t index = 0; index < cases.count; index++) {
        if (bb_barrier_needs_complete_build(cases.items[index].barrier)) {
            bb_restart_in_complete_build(options);
        }
    }
    bb_catch_interruptions();
    bool passed = true;
    bool checked_any = false;
    for (size_t first = 0, end = 0; first < cases.count && !bb_interrupted; first = end) {
        const struct bb_barrier *barrier = cases.items[first].barrier;
        size_t forms = 0;
        for (; end < cases.count && cases.items[end].barrier == barrier; end++) {
            if (!bb_case_conflict(&cases.items[end]).chars[0]) {
                cases.items[first + forms++] = cases.items[end];
            }
        }
        if (forms == 0) {
            printf("absent %-18s it has no such form\n", barrier->name);
        } else {
            passed &= verify_barrier(options, defaults, cases.items + first, forms);
            checked_any = true;
        }
        fflush(stdout);
    }
    free(cases.items);
    if (bb_interrupted) {
        return BB_EXIT_INTERRUPTED;
    }
    if (!checked_any) {
        bb_refuse("no selected barrier has the selected form, so nothing was verified");
    }
    return passed ? BB_EXIT_OK : BB_EXIT_FAILED;
}
