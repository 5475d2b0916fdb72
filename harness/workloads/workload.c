#include "harness/replay/world.h"
#include "harness/workloads/builders.h"
#include "support/memory.h"

static const struct bb_workload workloads[] = {
    {.name = "field",
     .summary = "a field store, old object to old object in another region",
     .build = bb_build_field},
    {.name = "null", .summary = "a field store of null", .build = bb_build_null},
    {.name = "same-region",
     .summary = "a field store within one region",
     .build = bb_build_same_region},
    {.name = "young", .summary = "a field store into a young object", .build = bb_build_young},
    {.name = "old-to-young",
     .summary = "a field store of a young value into an old object",
     .build = bb_build_old_to_young},
    {.name = "young-to-young",
     .summary = "a field store of a young value into a young object",
     .traits = BB_RUNS_ONLY_BY_NAME,
     .build = bb_build_young_to_young},
    {.name = "initialising",
     .summary = "the first store into a new object, with its barrier left in",
     .loop = BB_LOOP_REPLAY,
     .traits = BB_HAS_LONG_STREAM | BB_RUNS_ONLY_BY_NAME,
     .build = bb_build_initialising},
    {.name = "mixed",
     .summary = "field, null, same-region, young and old-to-young, unpredictably",
     .traits = BB_HAS_LONG_STREAM | BB_HAS_RANDOM_KINDS,
     .build = bb_build_mixed},
    {.name = "random",
     .summary = "a field store at random over the working set",
     .traits = BB_OUTGROWS_CACHES | BB_HAS_RANDOM_PLACES,
     .build = bb_build_random},
    {.name = "hot-slot",
     .summary = "an overwrite of one of eight slots",
     .build = bb_build_hot_slot},
    {.name = "array",
     .summary = "an array element stored, in index order",
     .loop = BB_LOOP_ARRAY,
     .build = bb_build_array},
    {.name = "arraycopy",
     .summary = "an array element copied in bulk",
     .loop = BB_LOOP_COPY,
     .build = bb_build_arraycopy,
     .populate = bb_populate_arrays},
    {.name = "young-copy",
     .summary = "an array element copied in bulk into a young array",
     .loop = BB_LOOP_COPY,
     .build = bb_build_young_copy,
     .populate = bb_populate_arrays},
    {.name = "shared-card",
     .summary = "a store to a private object whose card shares a cache line",
     .traits = BB_IS_ABOUT_SHARING,
     .build = bb_build_shared_card},
    {.name = "shared-object",
     .summary = "a store of one of four objects that all threads use",
     .traits = BB_IS_ABOUT_SHARING | BB_SHARES_OBJECTS,
     .build = bb_build_shared_object},
    {.name = "list-walk",
     .summary = "a node of a linked list visited; it only reads",
     .loop = BB_LOOP_LIST,
     .build = bb_build_list,
     .plan_cells = bb_plan_list},
    {.name = "append",
     .summary = "an append to an immutable value, in place if its count is one",
     .loop = BB_LOOP_APPEND,
     .traits = BB_HAS_LONG_STREAM,
     .build = bb_build_append,
     .populate = bb_populate_append,
     .plan_cells = bb_plan_append},
    {.name = "tree",
     .summary = "a reference store in the updates of a persistent tree",
     .loop = BB_LOOP_TREE,
     .traits = BB_HAS_LONG_STREAM,
     .build = bb_build_tree,
     .plan_cells = bb_plan_tree},
    {.name = "lru-cache",
     .summary = "a reference store in the look-ups of a least-recently-used cache",
     .loop = BB_LOOP_LRU,
     .traits = BB_HAS_LONG_STREAM,
     .build = bb_build_lru,
     .populate = bb_populate_lru,
     .plan_cells = bb_plan_lru},
    {.name = "cycles",
     .summary = "a reference store in building and dropping rings and families",
     .loop = BB_LOOP_CYCLES,
     .traits = BB_HAS_LONG_STREAM,
     .build = bb_build_cycles,
     .plan_cells = bb_plan_cycles},
    {.name = "passed-table",
     .summary = "a new object stored in a table that the threads take turns with",
     .loop = BB_LOOP_TURNS,
     .traits = BB_IS_ABOUT_SHARING | BB_SHARES_OBJECTS,
     .build = bb_build_passed_table,
     .plan_cells = bb_plan_passed_table},
    {.name = "cas",
     .summary = "a compare-and-set of a field; one in four fails",
     .loop = BB_LOOP_CAS,
     .traits = BB_RUNS_ONLY_BY_NAME,
     .build = bb_build_cas,
     .populate = bb_populate_holders},
    {.name = "overlapping-copy",
     .summary = "an array element shifted by one place in bulk, down and then up",
     .loop = BB_LOOP_OVERLAP,
     .traits = BB_RUNS_ONLY_BY_NAME,
     .build = bb_build_overlapping_copy,
     .populate = bb_populate_arrays},
    {.name = "load",
     .summary = "a field loaded",
     .loop = BB_LOOP_LOAD,
     .traits = BB_RUNS_ONLY_BY_NAME,
     .build = bb_build_loads,
     .populate = bb_populate_holders},
    {.name = "weak-get",
     .summary = "a field loaded as a weak reference",
     .loop = BB_LOOP_WEAK,
     .traits = BB_RUNS_ONLY_BY_NAME,
     .build = bb_build_loads,
     .populate = bb_populate_holders},
};

const struct bb_workload bb_mix_workload = {.name = "mix",
                                            .summary = "a field store of one of the given kinds",
                                            .loop = BB_LOOP_REPLAY,
                                            .traits = BB_HAS_LONG_STREAM,
                                            .build = bb_build_mix};

const struct bb_workload bb_trace_workload = {
    .name = "trace",
    .summary = "a program's store, with its share of the copies and loads",
    .loop = BB_LOOP_REPLAY,
    .traits = BB_HAS_LONG_STREAM | BB_SHARES_OBJECTS};

const char *const bb_store_kind_names[] = {
    "field",        "null",           "same-region",  "young",
    "old-to-young", "young-to-young", "initialising", NULL};

/* The most blocks that a builder claims for one thread; each may end in a nearly empty region. */
enum {
    BLOCKS_PER_THREAD = 8
};

size_t bb_workload_count(void) {
    return BB_LENGTH(workloads);
}

const struct bb_workload *bb_workload_at(size_t index) {
    return &workloads[index];
}

size_t bb_run_command(struct bb_thread *thread, struct bb_mode mode,
                      struct bb_local_command command) {
    struct bb_stream stream = bb_stream_over(&command, false);
    return bb_barrier_kernel(thread->runtime->barrier, mode, BB_LOOP_COMMANDS)
        ->run(thread, &stream, 1);
}

static struct bb_build first_build(const struct bb_world_plan *plan) {
    return (struct bb_build){
        .bytes = plan->working_set_bytes / plan->settings.threads,
        .epoch_operations = plan->settings.epoch_operations,
        .copy_length = plan->copy_length,
        .shared_percent = plan->shared_percent,
        .weak = plan->weak,
        .young_values = plan->young_values,
        .mix = plan->mix,
        .has_runs = plan->has_runs,
        .threads = plan->settings.threads,
    };
}

static struct bb_cell_plan cells_of(const struct bb_world_plan *plan) {
    struct bb_build build = first_build(plan);
    return plan->workload->plan_cells ? plan->workload->plan_cells(&build)
                                      : (struct bb_cell_plan){.live = 0};
}

size_t bb_world_allocation_bytes(const struct bb_world_plan *plan) {
    return bb_cells_bytes(cells_of(plan), plan->settings.concurrent) * plan->settings.threads;
}

const char *bb_world_build(struct bb_world *world, const struct bb_world_plan *plan) {
    if (plan->replay) {
        return bb_replay_build(world, plan);
    }
    const struct bb_workload *workload = plan->workload;
    bool is_spaced = plan->is_spaced || workload->loop == BB_LOOP_REPLAY;
    unsigned threads = plan->settings.threads;
    struct bb_build build = first_build(plan);
    struct bb_cell_plan cells = cells_of(plan);
    size_t block_slack_bytes =
        bb_max((size_t)1 << bb_barrier_settings(plan->barrier, plan->settings).region_shift,
               bb_pages_page_bytes(&plan->pages));
    size_t thread_bytes = build.bytes + block_slack_bytes * BLOCKS_PER_THREAD +
                          bb_cells_bytes(cells, plan->settings.concurrent) +
                          (workload->loop == BB_LOOP_REPLAY ? bb_fresh_object_bytes(&build) : 0);
    struct bb_runtime *runtime = build.runtime = bb_checked(
        bb_runtime_create(plan->barrier, plan->settings, plan->pages, thread_bytes * threads));
    *world = (struct bb_world){.runtime = runtime,
                               .scripts = bb_allocate(threads, sizeof *world->scripts),
                               .workload = workload};
    if (workload->plan_cells && bb_remembers_nothing(plan->barrier)) {
        bb_runtime_add_collector(runtime, &bb_written_slots_collector, world);
    }

    for (; build.thread < threads && !bb_runtime_error(runtime); build.thread++) {
        build.random = bb_random_for(plan->seed, build.thread);
        bool built = workload->build(&build, &world->scripts[build.thread]);
        if (built && workload->plan_cells) {
            bb_cells_claim(runtime, cells, build.thread);
        } else if (built && is_spaced) {
            bb_space_stores(&build, &world->scripts[build.thread]);
        } else if (built && plan->loads_operands) {
            bb_claim_operand_array(&build, &world->scripts[build.thread]);
        }
    }
    if (bb_runtime_error(runtime) || !bb_runtime_start(runtime)) {
        return bb_runtime_error(runtime);
    }
    for (unsigned thread = 0; workload->populate && thread < threads; thread++) {
        workload->populate(runtime->threads[thread], &world->scripts[thread], plan->mode);
    }
    for (unsigned thread = 0; plan->loads_operands && thread < threads; thread++) {
        bb_move_operands(runtime->threads[thread], &world->scripts[thread], plan->mode);
    }
    return NULL;
}

void bb_world_destroy(struct bb_world *world) {
    bb_runtime_destroy(world->runtime);
    free(world->scripts);
    *world = (struct bb_world){0};
}
