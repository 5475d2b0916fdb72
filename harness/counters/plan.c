#include "harness/counters/plan.h"

#include "harness/counters/absence.h"
#include "harness/counters/examiner.h"
#include "support/memory.h"

#include <math.h>
#include <stdio.h>
#include <sys/resource.h>

enum {
    KIND_LIMIT = 8
};

struct planner {
    struct bb_counter_plan *plan;
    struct bb_workbench *bench;
    struct bb_text vendor;
    /* One CPU of each kind of core. An event is chosen only if it counts on them all. */
    struct bb_cpu samples[KIND_LIMIT];
    size_t sample_count;
};

static void name_event(struct bb_counter *counter, const char *event) {
    memcpy(counter->event, bb_format("%s", event).chars, sizeof counter->event);
}

static struct bb_examinee examinee_of(size_t counter, const char *event) {
    return (struct bb_examinee){event, counter < BB_METRICS ? &bb_metrics[counter] : NULL};
}

static bool may_try(const struct planner *planner, struct bb_candidate candidate) {
    return (!candidate.vendor || strcmp(candidate.vendor, planner->vendor.chars) == 0) &&
           !(bb_event_needs_papi(candidate.event) && planner->plan->papi_failure.chars[0]);
}

/* The first candidate that counts plausibly on the CPUs, or null and the first doubt. */
static const char *choose_event(const struct planner *planner, size_t counter,
                                const struct bb_cpu *cpus, size_t cpu_count,
                                struct bb_text *reason) {
    bool lacks_papi = planner->plan->papi_failure.chars[0];
    const struct bb_candidate users[BB_CANDIDATE_LIMIT] = {
        {.event = planner->plan->counters[counter].name}};
    const struct bb_candidate *candidates =
        counter < BB_METRICS ? bb_metrics[counter].candidates : users;
    struct bb_text doubt = {""};
    for (size_t index = 0; index < BB_CANDIDATE_LIMIT && candidates[index].event; index++) {
        if (!may_try(planner, candidates[index])) {
            continue;
        }
        struct bb_examinee examinee = examinee_of(counter, candidates[index].event);
        struct bb_verdict verdict = bb_examine(planner->bench, cpus, cpu_count, &examinee, 1);
        if (verdict.trusted) {
            return examinee.event;
        }
        doubt = doubt.chars[0] ? doubt : verdict.doubt;
    }
    *reason =
        doubt.chars[0] ? doubt : bb_format("no event opens%s", lacks_papi ? " without PAPI" : "");
    return NULL;
}

static bool has_kind(const struct bb_cpu *cpus, size_t count, int kind) {
    for (size_t index = 0; index < count; index++) {
        if (cpus[index].kind == kind) {
            return true;
        }
    }
    return false;
}

/* A kind of core on which not even cycles count is left out, or it would cost the others their
 * events. */
static void choose_samples(struct planner *planner, const struct bb_cpu *cpus, size_t count) {
    for (size_t index = 0; index < count && planner->sample_count < KIND_LIMIT; index++) {
        struct bb_text reason;
        if (!has_kind(cpus, index, cpus[index].kind) &&
            choose_event(planner, BB_METRIC_CYCLES, &cpus[index], 1, &reason)) {
            planner->samples[planner->sample_count++] = cpus[index];
        }
    }
    if (planner->sample_count == 0) {
        planner->samples[planner->sample_count++] = cpus[0];
    }
}

static bool join_pass(const struct planner *planner, struct bb_counter_pass *pass, size_t counter) {
    if (pass->count == BB_GROUP_LIMIT) {
        return false;
    }
    struct bb_counter_pass larger = *pass;
    larger.counters[larger.count++] = counter;
    struct bb_examinee group[BB_GROUP_LIMIT];
    for (size_t index = 0; index < larger.count; index++) {
        size_t member = larger.counters[index];
        group[index] = examinee_of(member, planner->plan->counters[member].event);
    }
    bool fits =
        bb_examine(planner->bench, planner->samples, planner->sample_count, group, larger.count)
            .trusted;
    *pass = fits ? larger : *pass;
    return fits;
}

static bool pass_needs_papi(const struct bb_counter_plan *plan, size_t pass) {
    return plan->passes[pass].count > 0 &&
           bb_event_needs_papi(plan->counters[plan->passes[pass].counters[0]].event);
}

/* An event joins the latest pass of its own source, if it fits there. */
static void assign_pass(const struct planner *planner, size_t counter) {
    struct bb_counter_plan *plan = planner->plan;
    bool needs_papi = bb_event_needs_papi(plan->counters[counter].event);
    size_t pass = plan->pass_count - 1;
    while (pass > 0 && pass_needs_papi(plan, pass) != needs_papi) {
        pass--;
    }
    if (counter == BB_METRIC_CYCLES) {
        plan->passes[0] = (struct bb_counter_pass){1, {counter}};
    } else if (pass == 0 || !join_pass(planner, &plan->passes[pass], counter)) {
        plan->passes[plan->pass_count++] = (struct bb_counter_pass){1, {counter}};
    }
}

static void plan_counter(const struct planner *planner, size_t index) {
    struct bb_counter_plan *plan = planner->plan;
    struct bb_counter *counter = &plan->counters[index];
    if (index >= BB_METRICS && !may_try(planner, (struct bb_candidate){.event = counter->name})) {
        counter->reason = bb_format("PAPI is not available");
        return;
    }
    if (index >= BB_METRICS && !bb_event_is_known(counter->name)) {
        if (!plan->unknown_event.chars[0]) {
            plan->unknown_event = bb_format("%s", counter->name);
        }
        return;
    }
    const char *event =
        choose_event(planner, index, planner->samples, planner->sample_count, &counter->reason);
    if (event) {
        name_event(counter, event);
        assign_pass(planner, index);
    }
}

/* Finds the CPUs on which the events open but do not count. Trying every event on every CPU would
 * be slow, so one, the `witness`, stands for them all. It is nearly always cycles, which is quick
 * to check. */
static void find_silent_cpus(const struct planner *planner, const struct bb_topology *topology,
                             size_t witness) {
    struct bb_examinee examinee = examinee_of(witness, planner->plan->counters[witness].event);
    for (unsigned index = 0; index < topology->cpu_count; index++) {
        const struct bb_cpu *cpu = &topology->cpus[index];
        if (!has_kind(planner->samples, planner->sample_count, cpu->kind) ||
            !bb_examine(planner->bench, cpu, 1, &examinee, 1).trusted) {
            CPU_SET(cpu->id, &planner->plan->silent_cpus);
        }
    }
}

static void choose_events(struct bb_counter_plan *plan, const struct bb_topology *topology,
                          unsigned threads) {
    struct planner planner = {
        .plan = plan, .bench = bb_workbench_create(topology), .vendor = bb_cpu_vendor()};
    choose_samples(&planner, topology->cpus,
                   threads > 0 ? bb_min(threads, topology->cpu_count) : topology->cpu_count);
    for (size_t index = 0; index < plan->counter_count; index++) {
        plan_counter(&planner, index);
    }
    size_t witness = 0;
    while (witness < BB_METRICS && !bb_counter_is_counted(&plan->counters[witness])) {
        witness++;
    }
    if (witness < BB_METRICS) {
        find_silent_cpus(&planner, topology, witness);
    } else {
        struct bb_absence absence = bb_explain_absence(planner.samples[0]);
        plan->missing_hardware = absence.cause;
        plan->remedy = absence.remedy;
    }
    bb_unpin(topology);
    bb_workbench_destroy(planner.bench);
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
    name_event(&plan->page_faults, "getrusage");
    /* Each event takes a file descriptor on each thread. Children inherit the limit. */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    }
    plan->papi_failure = bb_papi_start();
    choose_events(plan, topology, request->threads);
}

void bb_counter_plan_attach(const struct bb_counter_plan *plan) {
    /* Starting PAPI takes milliseconds. If it fails, so does the opening of a pass. */
    for (size_t pass = 0; pass < plan->pass_count; pass++) {
        if (pass_needs_papi(plan, pass)) {
            bb_papi_start();
            return;
        }
    }
}

struct bb_text bb_counter_plan_obstacle(const struct bb_counter_plan *plan,
                                        const struct bb_topology *topology, unsigned threads) {
    for (unsigned thread = 0; thread < threads && thread < topology->cpu_count; thread++) {
        struct bb_cpu cpu = topology->cpus[thread];
        if (CPU_ISSET(cpu.id, &plan->silent_cpus)) {
            return bb_format("the events do not count on CPU %d%s", cpu.id,
                             cpu.is_efficiency_core ? ", an efficiency core" : "");
        }
    }
    return (struct bb_text){""};
}

struct bb_text bb_counter_pass_open(const struct bb_counter_plan *plan, size_t pass,
                                    struct bb_event_set *set) {
    const char *events[BB_GROUP_LIMIT];
    size_t count = plan->passes[pass].count;
    for (size_t index = 0; index < count; index++) {
        events[index] = plan->counters[plan->passes[pass].counters[index]].event;
    }
    *set = (struct bb_event_set){0};
    const char *complaint = count > 0 ? bb_event_set_open(set, events, count) : NULL;
    return complaint ? bb_format("a thread could not open its events: %s", complaint)
                     : (struct bb_text){""};
}

double bb_counter_plan_page_faults(const struct bb_counter_plan *plan) {
    struct rusage usage;
    return bb_counter_is_counted(&plan->page_faults) && getrusage(RUSAGE_THREAD, &usage) == 0
               ? (double)(usage.ru_minflt + usage.ru_majflt)
               : NAN;
}

static void describe(char **text, const struct bb_counter *counter) {
    if (bb_counter_is_counted(counter)) {
        bb_join(text, "; ", "%s=%s", counter->name, counter->event);
    } else if (counter->reason.chars[0]) {
        bb_join(text, "; ", "%s: %s", counter->name, counter->reason.chars);
    }
}

char *bb_counter_plan_describe(const struct bb_counter_plan *plan) {
    char *text = NULL;
    bool has_hardware = !plan->missing_hardware.chars[0];
    if (!has_hardware) {
        bb_join(&text, "", "no hardware counters: %s", plan->missing_hardware.chars);
    }
    for (size_t index = has_hardware ? 0 : BB_METRICS; index < plan->counter_count; index++) {
        describe(&text, &plan->counters[index]);
    }
    describe(&text, &plan->page_faults);
    return text;
}
