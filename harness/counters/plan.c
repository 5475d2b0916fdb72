#include "harness/counters/plan.h"

#include "harness/support/memory.h"

#include <math.h>
#include <stdio.h>
#include <sys/resource.h>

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
            snprintf(counter->event, sizeof counter->event, "%s", event);
        } else if (!counter->reason.chars[0]) {
            counter->reason = bb_format("%s %s", event, reason.chars);
        }
    }
    bb_event_set_close(&set);
}

static void choose_event(struct bb_workbench *bench, struct bb_counter *counter,
                         const struct bb_candidate *candidates, size_t limit,
                         struct expectation expected) {
    for (size_t index = 0;
         index < limit && candidates[index].event && !bb_counter_is_counted(counter); index++) {
        try_event(bench, counter, candidates[index].event, expected);
    }
    if (!bb_counter_is_counted(counter) && !counter->reason.chars[0]) {
        counter->reason = bb_format("no event opens");
    }
}

static const char *open_events(const struct bb_counter_plan *plan,
                               const struct bb_counter_pass *pass, struct bb_event_set *set) {
    const char *events[BB_GROUP_LIMIT];
    for (size_t index = 0; index < pass->count; index++) {
        events[index] = plan->counters[pass->counters[index]].event;
    }
    return bb_event_set_open(set, events, pass->count);
}

struct bb_text bb_counter_pass_open(const struct bb_counter_plan *plan, size_t pass,
                                    struct bb_event_set *set) {
    *set = (struct bb_event_set){0};
    const char *failure =
        plan->passes[pass].count > 0 ? open_events(plan, &plan->passes[pass], set) : NULL;
    return failure ? bb_format("a thread could not open its events: %s", failure)
                   : (struct bb_text){""};
}

static bool has_events(const struct bb_counter_plan *plan) {
    return plan->passes[plan->pass_count - 1].count > 0;
}

void bb_counter_plan_attach(const struct bb_counter_plan *plan) {
    if (has_events(plan)) {
        bb_papi_start();
    }
}

struct bb_text bb_counter_plan_obstacle(const struct bb_counter_plan *plan,
                                        const struct bb_topology *topology, unsigned threads) {
    for (unsigned thread = 0; thread < threads && thread < topology->cpu_count; thread++) {
        if (CPU_ISSET(topology->cpus[thread].id, &plan->silent_cpus)) {
            return bb_format("the events do not count on CPU %d", topology->cpus[thread].id);
        }
    }
    return (struct bb_text){""};
}

double bb_counter_plan_page_faults(const struct bb_counter_plan *plan) {
    struct rusage usage;
    return bb_counter_is_counted(&plan->page_faults) && getrusage(RUSAGE_THREAD, &usage) == 0
               ? (double)(usage.ru_minflt + usage.ru_majflt)
               : NAN;
}

/* A group can open and still never be scheduled, so every member is checked again in it. */
static bool counts_together(const struct bb_counter_plan *plan, struct bb_workbench *bench,
                            const struct bb_counter_pass *pass) {
    struct bb_event_set set;
    bool trusted = !open_events(plan, pass, &set);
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

static bool may_open_events(void) {
    struct bb_event_set set;
    bool opened = !bb_event_set_open(&set, &(const char *){"perf::PAGE-FAULTS"}, 1);
    bb_event_set_close(&set);
    return opened;
}

static void explain_missing_hardware(struct bb_counter_plan *plan, struct bb_text papi_failure) {
    long paranoid = strtol(bb_read_line("/proc/sys/kernel/perf_event_paranoid").chars, NULL, 10);
    if (paranoid > 2) {
        plan->missing_hardware = bb_format("kernel.perf_event_paranoid is %ld", paranoid);
        plan->remedy = bb_format("run sudo sysctl kernel.perf_event_paranoid=2");
    } else if (papi_failure.chars[0]) {
        plan->missing_hardware = papi_failure;
        plan->remedy = bb_format("allow perf_event_open, or use a PAPI that knows this CPU");
    } else if (!may_open_events()) {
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
    for (size_t index = 0; index < plan->counter_count; index++) {
        struct bb_counter *counter = &plan->counters[index];
        if (index < BB_METRICS) {
            choose_event(bench, counter, bb_metrics[index].candidates, BB_CANDIDATE_LIMIT,
                         expectation_of(index));
        } else if (bb_papi_knows(counter->name)) {
            choose_event(bench, counter, &(struct bb_candidate){counter->name, NULL}, 1,
                         expectation_of(index));
        } else if (!plan->unknown_event.chars[0]) {
            plan->unknown_event = bb_format("%s", counter->name);
        }
        if (bb_counter_is_counted(counter)) {
            assign_pass(plan, bench, index);
        }
    }
    const struct bb_counter *cycles = &plan->counters[BB_METRIC_CYCLES];
    for (unsigned index = 1; bb_counter_is_counted(cycles) && index < topology->cpu_count;
         index++) {
        struct bb_counter there = {0};
        bb_pin_to_cpu(topology->cpus[index].id);
        try_event(bench, &there, cycles->event,
                  (struct expectation){BB_WORK_CHAIN_CYCLES, 0, INFINITY});
        if (!bb_counter_is_counted(&there)) {
            CPU_SET(topology->cpus[index].id, &plan->silent_cpus);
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
        snprintf(plan->counters[index].name, sizeof plan->counters[index].name, "%s",
                 index < BB_METRICS ? bb_metrics[index].name : request->events[index - BB_METRICS]);
    }
    if (!request->enabled) {
        plan->missing_hardware = bb_format("counters are off");
        return;
    }
    snprintf(plan->page_faults.event, sizeof plan->page_faults.event, "getrusage");
    /* Each event takes a file descriptor on each thread. Children inherit the limit. */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    }
    struct bb_text papi_failure = bb_papi_start();
    if (!papi_failure.chars[0]) {
        choose_events(plan, topology);
    }
    for (size_t index = BB_METRICS; papi_failure.chars[0] && index < plan->counter_count; index++) {
        plan->counters[index].reason = bb_format("PAPI is not available");
    }
    for (size_t index = 0; index < BB_METRICS; index++) {
        if (bb_counter_is_counted(&plan->counters[index])) {
            return;
        }
    }
    explain_missing_hardware(plan, papi_failure);
}

static void describe(FILE *stream, const struct bb_counter *counter) {
    const char *separator = ftell(stream) > 0 ? "; " : "";
    if (bb_counter_is_counted(counter)) {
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
