#include "harness/explain/replay.h"

#include "harness/machine/memory_facts.h"

enum {
    /* A thread's. Enough for a predictor to learn what it can, and for queues to recycle. */
    LEAST_WARMING_OPERATIONS = 1 << 17,
    LEAST_COUNTED_OPERATIONS = 1 << 18,
};

struct replay {
    struct bb_world world;
    const struct bb_kernel *kernel;
    struct bb_slicing slicing;
    struct bb_replayed done;
};

static void run_epoch(struct replay *replay) {
    struct bb_runtime *runtime = replay->world.runtime;
    for (size_t slice = 0; slice < replay->slicing.slices_per_epoch; slice++) {
        for (unsigned index = 0; index < runtime->settings.threads; index++) {
            struct bb_thread *thread = runtime->threads[index];
            bb_thread_poll(thread);
            replay->done.operations += replay->kernel->run(
                thread, &replay->world.scripts[index].stream, replay->slicing.slice_operations);
            replay->done.kernel_calls++;
        }
    }
    bb_runtime_collect(runtime);
    bb_runtime_sweep_leaks(runtime);
}

/* At least one pass, so that all of the working set is touched. */
static void run_epochs(struct replay *replay, size_t least_operations) {
    size_t operations = bb_max(least_operations, replay->world.scripts[0].pass_operations);
    size_t epoch_operations = replay->slicing.slice_operations * replay->slicing.slices_per_epoch;
    replay->done = (struct bb_replayed){0};
    for (size_t left = bb_divide_up(operations, epoch_operations); left > 0; left--) {
        run_epoch(replay);
    }
}

static void bb_replay_counted_epochs(struct replay *replay) {
    run_epochs(replay, LEAST_COUNTED_OPERATIONS);
}

const char *bb_replay_case(const struct bb_case *item, const struct bb_barrier *barrier,
                           uint64_t seed, struct bb_replayed *replayed) {
    /* Through a volatile pointer, so that no compiler inlines or renames it. */
    void (*volatile run_counted_epochs)(struct replay *) = bb_replay_counted_epochs;
    struct bb_world_plan plan = bb_case_world_plan(item);
    plan.barrier = barrier;
    plan.seed = seed;
    /* A simulator sees virtual addresses, which the page size shapes and the node does not. */
    plan.pages.page_bytes = item->values[BB_AXIS_PAGES] == BB_PAGES_HUGE ? bb_huge_page_bytes() : 0;
    struct replay replay = {.kernel = bb_case_kernel(item, barrier),
                            .slicing = bb_case_slicing(item)};
    const char *error = bb_world_build(&replay.world, &plan);
    if (!error) {
        run_epochs(&replay, LEAST_WARMING_OPERATIONS);
        run_counted_epochs(&replay);
    }
    *replayed = replay.done;
    bb_world_destroy(&replay.world);
    return error;
}
