/* The allocating workloads themselves, and the longest chain, under the audit. */
#include "harness/machine/memory_facts.h"
#include "harness/plug_ins/registry.h"
#include "harness/verify/audit.h"
#include "kernels/commands.h"
#include "support/memory.h"

enum {
    EPOCHS = 12,
    EPOCH_OPERATIONS = 200,
    LONGEST_PART_OPERATIONS = 3,
    WORKING_SET_BYTES = 4096
};

static size_t run_kernel(struct bb_world *world, struct bb_mode mode, enum bb_loop loop,
                         size_t operations) {
    struct bb_runtime *runtime = world->runtime;
    size_t done = 0;
    /* In parts, with a concurrent collector's steps between them. A part of several operations
     * carries a borrow from one to the next. */
    for (size_t part = 0; part < operations && done < operations; part++) {
        done += bb_barrier_kernel(runtime->barrier, mode, loop)
                    ->run(runtime->threads[0], &world->scripts[0].stream,
                          bb_min(1 + part % LONGEST_PART_OPERATIONS, operations - done));
        bb_thread_poll(runtime->threads[0]);
        if (runtime->settings.concurrent && part % 2 == 0) {
            bb_runtime_work(runtime);
        }
    }
    return done;
}

/* Worlds 0 and 1 are the baseline's and the barrier's. They must keep the same reachable graph. */
static struct bb_text run_side_by_side(struct bb_world worlds[2],
                                       const struct bb_scenario_plan *plan, enum bb_loop loop,
                                       struct bb_coverage *coverage) {
    for (size_t epoch = 0; epoch < EPOCHS; epoch++) {
        struct bb_audit audits[2];
        bool thorough = epoch % 4 == 3;
        for (size_t side = 0; side < 2; side++) {
            struct bb_runtime *runtime = worlds[side].runtime;
            coverage->workload_operations +=
                side * run_kernel(&worlds[side], plan->mode, loop, EPOCH_OPERATIONS);
            bb_runtime_pause(runtime);
            bb_runtime_end_epoch(runtime, thorough);
            audits[side] = bb_audit_heap(runtime, thorough, coverage);
            bb_runtime_start_epoch(runtime);
            bb_runtime_resume(runtime);
            if (audits[side].complaint.chars[0]) {
                return audits[side].complaint;
            }
            bb_runtime_sweep_leaks(runtime);
        }
        if (audits[0].shape != audits[1].shape) {
            return bb_format("its reachable graph is not the one that it has with no barrier");
        }
    }
    return (struct bb_text){""};
}

struct bb_text bb_check_workloads(const struct bb_scenario_plan *plan, uint64_t seed,
                                  struct bb_coverage *coverage) {
    struct bb_world_plan world_plan = {.settings = plan->settings,
                                       .mode = plan->mode,
                                       .working_set_bytes = WORKING_SET_BYTES,
                                       .seed = seed};
    world_plan.settings = bb_barrier_settings(plan->barrier, plan->settings);
    world_plan.settings.threads = 1;
    world_plan.settings.epoch_operations = EPOCH_OPERATIONS;
    world_plan.settings.log_buffer_entries = world_plan.settings.satb_buffer_entries = 16;
    struct bb_text complaint = {""};
    if (plan->mode.narrow || (plan->settings.concurrent && !plan->barrier->counting)) {
        return complaint;
    }
    /* A workload that has back references runs twice: with strong ones, then with weak. */
    for (size_t index = 0; index < 2 * bb_workload_count() && !complaint.chars[0]; index++) {
        const struct bb_workload *workload = world_plan.workload = bb_workload_at(index / 2);
        world_plan.weak = index % 2;
        if (!workload->plan_cells ||
            (world_plan.weak && (workload->loop != BB_LOOP_CYCLES || plan->settings.concurrent))) {
            continue;
        }
        struct bb_world worlds[2];
        world_plan.barrier = &bb_barrier_none;
        const char *baseline_error = bb_world_build(&worlds[0], &world_plan);
        world_plan.barrier = plan->barrier;
        const char *error = bb_world_build(&worlds[1], &world_plan);
        error = error ? error : baseline_error;
        struct bb_text fault = error ? bb_format("%s", error)
                                     : run_side_by_side(worlds, plan, workload->loop, coverage);
        complaint = fault.chars[0] ? bb_format("in %s, %s", workload->name, fault.chars) : fault;
        bb_world_destroy(&worlds[0]);
        bb_world_destroy(&worlds[1]);
    }
    return complaint;
}

enum {
    CHAIN_EPOCH_OPERATIONS = 1 << 16
};

static struct bb_text build_and_drop(struct bb_runtime *runtime, struct bb_mode mode,
                                     struct bb_object *head, size_t length) {
    struct bb_thread *thread = runtime->threads[0];
    struct bb_structure structure = {.table = (char *)head, .size = length};
    uint64_t input = 0;
    struct bb_stream stream = bb_stream_over(&input, false);
    stream.end += sizeof input;
    stream.structure = &structure;
    while (structure.filled < length) {
        bb_barrier_kernel(runtime->barrier, mode, BB_LOOP_LIST)
            ->run(thread, &stream, bb_min(CHAIN_EPOCH_OPERATIONS, length - structure.filled));
        bb_runtime_collect(runtime);
    }
    uint64_t freed_early = bb_cells_freed(runtime);
    bb_run_command(thread, mode, (struct bb_local_command){.kind = BB_DO_RELEASE});
    bb_run_command(thread, mode, (struct bb_local_command){.kind = BB_DO_STORE, .holder = head});
    bb_runtime_end_epoch(runtime, true);
    if (freed_early == 0 && bb_cells_freed(runtime) == length &&
        thread->free_cell_count >= length) {
        return (struct bb_text){""};
    }
    return bb_format("of a chain of %zu objects, %llu were freed while it was held, and %llu once "
                     "it was dropped",
                     length, (unsigned long long)freed_early,
                     (unsigned long long)(bb_cells_freed(runtime) - freed_early));
}

struct bb_text bb_check_long_chain(const struct bb_scenario_plan *plan, size_t length,
                                   struct bb_coverage *coverage) {
    struct bb_settings settings = bb_barrier_settings(plan->barrier, bb_default_settings);
    struct bb_mode mode = {.assembly = plan->mode.assembly};
    struct bb_cell_plan cells = {{1, 0, 1}, length, CHAIN_EPOCH_OPERATIONS, 1, false};
    settings.epoch_operations = CHAIN_EPOCH_OPERATIONS;
    memcpy(settings.options, plan->settings.options, sizeof settings.options);
    /* Huge pages, only because faulting in small ones would take longer than the check. */
    struct bb_pages pages = {.page_bytes = bb_huge_page_bytes()};
    size_t generation_bytes = bb_cells_bytes(cells, false) +
                              4 * bb_max(pages.page_bytes, (size_t)1 << settings.region_shift);
    struct bb_runtime *runtime =
        bb_checked(bb_runtime_create(plan->barrier, settings, pages, generation_bytes));
    struct bb_block head;
    bool built =
        !bb_runtime_error(runtime) &&
        bb_heap_claim(&runtime->heap, (struct bb_claim){BB_OLD, {1, 0, 0}, 1, 0, true}, &head) &&
        bb_cells_claim(runtime, cells, 0) && bb_runtime_start(runtime);
    struct bb_text complaint =
        built ? build_and_drop(runtime, mode, bb_block_object(&head, 0), length)
              : bb_format("the long chain could not be built: %s", bb_runtime_error(runtime));
    coverage->chain_length = length;
    bb_runtime_destroy(runtime);
    return complaint;
}
