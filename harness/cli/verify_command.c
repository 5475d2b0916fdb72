#include "harness/cli/commands.h"
#include "harness/cli/complete_build.h"
#include "harness/cli/values.h"
#include "harness/output/terminal.h"
#include "harness/plug_ins/registry.h"
#include "harness/verify/checks.h"
#include "harness/verify/promises.h"
#include "harness/verify/watch.h"
#include "support/memory.h"

#include <inttypes.h>

enum {
    DEFAULT_THREADS = 3,
    THREAD_LIMIT = 64,
    INDENT = 7,
    STORY_INDENT = 20,
    COVERAGE_INDENT = 26
};

struct defaults {
    bool varies_threads;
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

static void print_indented(const char *text) {
    bb_print_wrapped(stdout, "       ", INDENT, text);
}

static void print_story(const struct bb_story *story, size_t first_line) {
    for (size_t index = first_line; index < story->line_count; index++) {
        const struct bb_story_line *line = &story->lines[index];
        int indent = STORY_INDENT + (line->who[0] ? 0 : 2);
        bb_print_wrapped(stdout, bb_format("         %-*s", indent - 9, line->who).chars, indent,
                         line->what.chars);
    }
}

static void print_finding(const struct bb_verdict *verdict) {
    static const char *const places[] = {
        [BB_CHECK_SCHEDULES] = "under the scheduler",
        [BB_CHECK_COPIES] = "by the sweep of copies",
        [BB_CHECK_HISTORIES] = "in a long history of whole operations",
        [BB_CHECK_LITMUS] = "in a race of two operations on the hardware",
        [BB_CHECK_MUTATION] = "in random mutation on the hardware",
        [BB_CHECK_TURNS] = "in random mutation of a heap, with the threads taking turns",
        [BB_CHECK_TO_SPACE] = "under the scheduler, in a heap whose objects move",
        [BB_CHECK_WORKLOADS] = "in an allocating workload",
        [BB_CHECK_CHAIN] = "in building and dropping a long chain",
    };
    const struct bb_failure *failure = &verdict->failure;
    const char *place = places[verdict->check];
    if (failure->complaint.chars[0]) {
        print_indented(failure->complaint.chars);
        print_indented(bb_format("Found %s, and shrunk to these steps:", place).chars);
        print_story(&failure->story, 0);
        return;
    }
    print_indented(verdict->complaint.chars);
    if (verdict->check == BB_CHECK_LITMUS) {
        print_indented(bb_format("Found %s, so a replay may take several tries. Its last steps, as "
                                 "they go when taken one at a time:",
                                 place)
                           .chars);
        print_story(&failure->story, failure->story.last_epoch_line);
    } else {
        print_indented(
            bb_format("Found %s%s.", place,
                      verdict->check == BB_CHECK_MUTATION ? ", so a replay may take several tries"
                      : verdict->check < BB_CHECK_LITMUS
                          ? ", but not again in a new process. Does the barrier keep state in "
                            "static variables from one heap to the next?"
                          : "")
                .chars);
    }
}

static void print_replay(const struct bb_options *options, const struct bb_case *item,
                         struct defaults defaults, uint64_t seed) {
    printf("       barrierbench verify --barrier %s --seed %" PRIu64, item->barrier->name, seed);
    if (options->seconds > 0) {
        printf(" --time %.9gs", options->seconds);
    }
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

static void print_part(const char *name, struct bb_text text) {
    if (text.chars[0]) {
        bb_print_wrapped(stdout, bb_format("         %-*s", COVERAGE_INDENT - 9, name).chars,
                         COVERAGE_INDENT, text.chars);
    }
}

static void print_success(const struct bb_checks *checks, const struct bb_coverage *coverage) {
    bool has_form[2] = {false, false};
    for (size_t form = 0; form < checks->form_count; form++) {
        has_form[checks->forms[form].mode.assembly] = true;
    }
    struct bb_text text = {""};
    append_count(&text, checks->form_count, checks->form_count == 1 ? "form" : "forms");
    bb_append(&text, " in %s", !has_form[1] ? "C" : has_form[0] ? "C and assembly" : "assembly");
    append_count(&text, coverage->stores, "stores");
    append_count(&text, coverage->marked_objects, "marks");
    append_count(&text, coverage->remembered_slots, "remembered slots");
    append_count(&text, coverage->loads_of_moving, "loads of moving objects");
    append_count(&text, coverage->counted_objects, "counts");
    append_count(&text, coverage->weak_references, "weak references");
    bb_print_wrapped(stdout, bb_format("ok     %-18s ", checks->forms->barrier->name).chars,
                     COVERAGE_INDENT, text.chars);
    print_part("not checked", bb_unchecked_promises(checks->forms->barrier, coverage));
    const char *limitation = bb_scheduler_limitation();
    text = bb_format("%" PRIu64 " schedules", coverage->schedules);
    if (limitation) {
        bb_append(&text, " of whole operations, with no store buffers: %s", limitation);
    } else {
        bb_append(&text, " of the machine code, with store buffers");
        append_count(&text, coverage->exhausted_races, "races searched to the bound");
    }
    print_part("scheduler", text);
    text = bb_format("%" PRIu64 " copies of up to %" PRIu64 " elements", coverage->copies,
                     coverage->longest_copy);
    append_count(&text, coverage->histories, coverage->histories == 1 ? "history" : "histories");
    append_count(&text, coverage->scenarios_in_turns,
                 coverage->scenarios_in_turns == 1 ? "heap" : "heaps");
    append_count(&text, coverage->workload_operations, "workload operations");
    append_count(&text, coverage->chain_length, "objects dropped at once");
    print_part("one thread", text);
    text = bb_format("%" PRIu64 " tight races", coverage->hardware_races);
    append_count(&text, coverage->scenarios, coverage->scenarios == 1 ? "heap" : "heaps");
    append_count(&text, coverage->queue_entries, "queue entries");
    print_part("hardware", text);
}

/* Scenarios that had nothing to check are no evidence, and one form's are none for another. */
static const struct bb_case *form_with_unchecked_marks(const struct bb_case *cases, size_t count,
                                                       const struct bb_verdict *verdict) {
    for (size_t index = 0; index < count; index++) {
        if ((cases->barrier->traits & (BB_KEEPS_SNAPSHOT | BB_UPDATES_INCREMENTALLY)) &&
            !verdict->has_checked_marks[index] &&
            cases[index].values[BB_AXIS_MARKING] != BB_MARKING_OFF) {
            return &cases[index];
        }
    }
    return NULL;
}

static bool print_verdict(const struct bb_options *options, struct defaults defaults,
                          const struct bb_case *cases, const struct bb_checks *checks,
                          const struct bb_verdict *verdict) {
    const struct bb_barrier *barrier = cases->barrier;
    /* A missing trait switches default hooks off, so it is the cause of whatever else went wrong.
     */
    if (barrier->plug_in_path && !bb_barrier_makes_promise(barrier)) {
        printf("FAILED %s\n", barrier->name);
        print_indented("it makes no promise to check; give it .counting, or one of the traits "
                       "BB_KEEPS_SNAPSHOT, BB_UPDATES_INCREMENTALLY, BB_KEEPS_TO_SPACE, "
                       "BB_FINDS_OLD_TO_YOUNG and BB_FINDS_CROSS_REGION");
        return false;
    }
    if (verdict->complaint.chars[0]) {
        printf("FAILED %s, seed %" PRIu64 "\n", barrier->name, verdict->seed);
        print_finding(verdict);
        print_replay(options, &cases[verdict->form], defaults, verdict->seed);
        return false;
    }
    const struct bb_case *idle = form_with_unchecked_marks(cases, checks->form_count, verdict);
    if (idle) {
        printf("FAILED %s\n", barrier->name);
        print_indented("its collector halves never finished a marking in this form, so its promise "
                       "about the marks was not checked:");
        print_replay(options, idle, defaults, options->seed);
        return false;
    }
    print_success(checks, &verdict->coverage);
    return true;
}

/* `cases` are the forms of one barrier. */
static bool verify_barrier(const struct bb_options *options, struct defaults defaults,
                           const struct bb_case *cases, size_t count) {
    struct bb_scenario_plan *forms = bb_allocate(count, sizeof *forms);
    for (size_t index = 0; index < count; index++) {
        const struct bb_case *item = &cases[index];
        forms[index] =
            (struct bb_scenario_plan){item->barrier, bb_case_mode(item), bb_case_settings(item),
                                      defaults.varies_satb_buffer, defaults.varies_satb_threshold};
    }
    struct bb_checks checks = {
        forms, count, defaults.varies_threads, options->seed, options->seconds, &bb_interrupted};
    size_t verdict_bytes = sizeof(struct bb_verdict) + count * sizeof(bool);
    struct bb_verdict *verdict = bb_shared_allocate(verdict_bytes);
    bb_run_checks(&checks, verdict);
    bool passed = bb_interrupted || print_verdict(options, defaults, cases, &checks, verdict);
    bb_shared_free(verdict, verdict_bytes);
    free(forms);
    return passed;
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
