/* Weak loads, atomics and overlapping copies keep a barrier's promises, by its hooks or by default.
 */
#include "harness/plug_ins/registry.h"
#include "runtime/gc/marker.h"
#include "runtime/runtime.h"
#include "support/random.h"
#include "tests/support/unit.h"

#include <barrierbench.h>
#include <string.h>

enum {
    SLOTS = 300,
    COPIES = 2000
};

/* A snapshot barrier as release 0.1.0 had them: it knows of stores, and of disjoint copies. */
BB_INLINE void old_store(struct bb_context context, struct bb_write write) {
    bb_satb_before_store(context, write.slot);
    bb_store(context, write);
}

static size_t pieces_copied;

BB_INLINE void old_copy(struct bb_context context, struct bb_copy range) {
    assert_true(range.count > 0);
    assert_false(bb_must_copy_downward(range.to, range.from, range.count, context.mode.narrow));
    assert_false(bb_must_copy_downward(range.from, range.to, range.count, context.mode.narrow));
    pieces_copied++;
    bb_satb_copy(context, range);
}

static const struct bb_fast_paths old_paths = {.store = old_store, .copy = old_copy};

/* Only this loop is needed, so the others are not compiled. */
static size_t run_old(struct bb_thread *thread, struct bb_stream *stream, size_t operations) {
    struct bb_mode mode = {.narrow = stream->narrow, .keeps_snapshot = true};
    return bb_run_shared(thread, stream, operations, &old_paths, mode, BB_LOOP_ACCESSES);
}

static struct bb_barrier old_barrier(void) {
    struct bb_barrier barrier = *bb_barrier_named("satb");
    barrier.paths = &old_paths;
    for (size_t build = 0; build < BB_BUILDS; build++) {
        barrier.kernels[build][BB_FORM_WIDE][BB_LOOP_ACCESSES].run = run_old;
        barrier.kernels[build][BB_FORM_NARROW][BB_LOOP_ACCESSES].run = run_old;
    }
    return barrier;
}

/* A pinned array with one word of data, and objects that nothing refers to. */
struct scene {
    struct bb_runtime *runtime;
    struct bb_mode mode;
    struct bb_object *array;
    struct bb_block values;
};

static struct scene open_scene(const struct bb_barrier *barrier, struct bb_mode mode, bool vector) {
    struct bb_settings settings = bb_default_settings;
    settings.narrow = mode.narrow;
    settings.marking = true;
    settings.vector = vector && bb_has_vectors();
    struct scene scene = {.runtime =
                              bb_runtime_create(barrier, settings, (struct bb_pages){0}, 64 << 20),
                          .mode = mode};
    struct bb_heap *heap = &scene.runtime->heap;
    struct bb_block arrays;
    assert_true(bb_heap_claim(
        heap, (struct bb_claim){BB_OLD, {SLOTS, BB_OBJECT_ARRAY, 1}, 1, 0, true}, &arrays));
    assert_true(
        bb_heap_claim(heap, (struct bb_claim){BB_OLD, {1, 0, 0}, SLOTS, 0, true}, &scene.values));
    scene.array = bb_block_object(&arrays, 0);
    return scene;
}

static uint32_t operand(const struct scene *scene, const struct bb_object *object) {
    return bb_access_operand(&scene->runtime->heap, object);
}

static void run(const struct scene *scene, struct bb_access first, struct bb_access second) {
    struct bb_access accesses[] = {first, second};
    struct bb_stream stream = bb_stream_over(accesses, scene->mode.narrow);
    bb_barrier_kernel(scene->runtime->barrier, scene->mode, BB_LOOP_ACCESSES)
        ->run(scene->runtime->threads[0], &stream, 1);
}

static void store(const struct scene *scene, uint32_t index, const struct bb_object *value) {
    run(scene,
        (struct bb_access){BB_ACCESS_ELEMENT_STORE, operand(scene, scene->array), index,
                           operand(scene, value)},
        (struct bb_access){0});
}

static void check_shifts(const struct bb_barrier *barrier, struct bb_mode mode, bool vector) {
    struct scene scene = open_scene(barrier, mode, vector);
    assert_true(bb_runtime_start(scene.runtime));
    struct bb_random random = {2};
    struct bb_object *expected[SLOTS];
    uint32_t array = operand(&scene, scene.array);
    for (size_t done = 0; done < COPIES; done++) {
        for (uint32_t index = 0; done % 8 == 0 && index < SLOTS; index++) {
            store(&scene, index, expected[index] = bb_block_object(&scene.values, index));
        }
        uint32_t count = 1 + (uint32_t)bb_random_below(&random, SLOTS / 2);
        uint32_t distance = (uint32_t)bb_random_below(&random, done % 2 ? 10 : count + 1);
        uint32_t low = (uint32_t)bb_random_below(&random, SLOTS - count - distance + 1);
        uint32_t to = bb_random_one_in(&random, 2) ? low : low + distance;
        uint32_t from = 2 * low + distance - to;
        run(&scene, (struct bb_access){BB_ACCESS_COPY, array, to, count},
            (struct bb_access){BB_ACCESS_COPY, array, from, 0});
        memmove(expected + to, expected + from, count * sizeof(void *));
        for (size_t index = 0; index < SLOTS; index++) {
            assert_ptr_equal(
                bb_heap_load(&scene.runtime->heap, bb_slot_at(scene.array, index, mode.narrow)),
                expected[index]);
        }
    }
    bb_runtime_destroy(scene.runtime);
}

TEST(a_shift_of_any_length_and_distance_is_a_memmove) {
    struct bb_barrier old = old_barrier();
    for (unsigned form = 0; form < 4; form++) {
        struct bb_mode mode = {.narrow = form & 1};
        check_shifts(bb_barrier_named("none"), mode, form & 2);
        check_shifts(&old, mode, form & 2);
        check_shifts(bb_barrier_named("zgc"), (struct bb_mode){.assembly = form & 1}, form & 2);
    }
    assert_true(pieces_copied > COPIES);
}

/* The value is in the array when a marking begins: in slot 0, or for a load in the word after the
 * last slot, which no marker follows. The access runs before the marker has scanned anything. */
static bool is_marked_after(const struct bb_barrier *barrier, struct bb_mode mode,
                            enum bb_access_kind kind, bool exchanges) {
    struct scene scene = open_scene(barrier, mode, false);
    struct bb_block loose;
    assert_true(bb_heap_claim(&scene.runtime->heap,
                              (struct bb_claim){BB_OLD, {1, 0, 0}, 1, 0, false}, &loose));
    struct bb_object *value = bb_block_object(&loose, 0);
    struct bb_region *region = bb_heap_region(&scene.runtime->heap, value);
    region->top = region->end;
    assert_true(bb_runtime_start(scene.runtime));
    uint32_t index = kind == BB_ACCESS_ATOMIC ? 0 : SLOTS;
    store(&scene, 0, value);
    if (index != 0) {
        bb_slot_store_bits(bb_slot_at(scene.array, index, mode.narrow),
                           bb_slot_load_bits(bb_slot_at(scene.array, 0, mode.narrow), mode.narrow),
                           mode.narrow);
        store(&scene, 0, NULL);
    }
    bb_runtime_end_epoch(scene.runtime, true);
    bb_runtime_start_epoch(scene.runtime);
    run(&scene, (struct bb_access){kind, operand(&scene, scene.array), index, 0},
        (struct bb_access){kind, 0, exchanges, operand(&scene, value)});
    bb_runtime_end_epoch(scene.runtime, true);
    bool is_marked = !bb_side_table_is(
        bb_snapshot_marks(&bb_marking_of(scene.runtime->marker)->snapshot), value, 0);
    bb_runtime_destroy(scene.runtime);
    return is_marked;
}

TEST(a_marking_keeps_what_a_weak_load_reads_and_what_an_atomic_overwrites) {
    static const char *const names[] = {"satb", "satb-hoisted", "g1", "g1-jep522", "zgc", NULL};
    struct bb_barrier old = old_barrier();
    for (size_t index = 0; index < BB_LENGTH(names); index++) {
        const struct bb_barrier *barrier = names[index] ? bb_barrier_named(names[index]) : &old;
        for (unsigned form = 0; form < (barrier->traits & BB_SUPPORTS_NARROW ? 4U : 2U); form++) {
            struct bb_mode mode = {.assembly = form & 1, .narrow = form & 2};
            assert_false(is_marked_after(barrier, mode, BB_ACCESS_LOAD, false));
            assert_true(is_marked_after(barrier, mode, BB_ACCESS_WEAK_LOAD, false));
            assert_true(is_marked_after(barrier, mode, BB_ACCESS_ATOMIC, false));
            assert_true(is_marked_after(barrier, mode, BB_ACCESS_ATOMIC, true));
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_shift_of_any_length_and_distance_is_a_memmove),
        cmocka_unit_test(a_marking_keeps_what_a_weak_load_reads_and_what_an_atomic_overwrites),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
