#include "harness/counters/plan.h"

#include "harness/support/memory.h"

#include <math.h>
#include <stdio.h>

static const char page_fault_event[] = "perf::PAGE-FAULTS";

struct expectation {
    enum bb_known_work work; /* BB_KNOWN_WORKS: it need only count something in one of them */
    double least;
    double most;
};

static struct expectation expectation_of(size_t counter) {
    if (counter >= BB_METRICS) {
        return (struct expectation){BB_KNOWN_WORKS, 0, INFINITY};
    }
    const struct bb_metric_info *metric = &bb_metrics[counter];
    return (struct expectation){metric->work, metric->least, metric->most};
}

/* NaN if the work cannot be done or the count cannot be read. */
static double count_per_unit(struct bb_workbench *bench, const struct bb_event_set *set,
                             size_t position, enum bb_known_work work) {
    long long before[BB_GROUP_LIMIT];
    long long after[BB_GROUP_LIMIT];
    if (!bb_known_work_prepare(bench, work) || !bb_event_set_read(set, before)) {
        return NAN;
    }
    size_t units = bb_known_work_run(bench, work);
    return bb_event_set_read(set, after)
               ? (double)(after[position] - before[position]) / (double)units
               : NAN;
}

/* Why the event at `position` of a running set is not to be trusted; empty text if it is. */
static struct bb_text doubt(struct bb_workbench *bench, const struct bb_event_set *set,
                            size_t position, struct expectation expected) {
    if (expected.work == BB_KNOWN_WORKS) {
        for (enum bb_known_work work = 0; work < BB_KNOWN_WORKS; work++) {
            if (count_per_unit(bench, set, position, work) > 0) {
                return (struct bb_text){""};
            }
        }
        return bb_format("opens but counted nothing");
    }
    double rate = count_per_unit(bench, set, position, expected.work);
    if (isnan(rate)) {
        return bb_format("could not be checked");
    }
    if (rate == 0) {
        return bb_format("opens but counted nothing");
    }
    return rate >= expected.least && rate <= expected.most
               ? (struct bb_text){""}
               : bb_format("counted %.3g where %g to %g was expected", rate, expected.least,
                           expected.most);
}

/* Takes the event if it opens and counts plausibly. The first doubt is the one reported. */
static void try_event(struct bb_workbench *bench, struct bb_counter *counter, const char *event,
                      struct expectation expected) {
    struct bb_event_set set;
    if (!bb_event_set_open(&set, &event, 1)) {
        struct bb_text reason = doubt(bench, &set, 0, expected);
        if (!reason.chars[0]) {
            counter->event = event;
        } else if (!counter->reason.chars[0]) {
            counter->reason = bb_format("%s %s", event, reason.chars);
        }
    }
    bb_event_set_close(&set);
}

static void choose_event(struct bb_workbench *bench, struct bb_counter *counter,
                         const struct bb_candidate *candidates, size_t limit,
                         struct expectation expected) {
    for (size_t index = 0; index < limit && candidates[index].event && !counter->event; index++) {
        try_event(bench, counter, candidates[index].event, expected);
    }
    if (!counter->event && !counter->reason.chars[0]) {
        counter->reason = bb_format("no event opens");
    }
}

static bool open_events(const struct bb_counter_plan *plan, const struct bb_counter_pass *pass,
                        const char *extra_event, struct bb_event_set *set) {
    const char *events[BB_GROUP_LIMIT];
    size_t count = 0;
    for (; count < pass->count; count++) {
        events[count] = plan->counters[pass->counters[count]].event;
    }
    if (extra_event) {
        events[count++] = extra_event;
    }
    return !bb_event_set_open(set, events, count);
}

bool bb_counter_pass_open(const struct bb_counter_plan *plan, size_t pass,
                          struct bb_event_set *set) {
    const char *extra_event = pass == 0 ? plan->page_faults.event : NULL;
    if (plan->passes[pass].count == 0 && !extra_event) {
        return false;
    }
    if (!open_events(plan, &plan->passes[pass], extra_event, set)) {
        bb_event_set_close(set);
    }
    return set->running;
}

/* A group can open and still never be scheduled, so every member is checked again in it. */
static bool counts_together(const struct bb_counter_plan *plan, struct bb_workbench *bench,
                            const struct bb_counter_pass *pass) {
    struct bb_event_set set;
    bool trusted = open_events(plan, pass, NULL, &set);
    for (size_t position = 0; trusted && position < pass->count; position++) {
        trusted = !doubt(bench, &set, position, expectation_of(pass->counters[position])).chars[0];
    }
    bb_event_set_close(&set);
    return trusted;
}

static void assign_pass(struct bb_counter_plan *plan, struct bb_workbench *bench, size_t counter) {
    if (counter == BB_METRIC_CYCLES) {
        plan->passes[0] = (struct bb_counter_pass){1, {counter}};
        return;
    }
    struct bb_counter_pass larger = plan->passes[plan->pass_count - 1];
    if (plan->pass_count > 1 && larger.count < BB_GROUP_LIMIT) {
        larger.counters[larger.count++] = counter;
        if (counts_together(plan, bench, &larger)) {
            plan->passes[plan->pass_count - 1] = larger;
            return;
        }
    }
    plan->passes[plan->pass_count++] = (struct bb_counter_pass){1, {counter}};
}

static void explain_missing_hardware(struct bb_counter_plan *plan, struct bb_text papi_failure) {
    long paranoid = strtol(bb_read_line("/proc/sys/kernel/perf_event_paranoid").chars, NULL, 10);
    if (paranoid > 2) {
        plan->missing_hardware = bb_format("kernel.perf_event_paranoid is %ld", paranoid);
        plan->remedy = bb_format("run sudo sysctl kernel.perf_event_paranoid=2");
    } else if (papi_failure.chars[0]) {
        plan->missing_hardware = papi_failure;
        plan->remedy = bb_format("allow perf_event_open, or use a PAPI that knows this CPU");
    } else if (!plan->page_faults.event) {
        plan->missing_hardware = bb_format("the system denies perf_event_open");
        plan->remedy = bb_format("allow it in the container's seccomp profile");
    } else {
        plan->missing_hardware = bb_format("no PMU is exposed");
        plan->remedy = bb_format("use bare metal, or a VM with a virtual PMU");
    }
}

static void choose_events(struct bb_counter_plan *plan, const struct bb_topology *topology) {
    struct bb_workbench *bench = bb_workbench_create(topology);
    bb_pin_to_cpu(topology->cpus[0].id);
    choose_event(bench, &plan->page_faults, &(struct bb_candidate){page_fault_event, NULL}, 1,
                 (struct expectation){BB_WORK_PAGE_FAULTS, 1, 2});
    for (size_t index = 0; index < plan->counter_count; index++) {
        struct bb_counter *counter = &plan->counters[index];
        if (index < BB_METRICS) {
            choose_event(bench, counter, bb_metrics[index].candidates, BB_CANDIDATE_LIMIT,
                         expectation_of(index));
        } else if (bb_papi_knows(counter->name)) {
            choose_event(bench, counter, &(struct bb_candidate){counter->name, NULL}, 1,
                         expectation_of(index));
        } else if (!plan->unknown_event) {
            plan->unknown_event = counter->name;
        }
        if (counter->event) {
            assign_pass(plan, bench, index);
        }
    }
    bb_unpin(topology);
    bb_workbench_destroy(bench);
}

void bb_counter_plan_init(struct bb_counter_plan *plan, const struct bb_counter_request *request,
                          const struct bb_topology *topology) {
    *plan = (struct bb_counter_plan){.counter_count = BB_METRICS + request->event_count,
                                     .page_faults = {.name = "page_faults"},
                                     .pass_count = 1};
    for (size_t index = 0; index < plan->counter_count; index++) {
        plan->counters[index].name =
            index < BB_METRICS ? bb_metrics[index].name : request->events[index - BB_METRICS];
    }
    if (!request->enabled) {
        plan->missing_hardware = bb_format("counters are off");
        return;
    }
    struct bb_text papi_failure = bb_papi_start();
    if (!papi_failure.chars[0]) {
        choose_events(plan, topology);
    }
    for (size_t index = 0; index < BB_METRICS; index++) {
        if (plan->counters[index].event) {
            return;
        }
    }
    explain_missing_hardware(plan, papi_failure);
}

static void describe(FILE *stream, const struct bb_counter *counter) {
    const char *separator = ftell(stream) > 0 ? "; " : "";
    if (counter->event) {
        fprintf(stream, "%s%s=%s", separator, counter->name, counter->event);
    } else if (counter->reason.chars[0]) {
        fprintf(stream, "%s%s: %s", separator, counter->name, counter->reason.chars);
    }
}

char *bb_counter_plan_describe(const struct bb_counter_plan *plan) {
    char *text = NULL;
    size_t length = 0;
    FILE *stream = bb_checked(open_memstream(&text, &length));
    bool has_hardware = !plan->missing_hardware.chars[0];
    if (!has_hardware) {
        fprintf(stream, "no hardware counters: %s", plan->missing_hardware.chars);
    }
    for (size_t index = has_hardware ? 0 : BB_METRICS; index < plan->counter_count; index++) {
        describe(stream, &plan->counters[index]);
    }
    describe(stream, &plan->page_faults);
    fclose(stream);
    return bb_checked(text);
}
