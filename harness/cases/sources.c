#include "harness/cases/sources.h"

#include "support/memory.h"

#include <errno.h>
#include <sys/mman.h>

static struct bb_source *sources;
static size_t source_count;

static struct made_plan {
    int64_t source;
    struct bb_replay_form form;
    int file;
} * plans;
static size_t plan_count;

int64_t bb_source_add(const struct bb_source *source) {
    for (size_t index = 0; index < source_count; index++) {
        const char *path = sources[index].path;
        if (strcmp(sources[index].name.chars, source->name.chars) == 0 &&
            (path && source->path ? strcmp(path, source->path) == 0 : path == source->path)) {
            return (int64_t)index;
        }
    }
    sources = bb_grow(sources, source_count, sizeof *sources);
    sources[source_count] = *source;
    return (int64_t)source_count++;
}

const struct bb_source *bb_source_at(int64_t index) {
    return &sources[index];
}

double bb_source_parallelism(const struct bb_source *trace) {
    const struct bb_trace_summary *summary = &trace->summary;
    bool is_parallel = summary->mutator_ns > 0 && summary->mutator_cpu_ns > summary->mutator_ns;
    return is_parallel ? (double)summary->mutator_cpu_ns / (double)summary->mutator_ns : 1;
}

int bb_source_plan_file(int64_t index, struct bb_replay_form form, struct bb_text *fault) {
    for (const struct made_plan *plan = plans; plan < plans + plan_count; plan++) {
        if (plan->source == index && plan->form.threads == form.threads &&
            plan->form.narrow == form.narrow &&
            plan->form.three_generations == form.three_generations &&
            plan->form.forbids_slot_races == form.forbids_slot_races) {
            return plan->file;
        }
    }
    /* It is not closed on exec, since the forks inherit it. */
    int file = memfd_create("replay", 0);
    if (file < 0) {
        *fault = bb_format("cannot be prepared for a replay: %s", strerror(errno));
        return -1;
    }
    struct bb_trace trace;
    *fault = bb_trace_open(&trace, sources[index].path) ? bb_replay_plan_write(&trace, form, file)
                                                        : trace.fault;
    bb_trace_close(&trace);
    if (fault->chars[0]) {
        return -1;
    }
    plans = bb_grow(plans, plan_count, sizeof *plans);
    plans[plan_count++] = (struct made_plan){index, form, file};
    return file;
}
