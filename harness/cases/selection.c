#include "harness/cases/selection.h"

#include "harness/cases/sources.h"
#include "harness/machine/placement.h"
#include "harness/plug_ins/registry.h"
#include "support/memory.h"

#include <math.h>

enum {
    SMALL_SHARE_BYTES = 16 << 10,
    LARGE_WORKING_SET_BYTES = 16 << 20
};

/* Every barrier on every workload would take too long for a first run, which is to end within a
 * minute. So by default the "core" barriers run on every store workload, the other "main" ones on
 * the summary's usual workloads, and the rest on `field` and `old-to-young` only. */
static const char *const core_barriers[] = {"none",      "satb",     "card",
                                            "card-cond", "rc-plain", "rc-atomic"};
static const char *const other_main_barriers[] = {"g1-post", "g1-post-jep522", "object-log",
                                                  "zgc",     "rc-biased",      "rc-coalescing"};

/* Those that a trace or a mix runs under, with no --barrier. */
static const char *const replayed_barriers[] = {
    "card", "card-cond", "g1", "g1-jep522", "object-log", "zgc", "rc-atomic", "rc-coalescing"};

/* Other runtimes' barriers run only if some barrier or workload is named. */
static const char *const barriers_on_request[] = {
    "dotnet",     "dotnet-byte",    "go",      "ocaml", "v8", "jsc",
    "shenandoah", "shenandoah-gen", "zgc-full"};

/* A mix of paths comes first, since a loop of one path can show a quirk of the processor.
 * `random` is not among the usual ones: it is slow, and depends on a cache that others share. */
const char *const bb_summary_workloads[BB_SUMMARY_WORKLOADS] = {
    "mixed", "field", "old-to-young", "shared-card", "shared-object", "random", "young"};
static const size_t usual_summary_workloads = 5;

struct expansion {
    const struct bb_selection *selection;
    const struct bb_topology *topology;
    struct bb_cases *cases;
};

static bool contains(const struct bb_value_list *list, int64_t value) {
    for (size_t index = 0; index < list->count; index++) {
        if (list->values[index] == value) {
            return true;
        }
    }
    return false;
}

bool bb_value_list_add(struct bb_value_list *list, int64_t value) {
    if (contains(list, value)) {
        return true;
    }
    if (list->count == BB_LIST_LIMIT) {
        return false;
    }
    list->values[list->count++] = value;
    return true;
}

bool bb_selection_is_empty(const struct bb_selection *selection) {
    size_t count = selection->barriers.count + selection->workloads.count + selection->option_count;
    for (enum bb_axis axis = 0; axis < BB_AXES; axis++) {
        count += selection->axes[axis].count;
    }
    return count == 0;
}

static bool is_among(const char *name, const char *const *names, size_t count) {
    for (size_t index = 0; index < count; index++) {
        if (strcmp(names[index], name) == 0) {
            return true;
        }
    }
    return false;
}

static bool is_core(const struct bb_barrier *barrier) {
    return is_among(barrier->name, core_barriers, BB_LENGTH(core_barriers));
}

bool bb_barrier_is_main(const struct bb_barrier *barrier) {
    return is_core(barrier) ||
           is_among(barrier->name, other_main_barriers, BB_LENGTH(other_main_barriers));
}

static bool is_named(const struct bb_workload *workload, const char *name) {
    return strcmp(workload->name, name) == 0;
}

/* Whether this barrier is to run on this workload. Without --workload, the copying and allocating
 * workloads are left out unless an option was given that only they have. */
static bool is_paired(const struct bb_selection *selection, const struct bb_case *item) {
    const struct bb_workload *workload = item->workload;
    if (workload == &bb_trace_workload || workload == &bb_mix_workload) {
        return selection->barriers.count > 0 ||
               is_among(item->barrier->name, replayed_barriers, BB_LENGTH(replayed_barriers));
    }
    if (selection->workloads.count > 0) {
        return true;
    }
    if ((workload->traits & BB_RUNS_ONLY_BY_NAME) ||
        selection->axes[BB_AXIS_TRACE].count + selection->axes[BB_AXIS_MIX].count > 0) {
        return false;
    }
    if (selection->barriers.count == 0 &&
        is_among(item->barrier->name, barriers_on_request, BB_LENGTH(barriers_on_request))) {
        return false;
    }
    if (workload->loop == BB_LOOP_COPY) {
        return is_named(workload, "arraycopy") && selection->axes[BB_AXIS_COPY_LENGTH].count > 0;
    }
    if (workload->plan_cells) {
        return workload->loop == BB_LOOP_CYCLES &&
               selection->axes[BB_AXIS_CYCLE_COLLECTOR].count +
                       selection->axes[BB_AXIS_BACK_REFERENCES].count >
                   0;
    }
    if (bb_barrier_is_main(item->barrier) &&
        is_among(workload->name, bb_summary_workloads, usual_summary_workloads)) {
        return true;
    }
    return selection->barriers.count > 0 || is_core(item->barrier) || is_named(workload, "field") ||
           (is_named(workload, "old-to-young") && !item->barrier->counting);
}

/* Whether the axis means anything to this case. One that does not must not multiply it. */
static bool applies(const struct bb_case *item, enum bb_axis axis) {
    unsigned trait = bb_axes[axis].barrier_trait;
    bool marking = item->values[BB_AXIS_MARKING] != BB_MARKING_OFF;
    bool is_trace = item->workload == &bb_trace_workload;
    switch (axis) {
    case BB_AXIS_TRACE:
        return is_trace;
    case BB_AXIS_WORKING_SET:
    case BB_AXIS_EPOCH:
        return !is_trace;
    case BB_AXIS_MIX:
        return item->workload == &bb_mix_workload;
    case BB_AXIS_VALUES:
        return item->workload->loop == BB_LOOP_ARRAY;
    case BB_AXIS_WORK:
        return item->workload->loop == BB_LOOP_FIELD || item->workload->loop == BB_LOOP_REPLAY;
    case BB_AXIS_OPERANDS:
        return (item->barrier->traits & trait) && item->workload->loop == BB_LOOP_FIELD &&
               item->values[BB_AXIS_WORK] <= 0;
    case BB_AXIS_COLLECTOR:
        return bb_barrier_can_be_concurrent(item->barrier);
    case BB_AXIS_COPY_LENGTH:
        return bb_workload_copies(item->workload);
    case BB_AXIS_CYCLE_COLLECTOR:
        return item->barrier->counting;
    case BB_AXIS_BACK_REFERENCES:
        return item->workload->loop == BB_LOOP_CYCLES;
    case BB_AXIS_BULK:
        return bb_workload_copies(item->workload) || item->workload->plan_cells || is_trace ||
               (item->barrier->traits & BB_SCANS_TABLE) ||
               ((item->barrier->traits & BB_USES_SATB_BUFFERS) && marking);
    case BB_AXIS_SHARED_PERCENT:
        return (item->workload->traits & BB_SHARES_OBJECTS) && !item->workload->plan_cells &&
               !is_trace;
    default:
        return (item->barrier->traits & trait) == trait &&
               (trait != BB_USES_SATB_BUFFERS || marking);
    }
}

static struct bb_value_list only(int64_t value) {
    return (struct bb_value_list){{value}, 1};
}

static int64_t default_working_set_bytes(const struct bb_case *item) {
    if (item->workload->traits & BB_OUTGROWS_CACHES) {
        return LARGE_WORKING_SET_BYTES;
    }
    size_t smallest_bytes =
        bb_workload_smallest_bytes(item->workload, (size_t)item->values[BB_AXIS_COPY_LENGTH]);
    return (int64_t)bb_round_up(bb_max(SMALL_SHARE_BYTES, smallest_bytes), 1024) *
           item->values[BB_AXIS_THREADS];
}

/* A replay is as like its program as the barrier and the machine allow. Empty for other axes. */
static struct bb_value_list replay_default(const struct expansion *expansion,
                                           const struct bb_case *item, enum bb_axis axis) {
    const struct bb_source *trace = bb_source_at(item->values[BB_AXIS_TRACE]);
    unsigned traits = item->barrier->traits;
    int64_t cpus = expansion->topology->cpu_count;
    switch (axis) {
    case BB_AXIS_THREADS:
        return only(traits & BB_THREAD_CONFINED
                        ? 1
                        : (int64_t)fmin(round(bb_source_parallelism(trace)),
                                        fmin((double)cpus, BB_REPLAY_THREAD_LIMIT)));
    case BB_AXIS_OOPS:
        return only(trace->summary.slot_bytes == sizeof(uint32_t) && (traits & BB_SUPPORTS_NARROW)
                        ? BB_OOPS_NARROW
                        : BB_OOPS_WIDE);
    case BB_AXIS_COLLECTOR:
        return bb_barrier_is_concurrent(item->barrier) && item->values[BB_AXIS_THREADS] < cpus &&
                       item->values[BB_AXIS_CYCLE_COLLECTOR] != BB_CYCLES_TRIAL
                   ? only(BB_COLLECTOR_CONCURRENT)
                   : (struct bb_value_list){.count = 0};
    case BB_AXIS_REGION_SIZE:
        return only(BB_NOT_APPLICABLE);
    default:
        return (struct bb_value_list){.count = 0};
    }
}

static struct bb_value_list default_values(const struct expansion *expansion,
                                           const struct bb_case *item, enum bb_axis axis) {
    switch (axis) {
    case BB_AXIS_IMPL:
        return only(item->barrier->traits & BB_C_ONLY ? BB_IMPL_C : BB_IMPL_ASM);
    case BB_AXIS_THREADS:
        /* `field` on two threads shows what the shared-* workloads would cost without their
         * sharing. */
        if (bb_selection_is_empty(expansion->selection) && is_core(item->barrier) &&
            is_named(item->workload, "field")) {
            return (struct bb_value_list){{1, 2}, 2};
        }
        return only(item->workload->traits & BB_IS_ABOUT_SHARING ? 2 : 1);
    case BB_AXIS_WORKING_SET:
        return only(default_working_set_bytes(item));
    case BB_AXIS_MARKING:
        return (struct bb_value_list){{BB_MARKING_OFF, BB_MARKING_ON}, 2};
    case BB_AXIS_PLACEMENT: {
        unsigned threads =
            (unsigned)bb_min((size_t)item->values[BB_AXIS_THREADS], expansion->topology->cpu_count);
        bool possible =
            !bb_placement_obstacle(expansion->topology, BB_PLACE_LOCAL, threads).chars[0];
        return only(possible ? BB_PLACE_LOCAL : BB_PLACE_UNBOUND);
    }
    case BB_AXIS_COLLECTOR:
        return only(item->values[BB_AXIS_CYCLE_COLLECTOR] == BB_CYCLES_CONCURRENT
                        ? BB_COLLECTOR_CONCURRENT
                        : BB_COLLECTOR_PAUSED);
    case BB_AXIS_CYCLE_COLLECTOR:
        return only(item->barrier->counting->stuck_count ? BB_CYCLES_TRACE : BB_CYCLES_NONE);
    case BB_AXIS_BACK_REFERENCES:
        return (struct bb_value_list){{BB_BACK_STRONG, BB_BACK_WEAK}, 2};
    case BB_AXIS_BULK:
        return only(bb_has_vectors() ? BB_BULK_VECTOR : BB_BULK_SCALAR);
    case BB_AXIS_COPY_LENGTH:
        return (struct bb_value_list){{4, 64, 1024}, 3};
    default:
        return only(bb_axes[axis].usual);
    }
}

static struct bb_value_list values_for(const struct expansion *expansion,
                                       const struct bb_case *item, enum bb_axis axis) {
    const struct bb_value_list *given = &expansion->selection->axes[axis];
    unsigned traits = item->barrier->traits;
    if (!applies(item, axis)) {
        return only(BB_NOT_APPLICABLE);
    }
    /* Given both values, a barrier that supports only one just gets that one. Given only the other,
     * it gets a skipped row that says why. */
    if (axis == BB_AXIS_OOPS && !(traits & BB_SUPPORTS_NARROW) && contains(given, BB_OOPS_WIDE)) {
        return only(BB_OOPS_WIDE);
    }
    if (axis == BB_AXIS_IMPL && (traits & BB_C_ONLY) && contains(given, BB_IMPL_C)) {
        return only(BB_IMPL_C);
    }
    if (given->count > 0) {
        return *given;
    }
    struct bb_value_list list = {.count = 0};
    if (item->workload == &bb_trace_workload && axis < BB_AXIS_COPY_LENGTH) {
        list = replay_default(expansion, item, axis);
    }
    return list.count > 0 ? list : default_values(expansion, item, axis);
}

/* The order in which a case gets its values. It starts at --copy-length and wraps round, because
 * the defaults of --working-set and --collector depend on --copy-length, --cycles and --trace. */
static enum bb_axis axis_at(size_t depth) {
    return (enum bb_axis)((BB_AXIS_COPY_LENGTH + depth) % BB_AXES);
}

/* Epochs are rounded up to whole slices, so two of them can come out the same. */
static struct bb_value_list rounded_epochs(struct bb_case item,
                                           const struct bb_value_list *epochs) {
    struct bb_value_list rounded = {.count = 0};
    for (size_t index = 0; index < epochs->count; index++) {
        item.values[BB_AXIS_EPOCH] = epochs->values[index];
        struct bb_slicing slicing = bb_case_slicing(&item);
        bb_value_list_add(&rounded, (int64_t)(slicing.slice_operations * slicing.slices_per_epoch));
    }
    return rounded;
}

static struct bb_value_list option_values(const struct bb_selection *selection,
                                          const struct bb_barrier_option *option) {
    for (size_t index = 0; index < selection->option_count; index++) {
        if (strcmp(selection->options[index].name, option->name) == 0) {
            return selection->options[index].list;
        }
    }
    return only((int64_t)option->default_value);
}

static struct bb_case with_source(struct bb_case item) {
    if (item.workload == &bb_mix_workload) {
        item.mix = bb_source_at(item.values[BB_AXIS_MIX])->mix;
    } else if (item.workload == &bb_trace_workload) {
        item.program_store_ns = 1000 *
                                bb_source_parallelism(bb_source_at(item.values[BB_AXIS_TRACE])) /
                                bb_case_stores_per_us(&item);
    }
    return item;
}

/* Each level of the recursion gives the case one more value: first on the axes, and then for the
 * barrier's own options. False once there are too many cases. */
// NOLINTNEXTLINE(misc-no-recursion): as deep as there are axes and options
static bool expand_from(const struct expansion *expansion, struct bb_case item, size_t depth) {
    struct bb_cases *cases = expansion->cases;
    if (depth == BB_AXES + bb_barrier_option_count(item.barrier)) {
        cases->items = bb_grow(cases->items, cases->count, sizeof item);
        cases->items[cases->count++] = with_source(item);
        return cases->count <= BB_CASE_LIMIT;
    }
    enum bb_axis axis = axis_at(depth);
    struct bb_value_list list =
        depth < BB_AXES
            ? values_for(expansion, &item, axis)
            : option_values(expansion->selection, &item.barrier->options[depth - BB_AXES]);
    if (depth < BB_AXES && axis == BB_AXIS_EPOCH && item.workload != &bb_trace_workload) {
        list = rounded_epochs(item, &list);
    }
    for (size_t index = 0; index < list.count; index++) {
        if (depth < BB_AXES) {
            item.values[axis] = list.values[index];
        } else {
            item.options[depth - BB_AXES] = (uint64_t)list.values[index];
        }
        if (!expand_from(expansion, item, depth + 1)) {
            return false;
        }
    }
    return true;
}

static struct bb_value_list given_or_all(const struct bb_value_list *given, size_t count) {
    struct bb_value_list list = *given;
    for (size_t index = 0; given->count == 0 && index < count; index++) {
        bb_value_list_add(&list, (int64_t)index);
    }
    return list;
}

static bool expand_workload(const struct expansion *expansion, const struct bb_value_list *barriers,
                            const struct bb_workload *workload) {
    for (size_t index = 0; index < barriers->count; index++) {
        struct bb_case item = {.barrier = bb_barrier_at((size_t)barriers->values[index]),
                               .workload = workload};
        if (is_paired(expansion->selection, &item) && !expand_from(expansion, item, 0)) {
            return false;
        }
    }
    return true;
}

bool bb_selection_expand(const struct bb_selection *selection, const struct bb_topology *topology,
                         struct bb_cases *cases) {
    struct expansion expansion = {selection, topology, cases};
    struct bb_value_list barriers = given_or_all(&selection->barriers, bb_barrier_count());
    struct bb_value_list workloads = given_or_all(&selection->workloads, bb_workload_count());
    *cases = (struct bb_cases){0};
    if ((selection->axes[BB_AXIS_TRACE].count > 0 &&
         !expand_workload(&expansion, &barriers, &bb_trace_workload)) ||
        (selection->axes[BB_AXIS_MIX].count > 0 &&
         !expand_workload(&expansion, &barriers, &bb_mix_workload))) {
        return false;
    }
    for (size_t index = 0; index < workloads.count; index++) {
        if (!expand_workload(&expansion, &barriers,
                             bb_workload_at((size_t)workloads.values[index]))) {
            return false;
        }
    }
    return true;
}
