/* Concurrent cycle collection, with the collector's steps placed by the test and not by a clock. */
#include "harness/plug_ins/registry.h"
#include "harness/workloads/workload.h"
#include "kernels/commands.h"
#include "runtime/gc/reclaimer.h"
#include "tests/support/unit.h"

#include <string.h>

/* As in a run with the default options. */
enum {
    SLICE_OPERATIONS = 8192,
    WORKING_SET_BYTES = 16 << 10,
    EPOCHS = 12
};

static struct bb_world build_world(enum bb_cycle_collection cycles) {
    struct bb_world_plan plan = {.barrier = bb_barrier_named("rc-coalescing"),
                                 .settings = bb_default_settings,
                                 .working_set_bytes = WORKING_SET_BYTES};
    for (size_t index = 0; index < bb_workload_count(); index++) {
        if (strcmp(bb_workload_at(index)->name, "cycles") == 0) {
            plan.workload = bb_workload_at(index);
        }
    }
    plan.settings.cycles = cycles;
    plan.settings.concurrent = cycles == BB_CYCLES_CONCURRENT;
    struct bb_world world;
    assert_null(bb_world_build(&world, &plan));
    return world;
}

static uint64_t (*real_view)(void *state, struct bb_object *, size_t index);
static uint64_t slots_read;

static uint64_t counted_view(void *state, struct bb_object *object, size_t index) {
    slots_read++;
    return real_view(state, object, index);
}

/* One for each object that a pass visits, slot that it reads, count updated and cell freed. */
static uint64_t work_done(const struct bb_runtime *runtime) {
    return runtime->reclaimer->objects_visited + slots_read +
           runtime->collector_tally.events[BB_COUNT_UPDATES] + runtime->cells->freed;
}

/* Beside each slice of `cycles`, the collector may do `pace` units of work for each operation. */
static uint64_t most_work_in_a_pause(enum bb_cycle_collection cycles, uint64_t pace) {
    struct bb_world world = build_world(cycles);
    struct bb_runtime *runtime = world.runtime;
    const struct bb_kernel *kernel =
        bb_barrier_kernel(runtime->barrier, (struct bb_mode){0}, BB_LOOP_CYCLES);
    real_view = runtime->reclaimer->view;
    runtime->reclaimer->view = counted_view;
    runtime->collector_tally.enabled = true;
    uint64_t most = 0;
    for (size_t epoch = 0; epoch < EPOCHS; epoch++) {
        for (size_t done = 0; done < runtime->settings.epoch_operations; done += SLICE_OPERATIONS) {
            bb_thread_poll(runtime->threads[0]);
            kernel->run(runtime->threads[0], &world.scripts[0].stream, SLICE_OPERATIONS);
            uint64_t limit = work_done(runtime) + pace * SLICE_OPERATIONS;
            while (work_done(runtime) < limit && bb_runtime_work(runtime)) {
            }
        }
        uint64_t before = work_done(runtime);
        bb_runtime_collect(runtime);
        most = bb_max(most, work_done(runtime) - before);
        /* A short pause must not come from leaving the garbage. */
        assert_false(bb_cells_are_short(runtime));
    }
    bb_world_destroy(&world);
    return most;
}

TEST(a_collector_no_faster_than_the_mutator_leaves_under_a_quarter_to_the_pause) {
    uint64_t stopped = most_work_in_a_pause(BB_CYCLES_TRIAL, 0);
    uint64_t concurrent = most_work_in_a_pause(BB_CYCLES_CONCURRENT, 1);
    print_message("work in a pause: %llu, against %llu\n", (unsigned long long)concurrent,
                  (unsigned long long)stopped);
    assert_true(4 * concurrent < stopped);
}

TEST(a_collector_that_keeps_up_leaves_nothing_to_the_pause) {
    assert_int_equal(most_work_in_a_pause(BB_CYCLES_CONCURRENT, 100), 0);
}

static void run(struct bb_world *world, struct bb_local_command command) {
    bb_run_command(world->runtime->threads[0], (struct bb_mode){0}, command);
}

/* Makes global `index` refer to what global `from` does. */
static void copy_global(struct bb_world *world, size_t index, size_t from) {
    const struct bb_structure *program = &world->scripts[0].structure;
    run(world, (struct bb_local_command){BB_DO_ACQUIRE, 0, bb_table_entry(program, from), 0});
    run(world,
        (struct bb_local_command){BB_DO_STORE_AND_RELEASE, 0, bb_table_entry(program, index), 0});
}

enum {
    NULL_GLOBAL = 9
};

/* A mature object that refers to itself, held by globals 0 and 1. */
static struct bb_object *make_mature_ring(struct bb_world *world) {
    run(world, (struct bb_local_command){.kind = BB_DO_ALLOCATE});
    struct bb_object *ring = world->runtime->threads[0]->locals[0].object;
    run(world, (struct bb_local_command){BB_DO_STORE, 0, ring, 0});
    run(world, (struct bb_local_command){BB_DO_STORE_AND_RELEASE, 0,
                                         bb_table_entry(&world->scripts[0].structure, 0), 0});
    copy_global(world, 1, 0);
    for (size_t epoch = 0; epoch < EPOCHS; epoch++) {
        bb_runtime_collect(world->runtime);
    }
    assert_int_equal(ring->count, 3);
    return ring;
}

TEST(a_candidate_waits_for_one_collection_and_no_longer) {
    struct bb_world world = build_world(BB_CYCLES_CONCURRENT);
    struct bb_object *ring = make_mature_ring(&world);
    copy_global(&world, 0, NULL_GLOBAL);
    copy_global(&world, 1, NULL_GLOBAL);
    /* One pause takes the logs, and the next finishes their collection. */
    bb_runtime_collect(world.runtime);
    bb_runtime_collect(world.runtime);
    assert_int_equal(ring->count, 1);
    assert_int_equal(bb_cells_freed(world.runtime), 0);
    bb_runtime_collect(world.runtime);
    assert_int_equal(bb_cells_freed(world.runtime), 1);
    bb_world_destroy(&world);
}

/* The ring's own slot is read only by trial deletion. */
static uint64_t slots_read_after_a_decrement(bool is_incremented_next) {
    struct bb_world world = build_world(BB_CYCLES_CONCURRENT);
    struct bb_reclaimer *reclaimer = world.runtime->reclaimer;
    struct bb_object *ring = make_mature_ring(&world);
    real_view = reclaimer->view;
    reclaimer->view = counted_view;
    slots_read = 0;
    bb_reclaimer_decrement(reclaimer, ring);
    bb_runtime_collect(world.runtime);
    if (is_incremented_next) {
        bb_reclaimer_increment(reclaimer, ring);
    }
    bb_runtime_collect(world.runtime);
    bb_runtime_collect(world.runtime);
    assert_int_equal(bb_cells_freed(world.runtime), 0);
    bb_world_destroy(&world);
    return slots_read;
}

TEST(an_increment_withdraws_a_candidate) {
    assert_true(slots_read_after_a_decrement(false) > 0);
    assert_int_equal(slots_read_after_a_decrement(true), 0);
}

/* The holder is logged when the logs are taken, so the view has what is stored in it afterwards. */
TEST(an_object_allocated_during_a_collection_outlives_a_holder_that_it_frees) {
    struct bb_world world = build_world(BB_CYCLES_CONCURRENT);
    const struct bb_local *locals = world.runtime->threads[0]->locals;
    struct bb_object *holder = make_mature_ring(&world);
    copy_global(&world, 0, NULL_GLOBAL);
    run(&world, (struct bb_local_command){BB_DO_ACQUIRE, 1, holder, 0});
    copy_global(&world, 1, NULL_GLOBAL);
    run(&world, (struct bb_local_command){BB_DO_STORE, 0, holder, 0});
    bb_runtime_collect(world.runtime);

    run(&world, (struct bb_local_command){.kind = BB_DO_ALLOCATE});
    run(&world, (struct bb_local_command){BB_DO_STORE, 0, holder, 0});
    run(&world, (struct bb_local_command){.kind = BB_DO_RELEASE, .local = 1});
    bb_runtime_collect(world.runtime);
    assert_true(holder->flags & BB_OBJECT_FREE);
    assert_false(locals[0].object->flags & BB_OBJECT_FREE);
    bb_world_destroy(&world);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(
            a_collector_no_faster_than_the_mutator_leaves_under_a_quarter_to_the_pause),
        cmocka_unit_test(a_collector_that_keeps_up_leaves_nothing_to_the_pause),
        cmocka_unit_test(a_candidate_waits_for_one_collection_and_no_longer),
        cmocka_unit_test(an_increment_withdraws_a_candidate),
        cmocka_unit_test(an_object_allocated_during_a_collection_outlives_a_holder_that_it_frees),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
