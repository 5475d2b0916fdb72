/* Which causes can be taken away from a case, and why the others cannot. */
#include "harness/causes/ordering.h"
#include "harness/causes/rerun.h"
#include "harness/machine/memory_facts.h"
#include "harness/plug_ins/registry.h"

const char *const bb_cause_names[BB_CAUSES] = {"fence", "branches", "side_table", "sharing",
                                               "slow_path"};

enum {
    /* Each has copies of the kernels, which must all lie within reach of the originals. */
    MOST_SEPARATE_HEAPS = 32,
    QUEUE_BYTES_PER_THREAD = 2 << 20,
};

struct facts {
    const struct bb_case *item;
    const struct bb_topology *topology;
    struct bb_settings settings;
    struct bb_code_survey barrier;
    struct bb_code_survey baseline;
};

static bool is_trace(const struct facts *facts) {
    return facts->item->workload == &bb_trace_workload;
}

static bool is_readable(const struct facts *facts) {
    return facts->barrier.is_readable && facts->baseline.is_readable;
}

static bool adds_no_branch(const struct facts *facts) {
    return is_readable(facts) && facts->barrier.branches <= facts->baseline.branches;
}

static const char *sharing_obstacle(const struct facts *facts) {
    uint64_t threads = facts->settings.threads;
    struct bb_world_plan plan = bb_case_world_plan(facts->item);
    if (facts->settings.concurrent) {
        return "it shares lines with a concurrent collector, on whose work its paths depend";
    }
    if (threads == 1) {
        return "the case has one thread";
    }
    if (is_trace(facts)) {
        return "the paths of a program's threads depend on each other's stores";
    }
    uint64_t world_bytes = plan.working_set_bytes + bb_world_allocation_bytes(&plan) +
                           threads * QUEUE_BYTES_PER_THREAD;
    if (threads > MOST_SEPARATE_HEAPS ||
        threads * BB_SIDES * world_bytes > bb_available_memory_bytes() / 2) {
        return "there is no room for a whole heap for each thread";
    }
    return NULL;
}

/* Whether other threads would use the data of its atomics, whatever else is taken away. */
static bool has_races(const struct facts *facts) {
    return bb_case_cpu_count(facts->item) > 1 && sharing_obstacle(facts);
}

static bool adds_atomics(const struct facts *facts) {
    return facts->barrier.atomics > facts->baseline.atomics;
}

static const char *fence_obstacle(const struct facts *facts) {
    if (!is_readable(facts)) {
        return "its machine code cannot be read, as when its file is stripped";
    }
    /* A counting barrier's fences are the least of it. */
    if (facts->barrier.fences > facts->baseline.fences && !facts->item->barrier->counting) {
        return NULL;
    }
    if (!adds_atomics(facts) && facts->barrier.fences <= facts->baseline.fences) {
        return "the barrier adds no fence or atomic to the kernel, or to what it calls directly";
    }
    return has_races(facts) ? "its atomics must stay, since other threads use the same data" : NULL;
}

static const char *branches_obstacle(const struct facts *facts) {
    const struct bb_case *item = facts->item;
    if (adds_no_branch(facts)) {
        return "the barrier adds no conditional branch";
    }
    if (is_trace(facts) || item->workload->plan_cells) {
        return "each of this workload's stores depends on those before, so their order must stay";
    }
    if (bb_case_loop(item) == BB_LOOP_REPLAY) {
        return "this loop gives each kind of store a site of its own";
    }
    if (bb_case_loop(item) != BB_LOOP_FIELD && (item->workload->traits & BB_HAS_RANDOM_PLACES)) {
        return "its stores can be ordered only where their operands come from the stream";
    }
    if (item->values[BB_AXIS_SHARED_PERCENT] > 0 && item->values[BB_AXIS_SHARED_PERCENT] < 100) {
        return "another order of its stores would also change the contention";
    }
    return item->workload->traits & (BB_HAS_RANDOM_KINDS | BB_HAS_RANDOM_PLACES)
               ? NULL
               : "this workload's operations already come in a regular order";
}

static const char *side_table_obstacle(const struct facts *facts) {
    enum bb_loop loop = bb_case_loop(facts->item);
    if (loop != BB_LOOP_FIELD && loop != BB_LOOP_REPLAY) {
        return "entries are fetched ahead only for mixes, traces and field stores from the stream";
    }
    size_t share_bytes =
        bb_case_world_plan(facts->item).working_set_bytes / facts->settings.threads;
    return loop == BB_LOOP_FIELD && share_bytes <= facts->topology->l1_bytes
               ? "the objects and their entries fit the L1 cache"
               : NULL;
}

static const char *slow_path_obstacle(const struct facts *facts) {
    const struct bb_case *item = facts->item;
    if (adds_no_branch(facts)) {
        return "the barrier has only one path";
    }
    if (is_trace(facts) || item->workload->plan_cells ||
        (item->workload->loop == BB_LOOP_REPLAY &&
         (item->workload != &bb_mix_workload || item->mix.weights[BB_STORE_INITIALISING] > 0))) {
        return "this workload keeps allocating, so its slow paths cannot be taken beforehand";
    }
    return facts->settings.concurrent ? "a concurrent collector arms the barrier again at any time"
                                      : NULL;
}

static const char *(*const obstacles[BB_CAUSES])(const struct facts *) = {
    fence_obstacle, branches_obstacle, side_table_obstacle, sharing_obstacle, slow_path_obstacle};

/* What both of a cause's reruns have. */
static struct bb_treatment control_of(const struct facts *facts, enum bb_cause cause) {
    if (cause == BB_CAUSE_FENCE && facts->settings.threads > 1 && !has_races(facts)) {
        return (struct bb_treatment){.removed = 1U << BB_CAUSE_SHARING};
    }
    bool sorts =
        cause == BB_CAUSE_BRANCHES && (facts->item->workload->traits & BB_HAS_RANDOM_PLACES);
    return (struct bb_treatment){.feigned =
                                     sorts || cause == BB_CAUSE_SIDE_TABLE ? 1U << cause : 0};
}

static const char *fence_caution(const struct facts *facts) {
    if (has_races(facts)) {
        return adds_atomics(facts) ? "only the fences were taken away, since threads race" : "";
    }
    return facts->settings.threads > 1
               ? "measured on unshared lines; what sharing adds to it counts as sharing"
               : "";
}

struct plan {
    struct bb_rerun *reruns;
    size_t count;
};

/* Causes share a rerun where they can. */
static struct bb_rerun *cast(struct plan *plan, const struct facts *facts,
                             struct bb_treatment treatment, const char *role, enum bb_cause cause) {
    struct bb_rerun *rerun = plan->reruns;
    while (rerun < plan->reruns + plan->count && (rerun->treatment.removed != treatment.removed ||
                                                  rerun->treatment.feigned != treatment.feigned)) {
        rerun++;
    }
    if (rerun == plan->reruns + plan->count) {
        *rerun = (struct bb_rerun){*facts->item, treatment, .keeps_atomics = has_races(facts)};
        rerun->roles = bb_format("%s", treatment.removed || treatment.feigned ? "" : "untreated");
        plan->count++;
    }
    bb_append(&rerun->roles, "%s%s:%s", rerun->roles.chars[0] ? " " : "", role,
              bb_cause_names[cause]);
    return rerun;
}

size_t bb_plan_reruns(const struct bb_case *item, const struct bb_topology *topology,
                      struct bb_rerun reruns[BB_RERUN_LIMIT]) {
    const struct facts facts = {
        item, topology, bb_case_settings(item),
        bb_survey_code((const void *)bb_case_kernel(item, item->barrier)->run),
        bb_survey_code((const void *)bb_case_kernel(item, &bb_barrier_none)->run)};
    struct plan plan = {reruns, 0};
    for (enum bb_cause cause = 0; cause < BB_CAUSES; cause++) {
        const char *obstacle =
            item->barrier == &bb_barrier_none ? "there is no barrier" : obstacles[cause](&facts);
        struct bb_treatment control = control_of(&facts, cause);
        struct bb_treatment treatment = {.removed = control.removed | 1U << cause};
        struct bb_rerun *without = cast(&plan, &facts, treatment, "without", cause);
        if (obstacle) {
            without->obstacle = bb_format("%s", obstacle);
            continue;
        }
        without->caution = bb_format("%s", cause == BB_CAUSE_FENCE ? fence_caution(&facts) : "");
        cast(&plan, &facts, control, "with", cause);
    }
    return plan.count;
}
