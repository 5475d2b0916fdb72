/* The mirror's objects lie where the barrier's do, and point where they do. */
#include "harness/measure/layout_mirror.h"
#include "harness/plug_ins/registry.h"
#include "runtime/gc/tracer.h"
#include "tests/support/unit.h"

#include <string.h>

enum {
    EPOCHS = 12,
    THREADS = 2
};

static struct bb_case case_of(const struct bb_barrier *barrier,
                              const struct bb_workload *workload) {
    struct bb_case item = {.barrier = barrier, .workload = workload};
    for (enum bb_axis axis = 0; axis < BB_AXES; axis++) {
        item.values[axis] = bb_axes[axis].usual;
    }
    item.values[BB_AXIS_IMPL] = barrier->traits & BB_C_ONLY ? BB_IMPL_C : BB_IMPL_ASM;
    item.values[BB_AXIS_THREADS] = THREADS;
    item.values[BB_AXIS_WORKING_SET] = 16 << 10;
    item.values[BB_AXIS_EPOCH] = 1024;
    item.values[BB_AXIS_CYCLE_COLLECTOR] = BB_CYCLES_TRACE;
    return item;
}

static void run_epoch(struct bb_world *world, const struct bb_kernel *kernel,
                      struct bb_slicing slicing) {
    for (size_t slice = 0; slice < slicing.slices_per_epoch * THREADS; slice++) {
        kernel->run(world->runtime->threads[slice % THREADS],
                    &world->scripts[slice % THREADS].stream, slicing.slice_operations);
    }
}

/* A trace goes by slots, so equal lists mean equal graphs at equal offsets. */
static void assert_same_layout(struct bb_runtime *first, struct bb_runtime *second) {
    size_t count = bb_trace(first);
    assert_true(count > 0);
    assert_int_equal(bb_trace(second), count);
    for (size_t index = 0; index < first->cells->traced.count; index++) {
        assert_int_equal((char *)first->cells->traced.objects[index] - first->heap.base,
                         (char *)second->cells->traced.objects[index] - second->heap.base);
    }
    bb_forget_trace(first);
    bb_forget_trace(second);
}

static void check_mirror(struct bb_case item) {
    struct bb_world_plan plan = bb_case_world_plan(&item);
    struct bb_world real;
    struct bb_world baseline;
    struct bb_layout_mirror mirror;
    assert_null(bb_world_build(&real, &plan));
    plan.barrier = &bb_barrier_none;
    assert_null(bb_world_build(&baseline, &plan));
    assert_null(bb_layout_mirror_build(&mirror, &item, plan, &baseline));
    for (size_t epoch = 0; epoch < EPOCHS; epoch++) {
        run_epoch(&real, bb_case_kernel(&item, item.barrier), mirror.slicing);
        run_epoch(&baseline, mirror.kernel, mirror.slicing);
        assert_same_layout(real.runtime, baseline.runtime);
        bb_runtime_collect(real.runtime);
        bb_runtime_sweep_leaks(real.runtime);
        bb_layout_mirror_advance(&mirror);
    }
    bb_world_destroy(&mirror.scout);
    bb_world_destroy(&baseline);
    bb_world_destroy(&real);
}

TEST(counting_barriers_are_mirrored_on_every_program) {
    for (size_t barrier = 0; barrier < bb_barrier_count(); barrier++) {
        for (size_t workload = 0; workload < bb_workload_count(); workload++) {
            struct bb_case item = case_of(bb_barrier_at(barrier), bb_workload_at(workload));
            /* rc-buffered hashes addresses, so no two of its heaps free in the same order. */
            if (bb_case_has_own_layout(&item) && !bb_case_conflict(&item).chars[0] &&
                strcmp(item.barrier->name, "rc-buffered") != 0) {
                check_mirror(item);
            }
        }
    }
}

/* A walk's time hangs on the order of the nodes, which must not hang on who promoted them. */
TEST(every_barrier_leaves_the_list_in_order_of_address) {
    const struct bb_workload *list = bb_workload_at(0);
    while (strcmp(list->name, "list-walk") != 0) {
        list++;
    }
    for (size_t index = 0; index < bb_barrier_count(); index++) {
        struct bb_case item = case_of(bb_barrier_at(index), list);
        struct bb_world_plan plan = bb_case_world_plan(&item);
        struct bb_world world;
        assert_null(bb_world_build(&world, &plan));
        /* Ends in the middle of the list, so that a local holds a node there. */
        run_epoch(&world, bb_case_kernel(&item, item.barrier),
                  (struct bb_slicing){.slice_operations = 1000, .slices_per_epoch = 1});
        bb_runtime_collect(world.runtime);
        const struct bb_heap *heap = &world.runtime->heap;
        const struct bb_structure *program = &world.scripts[0].structure;
        struct bb_object *node =
            bb_heap_load(heap, bb_slot_at(bb_table_entry(program, 0), 0, false));
        for (size_t left = program->size - 1; left > 0; left--) {
            struct bb_object *next = bb_heap_load(heap, bb_slot_at(node, 0, false));
            assert_int_equal((char *)next - (char *)node, world.runtime->cells->cell_bytes);
            node = next;
        }
        bb_world_destroy(&world);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counting_barriers_are_mirrored_on_every_program),
        cmocka_unit_test(every_barrier_leaves_the_list_in_order_of_address),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
