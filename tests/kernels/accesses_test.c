/* The general loop does what its stream says, under every barrier. */
#include "harness/plug_ins/registry.h"
#include "kernels/accesses.h"
#include "runtime/runtime.h"
#include "support/random.h"
#include "tests/support/unit.h"

#include <string.h>

enum {
    OBJECTS = 12,
    SLOTS = 9,
    OPERATIONS = 3000
};

struct script {
    const struct bb_heap *heap;
    struct bb_object *objects[OBJECTS + 2]; /* then one to allocate, and null */
    size_t expected[OBJECTS + 1][SLOTS];
    struct bb_access accesses[2 * OPERATIONS];
    size_t count;
    uintptr_t results[OPERATIONS]; /* of the loads and atomics */
    size_t result_count;
};

enum {
    FRESH = OBJECTS,
    NONE
};

static void append(struct script *script, enum bb_access_kind kind, size_t object, size_t index,
                   size_t value) {
    script->accesses[script->count++] = (struct bb_access){
        kind, bb_access_operand(script->heap, script->objects[object]), (uint32_t)index,
        bb_access_operand(script->heap, script->objects[value])};
}

static void append_any(struct script *script, struct bb_random *random) {
    size_t object = bb_random_below(random, OBJECTS);
    size_t index = bb_random_below(random, SLOTS);
    size_t value = bb_random_below(random, NONE + 1);
    size_t *slot = &script->expected[object][index];
    size_t choice = bb_random_below(random, 6);
    if (choice == 0) {
        append(script, value % 2 ? BB_ACCESS_LOAD : BB_ACCESS_WEAK_LOAD, object, index, NONE);
        script->results[script->result_count++] = (uintptr_t)script->objects[*slot];
    } else if (choice == 1) {
        size_t source = (object + value % 2) % OBJECTS;
        size_t first = bb_random_below(random, SLOTS);
        size_t count = 1 + bb_random_below(random, SLOTS - bb_max(index, first));
        append(script, BB_ACCESS_COPY, object, index, NONE);
        script->accesses[script->count - 1].value = (uint32_t)count;
        append(script, BB_ACCESS_COPY, source, first, NONE);
        memmove(slot, &script->expected[source][first], count * sizeof *slot);
    } else if (choice == 2) {
        append(script, BB_ACCESS_ELEMENT_STORE, object, index, value);
        *slot = value;
    } else {
        size_t compared = choice == 3 ? *slot : bb_random_below(random, NONE + 1);
        append(script, BB_ACCESS_ATOMIC, object, index, value);
        append(script, BB_ACCESS_ATOMIC, NONE, choice == 5, compared);
        script->results[script->result_count++] =
            choice == 5 ? (uintptr_t)script->objects[*slot] : compared == *slot;
        *slot = choice == 5 || compared == *slot ? value : *slot;
    }
}

static void check(const struct bb_barrier *barrier, struct bb_mode mode, bool by_default) {
    static struct script script;
    struct bb_settings settings = bb_default_settings;
    static uintptr_t results[OPERATIONS];
    settings.narrow = mode.narrow;
    settings.locks_atomics = settings.splits_overlaps = by_default;
    settings.epoch_operations = (size_t)OPERATIONS * SLOTS;
    struct bb_runtime *runtime =
        bb_runtime_create(barrier, settings, (struct bb_pages){0}, 1 << 20);
    script = (struct script){.heap = &runtime->heap};
    for (size_t number = 0; number <= FRESH; number++) {
        char *address =
            bb_heap_generation_base(script.heap, number % 2 ? BB_OLD : BB_YOUNG) + number * 200;
        script.objects[number] =
            bb_heap_place(&runtime->heap, address, (struct bb_shape){SLOTS, BB_OBJECT_ARRAY, 0}, 0);
        for (size_t index = 0; index < SLOTS; index++) {
            script.expected[number][index] = NONE;
        }
    }
    assert_true(bb_runtime_start(runtime));
    struct bb_random random = {1};
    append(&script, BB_ACCESS_ALLOCATE, FRESH, SLOTS / 2, NONE);
    append(&script, BB_ACCESS_INITIALISE, FRESH, 1, script.expected[FRESH][1] = 3);
    for (size_t done = 2; done < OPERATIONS; done++) {
        append_any(&script, &random);
    }
    struct bb_stream stream = bb_stream_over(script.accesses, false);
    stream.end = (char *)(script.accesses + script.count);
    runtime->threads[0]->decisions = results;
    bb_barrier_kernel(barrier, mode, BB_LOOP_ACCESSES)
        ->run(runtime->threads[0], &stream, OPERATIONS);
    assert_ptr_equal(stream.cursor, stream.begin);
    if (mode.counting) {
        assert_ptr_equal(runtime->threads[0]->decisions, results + script.result_count);
        assert_memory_equal(results, script.results, script.result_count * sizeof *results);
    }
    bb_runtime_end_epoch(runtime, true);
    uint64_t references[NONE + 1] = {0};
    for (size_t number = 0; number <= FRESH; number++) {
        for (size_t index = 0; index < SLOTS; index++) {
            struct bb_slot *slot = bb_slot_at(script.objects[number], index, mode.narrow);
            assert_ptr_equal(bb_heap_load(script.heap, slot),
                             script.objects[script.expected[number][index]]);
            references[script.expected[number][index]] +=
                1 + (barrier->high_tag_bits ? bb_unpack(bb_slot_load_bits(slot, false)).tag : 0);
        }
    }
    /* A barrier with a nursery does not count the slots of young objects. */
    bool is_exact = barrier->counting && !(barrier->traits & BB_HAS_NURSERY);
    for (size_t number = 0; is_exact && number < OBJECTS; number++) {
        assert_int_equal(barrier->counting->read(script.objects[number]), 1 + references[number]);
    }
    bb_runtime_destroy(runtime);
}

TEST(slots_and_counts_end_as_the_stream_says) {
    for (size_t index = 0; index < bb_barrier_count(); index++) {
        for (unsigned form = 0; form < 6; form++) {
            struct bb_mode mode = {
                .assembly = form / 2 == 1, .narrow = form % 2, .counting = form / 2 == 2};
            if (bb_barrier_kernel(bb_barrier_at(index), mode, BB_LOOP_ACCESSES)) {
                check(bb_barrier_at(index), mode, false);
                check(bb_barrier_at(index), mode, true);
            }
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(slots_and_counts_end_as_the_stream_says),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
