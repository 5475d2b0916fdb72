/* The heap's layout and side tables, against plain lists of what was put there. */
#include "harness/plug_ins/registry.h"
#include "runtime/heap/remembered_set.h"
#include "runtime/heap/side_table.h"
#include "runtime/runtime.h"
#include "support/memory.h"
#include "support/random.h"
#include "tests/support/unit.h"

enum {
    REGION_SHIFT = 16,
    GENERATION_BYTES = 4 << 20,
    MOST_OBJECTS = 1500,
    SEEDS = 6
};

struct sample {
    struct bb_runtime *runtime;
    struct bb_heap *heap;
    struct bb_random random;
    struct bb_object *objects[MOST_OBJECTS];
    size_t slot_counts[MOST_OBJECTS];
    size_t count;
};

static size_t below(struct sample *sample, size_t bound) {
    return bb_random_below(&sample->random, bound);
}

/* In each generation, one array that is longer than a region and than a header can count. */
static void place_objects(struct sample *sample, enum bb_generation generation) {
    char *address = bb_heap_generation_base(sample->heap, generation);
    for (size_t number = 0; number < MOST_OBJECTS / BB_GENERATIONS; number++) {
        size_t slots =
            number == 100 ? BB_MANY_SLOTS + below(sample, 3) : below(sample, number % 9 ? 6 : 400);
        struct bb_shape shape = {slots, slots > 5 ? BB_OBJECT_ARRAY : 0, below(sample, 4)};
        address += bb_heap_prefix_bytes(slots) + 8 * below(sample, number % 50 ? 3 : 20000);
        sample->objects[sample->count] = bb_heap_place(sample->heap, address, shape, 0);
        assert_ptr_equal(sample->objects[sample->count], address);
        sample->slot_counts[sample->count++] = slots;
        address += bb_heap_placed_bytes(sample->heap, shape);
    }
}

static struct sample *open_sample(uint64_t seed) {
    struct sample *sample = bb_allocate(1, sizeof *sample);
    struct bb_settings settings = bb_default_settings;
    settings.three_generations = true;
    settings.narrow = seed % 2;
    settings.region_shift = REGION_SHIFT;
    sample->random = bb_random_for(seed, 0);
    sample->runtime =
        bb_runtime_create(&bb_barrier_none, settings, (struct bb_pages){0}, GENERATION_BYTES);
    sample->heap = &sample->runtime->heap;
    for (enum bb_generation generation = 0; generation < BB_GENERATIONS; generation++) {
        place_objects(sample, generation);
    }
    return sample;
}

static void close_sample(struct sample *sample) {
    bb_runtime_destroy(sample->runtime);
    free(sample);
}

static struct bb_slot *slot_of(const struct sample *sample, size_t number, size_t index) {
    return bb_slot_at(sample->objects[number], index, sample->heap->format.narrow);
}

TEST(a_walk_finds_each_object_and_a_slot_leads_to_its_own) {
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct sample *sample = open_sample(seed);
        struct bb_object *object = NULL;
        for (size_t number = 0; number < sample->count; number++) {
            object = bb_heap_object_after(sample->heap, object);
            assert_ptr_equal(object, sample->objects[number]);
            assert_int_equal(bb_slot_count(object), sample->slot_counts[number]);
            assert_null(bb_heap_next_object(sample->heap, object, object));
            for (size_t index = 0; index < sample->slot_counts[number]; index++) {
                assert_ptr_equal(bb_heap_object_at(sample->heap, slot_of(sample, number, index)),
                                 object);
            }
        }
        assert_null(bb_heap_object_after(sample->heap, object));
        close_sample(sample);
    }
}

TEST(an_object_is_not_placed_over_another) {
    struct sample *sample = open_sample(0);
    assert_null(
        bb_heap_place(sample->heap, (char *)sample->objects[7], (struct bb_shape){1, 0, 0}, 0));
    assert_non_null(bb_runtime_error(sample->runtime));
    close_sample(sample);
}

TEST(a_claim_holds_objects_larger_than_a_region) {
    struct sample *sample = open_sample(0);
    struct bb_block block;
    struct bb_claim claim = {BB_MIDDLE, {70000, BB_OBJECT_ARRAY, 0}, 2, 0, true};
    assert_true(bb_heap_claim(sample->heap, claim, &block));
    struct bb_object *second = bb_block_object(&block, 1);
    assert_ptr_equal(bb_heap_object_after(sample->heap, bb_block_object(&block, 0)), second);
    assert_ptr_equal(bb_heap_object_at(sample->heap, bb_slot_at(second, 69999, false)), second);
    assert_int_equal(bb_heap_generation(sample->heap, second), BB_MIDDLE);
    close_sample(sample);
}

static void check_range(struct sample *sample, char *from, char *to, bool imprecise) {
    struct bb_heap *heap = sample->heap;
    bb_side_table_clean(sample->runtime->remembered->slots, heap);
    bool found = bb_remember_range(sample->runtime, from, to, imprecise);
    bool any = false;
    for (size_t number = 0; number < sample->count; number++) {
        struct bb_object *object = sample->objects[number];
        for (size_t index = 0; index < sample->slot_counts[number]; index++) {
            struct bb_slot *slot = slot_of(sample, number, index);
            char *place =
                imprecise && !(object->flags & BB_OBJECT_ARRAY) ? (char *)object : (char *)slot;
            bool expected = place >= from && place < to &&
                            bb_heap_generation(heap, bb_heap_load(heap, slot)) >
                                bb_heap_generation(heap, object);
            any |= expected;
            assert_true(bb_side_table_is(sample->runtime->remembered->slots, slot, expected));
        }
    }
    assert_int_equal(found, any);
}

TEST(a_range_yields_exactly_its_slots_that_point_to_a_younger_generation) {
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct sample *sample = open_sample(seed);
        assert_true(bb_remembered_set_create(sample->runtime, false));
        for (size_t number = 0; number < sample->count; number++) {
            for (size_t index = 0; index < sample->slot_counts[number]; index++) {
                bb_heap_store(sample->heap, slot_of(sample, number, index),
                              sample->objects[below(sample, sample->count)]);
            }
        }
        for (size_t round = 0; round < 12; round++) {
            size_t number = round < 2 ? 100 : below(sample, sample->count);
            char *from = (char *)sample->objects[number] +
                         8 * below(sample, 2 + sample->slot_counts[number] / 2);
            check_range(sample, from, from + 8 * below(sample, 300), round % 2);
        }
        close_sample(sample);
    }
}

struct visits {
    char *addresses[MOST_OBJECTS];
    size_t count;
};

static void note(void *state, char *address) {
    struct visits *visits = state;
    visits->addresses[visits->count++] = address;
}

static void check_sweep(struct sample *sample, struct bb_table_shape shape) {
    struct bb_side_table table;
    struct visits expected = {.count = 0};
    struct visits seen = {.count = 0};
    assert_true(bb_side_table_create(&table, sample->heap, shape));
    uint8_t dirty = (uint8_t)(shape.clean ^ (1 + below(sample, (1U << shape.bits) - 1)));
    for (size_t number = 0; number < sample->count; number += 1 + below(sample, 9)) {
        struct bb_object *object = sample->objects[number];
        if (bb_side_table_is(table, object, shape.clean)) {
            note(&expected,
                 (char *)((uintptr_t)object >> shape.granule_shift << shape.granule_shift));
        }
        bb_side_table_set(table, object, dirty);
        assert_true(bb_side_table_is(table, object, dirty));
    }
    for (size_t pass = 0; pass < 2; pass++) {
        struct bb_sweep sweep = {sample->heap->base, bb_heap_end(sample->heap), note, &seen};
        while (!bb_side_table_sweep(table, sample->heap, &sweep, 1 + below(sample, 5))) {
        }
    }
    assert_int_equal(seen.count, expected.count);
    assert_memory_equal(seen.addresses, expected.addresses, seen.count * sizeof(char *));
    const struct bb_region *region = bb_heap_region(sample->heap, sample->objects[0]);
    bb_side_table_fill(table, region, dirty);
    for (const char *address = region->bottom; address < region->end; address += 4) {
        assert_true(bb_side_table_is(table, address, dirty));
    }
    assert_true(bb_side_table_is(table, sample->objects[sample->count - 1], shape.clean));
}

TEST(a_sweep_visits_each_changed_entry_once_whatever_the_shape) {
    struct sample *sample = open_sample(0);
    for (uint8_t granule_shift = 2; granule_shift <= 20; granule_shift += 3) {
        for (uint8_t bits = 1; bits <= 8; bits *= 2) {
            check_sweep(sample, (struct bb_table_shape){granule_shift, bits,
                                                        (uint8_t)below(sample, 1U << bits)});
        }
    }
    close_sample(sample);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_walk_finds_each_object_and_a_slot_leads_to_its_own),
        cmocka_unit_test(an_object_is_not_placed_over_another),
        cmocka_unit_test(a_claim_holds_objects_larger_than_a_region),
        cmocka_unit_test(a_range_yields_exactly_its_slots_that_point_to_a_younger_generation),
        cmocka_unit_test(a_sweep_visits_each_changed_entry_once_whatever_the_shape),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
