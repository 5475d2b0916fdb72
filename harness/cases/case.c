#include "harness/cases/case.h"

#include "harness/cases/sources.h"
#include "harness/machine/memory_facts.h"
#include "harness/trace/summary.h"

#include <math.h>

#include "harness/machine/placement.h"
#include "harness/plug_ins/registry.h"

#include <inttypes.h>
#include <string.h>

/* A slice of this length takes a few microseconds, so it fits into the quiet moments of a busy
 * core. */
enum {
    SLICE_OPERATIONS = 8192
};

static bool is_trace(const struct bb_case *item) {
    return item->workload == &bb_trace_workload;
}

struct bb_text bb_case_name(const struct bb_case *item) {
    struct bb_text name = bb_format(
        "%s/%s/%s", item->barrier->name,
        bb_axis_value_text(BB_AXIS_IMPL, item->values[BB_AXIS_IMPL]).chars, item->workload->name);
    for (enum bb_axis axis = BB_AXIS_WORKING_SET; axis < BB_AXES; axis++) {
        int64_t value = item->values[axis];
        /* A replay's regions are the program's, unless a size is given. */
        bool has_usual = axis != BB_AXIS_REGION_SIZE || !is_trace(item);
        if (value != BB_NOT_APPLICABLE && !(has_usual && value == bb_axes[axis].usual)) {
            bb_append(&name, "/%s:%s", bb_axes[axis].option, bb_axis_value_text(axis, value).chars);
        }
    }
    for (size_t index = 0; index < bb_barrier_option_count(item->barrier); index++) {
        const struct bb_barrier_option *option = &item->barrier->options[index];
        if (item->options[index] != option->default_value) {
            bb_append(&name, "/option.%s:%" PRIu64, option->name, item->options[index]);
        }
    }
    return name;
}

unsigned bb_case_cpu_count(const struct bb_case *item) {
    return (unsigned)item->values[BB_AXIS_THREADS] +
           (item->values[BB_AXIS_COLLECTOR] == BB_COLLECTOR_CONCURRENT);
}

bool bb_case_has_own_layout(const struct bb_case *item) {
    return item->barrier->counting && item->workload->plan_cells;
}

enum bb_loop bb_case_loop(const struct bb_case *item) {
    if (item->values[BB_AXIS_OPERANDS] == BB_OPERANDS_LOADED) {
        return BB_LOOP_LOADED;
    }
    bool has_work = item->workload->loop == BB_LOOP_FIELD && item->values[BB_AXIS_WORK] > 0;
    return has_work ? BB_LOOP_REPLAY : item->workload->loop;
}

double bb_case_stores_per_us(const struct bb_case *item) {
    if (item->values[BB_AXIS_STORE_RATE] != BB_NOT_APPLICABLE) {
        return (double)item->values[BB_AXIS_STORE_RATE] / BB_DECIMAL_ONE;
    }
    return is_trace(item)
               ? bb_trace_stores_per_us(&bb_source_at(item->values[BB_AXIS_TRACE])->summary)
               : NAN;
}

struct bb_mode bb_case_mode(const struct bb_case *item) {
    return (struct bb_mode){.assembly = item->values[BB_AXIS_IMPL] == BB_IMPL_ASM,
                            .narrow = item->values[BB_AXIS_OOPS] == BB_OOPS_NARROW,
                            .trial = item->values[BB_AXIS_CYCLE_COLLECTOR] >= BB_CYCLES_TRIAL};
}

const struct bb_kernel *bb_case_kernel(const struct bb_case *item,
                                       const struct bb_barrier *barrier) {
    struct bb_mode mode = bb_case_mode(item);
    /* Where the C and assembly baselines are the same instructions, both kinds of barrier use the
     * latter. Two copies at different addresses need not take the same time, which would look like
     * a difference between C and assembly. */
    mode.assembly |= BB_ARCH_BASELINES_ARE_EQUAL && barrier == &bb_barrier_none;
    enum bb_loop loop = bb_case_loop(item);
    /* With no load barrier, the two loops are the same. */
    bool loads_plainly = loop == BB_LOOP_LOADED && barrier == &bb_barrier_none;
    return bb_barrier_kernel(barrier, mode, loads_plainly ? BB_LOOP_FIELD : loop);
}

const struct bb_barrier *bb_case_baseline(const struct bb_case *item) {
    if (item->versus == BB_VERSUS_RIVAL) {
        return bb_rival_named(item->barrier->name);
    }
    return item->versus == BB_VERSUS_C ? item->barrier : &bb_barrier_none;
}

const struct bb_kernel *bb_case_baseline_kernel(const struct bb_case *item) {
    if (item->versus == BB_VERSUS_NONE) {
        return bb_case_kernel(item, &bb_barrier_none);
    }
    struct bb_mode mode = bb_case_mode(item);
    mode.assembly = false;
    return bb_barrier_kernel(bb_case_baseline(item), mode, bb_case_loop(item));
}

int64_t bb_case_value_or_usual(const struct bb_case *item, enum bb_axis axis) {
    return item->values[axis] == BB_NOT_APPLICABLE ? bb_axes[axis].usual : item->values[axis];
}

static size_t value_or_usual(const struct bb_case *item, enum bb_axis axis) {
    return (size_t)bb_case_value_or_usual(item, axis);
}

struct bb_settings bb_case_settings(const struct bb_case *item) {
    struct bb_settings settings = {
        .threads = (unsigned)item->values[BB_AXIS_THREADS],
        .epoch_operations = value_or_usual(item, BB_AXIS_EPOCH),
        .marking = item->values[BB_AXIS_MARKING] != BB_MARKING_OFF,
        .narrow = bb_case_mode(item).narrow,
        .vector = item->values[BB_AXIS_BULK] != BB_BULK_SCALAR && bb_has_vectors(),
        .concurrent = item->values[BB_AXIS_COLLECTOR] == BB_COLLECTOR_CONCURRENT,
        .cycles = (enum bb_cycle_collection)value_or_usual(item, BB_AXIS_CYCLE_COLLECTOR),
        .card_shift = (unsigned)__builtin_ctzl(value_or_usual(item, BB_AXIS_CARD_SIZE)),
        .region_shift = (unsigned)__builtin_ctzl(value_or_usual(item, BB_AXIS_REGION_SIZE)),
        .satb_buffer_entries = value_or_usual(item, BB_AXIS_SATB_BUFFER),
        .satb_threshold_percent = (unsigned)value_or_usual(item, BB_AXIS_SATB_THRESHOLD),
    };
    memcpy(settings.options, item->options, sizeof settings.options);
    return bb_barrier_settings(item->barrier, settings);
}

struct bb_world_plan bb_case_world_plan(const struct bb_case *item) {
    return (struct bb_world_plan){
        .barrier = item->barrier,
        .workload = item->workload,
        .settings = bb_case_settings(item),
        .mode = bb_case_mode(item),
        .working_set_bytes = is_trace(item) ? 0 : (size_t)item->values[BB_AXIS_WORKING_SET],
        .copy_length = (size_t)item->values[BB_AXIS_COPY_LENGTH],
        .shared_percent = (unsigned)item->values[BB_AXIS_SHARED_PERCENT],
        .weak = item->values[BB_AXIS_BACK_REFERENCES] == BB_BACK_WEAK,
        .young_values = item->values[BB_AXIS_VALUES] == BB_VALUES_YOUNG,
        .mix = item->mix,
        .has_runs = item->has_runs,
        .is_spaced = bb_case_loop(item) == BB_LOOP_REPLAY,
        .loads_operands = bb_case_loop(item) == BB_LOOP_LOADED,
        .has_own_regions =
            item->barrier->region_shift || item->values[BB_AXIS_REGION_SIZE] != BB_NOT_APPLICABLE,
    };
}

static const char *collection_obstacle(const struct bb_case *item) {
    const struct bb_barrier *barrier = item->barrier;
    struct bb_settings settings = bb_case_settings(item);
    if (settings.cycles == BB_CYCLES_CONCURRENT && !bb_barrier_can_be_concurrent(barrier)) {
        return "collecting garbage cycles concurrently needs the sliding views of rc-coalescing";
    }
    if (settings.cycles >= BB_CYCLES_TRIAL && barrier->counting->stuck_count) {
        return "trial deletion needs exact counts, and these stick";
    }
    if (settings.cycles >= BB_CYCLES_TRIAL &&
        settings.concurrent != (settings.cycles == BB_CYCLES_CONCURRENT)) {
        return "--cycles trial goes with a paused collector, and --cycles concurrent with a "
               "concurrent one";
    }
    if (settings.concurrent && item->workload->plan_cells && !barrier->counting) {
        return "this workload's nursery is evacuated at a pause, which leaves nothing to do "
               "concurrently";
    }
    if (settings.concurrent && item->values[BB_AXIS_BACK_REFERENCES] == BB_BACK_WEAK) {
        return "a weak reference could revive an object that a concurrent collector has found dead";
    }
    return NULL;
}

struct bb_text bb_case_conflict(const struct bb_case *item) {
    const struct bb_barrier *barrier = item->barrier;
    if ((barrier->traits & BB_THREAD_CONFINED) && (item->workload->traits & BB_SHARES_OBJECTS) &&
        item->values[BB_AXIS_THREADS] > 1) {
        return bb_format("unsound: %s would lose updates to objects that threads share",
                         barrier->name);
    }
    if (is_trace(item) && item->values[BB_AXIS_THREADS] > BB_REPLAY_THREAD_LIMIT) {
        return bb_format("a replay has at most %d threads", BB_REPLAY_THREAD_LIMIT);
    }
    if (collection_obstacle(item)) {
        return bb_format("meaningless: %s", collection_obstacle(item));
    }
    if (bb_case_mode(item).narrow && item->workload->plan_cells) {
        return bb_format("%s has no form for narrow references", item->workload->name);
    }
    if (bb_case_mode(item).narrow && !(barrier->traits & BB_SUPPORTS_NARROW)) {
        return bb_format("%s has no form for narrow references", barrier->name);
    }
    if (bb_case_mode(item).assembly && (barrier->traits & BB_C_ONLY)) {
        return bb_format("%s has no assembly; select --impl c", barrier->name);
    }
    /* Two barriers may give one option different ranges, and the parser takes a value in either. */
    for (size_t index = 0; index < bb_barrier_option_count(barrier); index++) {
        const struct bb_barrier_option *option = &barrier->options[index];
        if (item->options[index] < option->minimum || item->options[index] > option->maximum) {
            return bb_format("%s takes %s from %" PRIu64 " to %" PRIu64, barrier->name,
                             option->name, option->minimum, option->maximum);
        }
    }
    return (struct bb_text){""};
}

struct bb_text bb_case_obstacle(const struct bb_case *item, const struct bb_topology *topology) {
    unsigned threads = (unsigned)item->values[BB_AXIS_THREADS];
    struct bb_text obstacle = bb_case_conflict(item);
    if (obstacle.chars[0]) {
        return obstacle;
    }
    if (bb_case_cpu_count(item) > topology->cpu_count) {
        return bb_format("needs %u CPUs%s, but %u %s allowed", bb_case_cpu_count(item),
                         bb_case_cpu_count(item) > threads ? " (one for the collector)" : "",
                         topology->cpu_count, topology->cpu_count == 1 ? "is" : "are");
    }
    size_t smallest_bytes =
        threads *
        bb_workload_smallest_bytes(item->workload, (size_t)item->values[BB_AXIS_COPY_LENGTH]);
    if (!is_trace(item) && (size_t)item->values[BB_AXIS_WORKING_SET] < smallest_bytes) {
        return bb_format("needs a --working-set of at least %zu bytes", smallest_bytes);
    }
    if (item->values[BB_AXIS_BULK] == BB_BULK_VECTOR && !bb_has_vectors()) {
        return bb_format("this CPU has no AVX2; select --bulk scalar");
    }
    if (item->values[BB_AXIS_PAGES] == BB_PAGES_HUGE && bb_huge_page_bytes() == 0) {
        return bb_format("transparent huge pages are turned off on this machine");
    }
    return bb_placement_obstacle(topology, item->values[BB_AXIS_PLACEMENT], threads);
}

struct bb_slicing bb_case_slicing(const struct bb_case *item) {
    size_t epoch = value_or_usual(item, BB_AXIS_EPOCH);
    size_t step =
        bb_workload_copies(item->workload) ? (size_t)item->values[BB_AXIS_COPY_LENGTH] : BB_UNROLL;
    step = bb_case_loop(item) == BB_LOOP_REPLAY ? BB_SPACED_RUN_STORES : step;
    size_t steps = bb_divide_up(epoch, step);
    size_t slices = bb_divide_up(steps, bb_divide_up(SLICE_OPERATIONS, step));
    return (struct bb_slicing){bb_divide_up(steps, slices) * step, slices, step};
}
