/* The baseline finds its nursery's roots without a barrier, however large its tables are. */
#include "harness/plug_ins/registry.h"
#include "harness/verify/audit.h"
#include "tests/support/unit.h"

enum {
    EPOCH_OPERATIONS = 300,
    EPOCHS = 25
};

static uint64_t shape_after_epochs(struct bb_world_plan plan, const struct bb_barrier *barrier) {
    struct bb_world world;
    struct bb_coverage coverage = {0};
    plan.barrier = barrier;
    assert_null(bb_world_build(&world, &plan));
    const struct bb_kernel *kernel = bb_barrier_kernel(barrier, plan.mode, plan.workload->loop);
    for (size_t epoch = 0; epoch < EPOCHS; epoch++) {
        for (unsigned turn = 0; turn < 2 * plan.settings.threads; turn++) {
            unsigned thread = turn % plan.settings.threads;
            kernel->run(world.runtime->threads[thread], &world.scripts[thread].stream,
                        EPOCH_OPERATIONS / 2 - 20);
        }
        bb_runtime_collect(world.runtime);
    }
    struct bb_audit audit = bb_audit_heap(world.runtime, false, &coverage);
    assert_string_equal(audit.complaint.chars, "");
    assert_true(audit.live > 0);
    bb_world_destroy(&world);
    return audit.shape;
}

TEST(the_baseline_keeps_the_graph_that_a_card_mark_keeps) {
    struct bb_world_plan plan = {.settings = bb_default_settings, .seed = 1};
    plan.settings.epoch_operations = EPOCH_OPERATIONS;
    plan.settings.threads = 2;
    for (size_t index = 0; index < bb_workload_count(); index++) {
        plan.workload = bb_workload_at(index);
        for (plan.working_set_bytes = 16 << 10;
             plan.workload->plan_cells && plan.working_set_bytes <= 1 << 20;
             plan.working_set_bytes *= 8) {
            assert_int_equal(shape_after_epochs(plan, &bb_barrier_none),
                             shape_after_epochs(plan, bb_barrier_named("card")));
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_baseline_keeps_the_graph_that_a_card_mark_keeps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
