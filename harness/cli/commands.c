#include "harness/cli/commands.h"

#include "harness/cli/values.h"
#include "harness/plug_ins/registry.h"
#include "support/memory.h"

#include <errno.h>
#include <inttypes.h>

volatile sig_atomic_t bb_interrupted;

static void note_interruption(int number) {
    (void)number;
    bb_interrupted = 1;
}

void bb_catch_interruptions(void) {
    struct sigaction action = {.sa_handler = note_interruption,
                               .sa_flags = (int)(SA_RESETHAND | SA_RESTART)};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

void bb_require_writable(const char *option, const char *path) {
    if (path && !bb_output_is_writable(path)) {
        bb_refuse("--%s: cannot write '%s': %s", option, path, strerror(errno));
    }
}

bool bb_open_or_warn(struct bb_output_file *file, const char *path) {
    if (!bb_output_open(file, path)) {
        warn("cannot write '%s'", path);
    }
    return file->stream;
}

bool bb_commit_or_warn(struct bb_output_file *file) {
    if (!bb_output_commit(file)) {
        warn("cannot write '%s'", file->path);
        return false;
    }
    return true;
}

bool bb_save(const char *path, void (*write)(FILE *, const void *context), const void *context) {
    struct bb_output_file file;
    if (!path) {
        return true;
    }
    if (!bb_open_or_warn(&file, path)) {
        return false;
    }
    write(file.stream, context);
    return bb_commit_or_warn(&file);
}

bool bb_leaves_standard_output(const char *path) {
    return !path || !bb_output_is_same(path, "-");
}

static void check_barrier_options(const struct bb_selection *selection, struct bb_cases cases) {
    for (size_t option = 0; option < selection->option_count; option++) {
        const char *name = selection->options[option].name;
        bool is_used = false;
        for (size_t index = 0; index < cases.count; index++) {
            if (!bb_barrier_option_named(cases.items[index].barrier, name)) {
                continue;
            }
            is_used = true;
            /* Names that were cut short could make two cases look like one. */
            struct bb_text case_name = bb_case_name(&cases.items[index]);
            if (strlen(case_name.chars) + sizeof "/threads:1024" > sizeof case_name.chars) {
                free(cases.items);
                bb_refuse("the name of the case '%.80s...' is too long; vary fewer options at once",
                          case_name.chars);
            }
        }
        if (!is_used) {
            warnx("--option %s applies to none of these cases, and has no effect", name);
        }
    }
}

struct bb_cases bb_expand_or_refuse(const struct bb_options *options) {
    struct bb_cases cases;
    if (!bb_selection_expand(&options->selection, &options->topology, &cases)) {
        free(cases.items);
        bb_refuse(
            "the selection has more than %d cases; shorten a list, or use 'barrierbench sweep'",
            BB_CASE_LIMIT);
    }
    check_barrier_options(&options->selection, cases);
    return cases;
}

struct bb_case bb_named_case(const struct bb_options *options, const char *command_name) {
    struct bb_cases cases = bb_expand_or_refuse(options);
    for (size_t index = 0; options->replayed_case && index < cases.count; index++) {
        struct bb_case item = cases.items[index];
        struct bb_text name = bb_case_name(&item);
        bb_append(&name, "/threads:%" PRId64, item.values[BB_AXIS_THREADS]);
        if (strcmp(name.chars, options->replayed_case) == 0) {
            free(cases.items);
            return item;
        }
    }
    free(cases.items);
    bb_refuse("'%s' serves 'explain', and needs --replayed-case to name a selected case",
              command_name);
}

void bb_plan_counters(const struct bb_options *options, struct bb_counter_plan *plan) {
    if (!options->counters.enabled && options->counters.event_count > 0) {
        bb_refuse("--events needs counters, but --counters is off; leave one of them out");
    }
    bb_counter_plan_init(plan, &options->counters, &options->topology);
    if (plan->unknown_event.chars[0] && !bb_event_needs_papi(plan->unknown_event.chars)) {
        bb_refuse("--events: '%.80s' is not one of the kernel's events in docs/counters.md, nor "
                  "kernel::rHEX",
                  plan->unknown_event.chars);
    }
    if (plan->unknown_event.chars[0]) {
        bb_refuse("--events: PAPI knows no event '%.80s' here (papi_native_avail lists them)",
                  plan->unknown_event.chars);
    }
}
