/* From one state and one seeded stream, the C, the assembly and the counting build must leave the
 * same bytes in all of a runtime's memory: heap, counts, cards, bitmaps and logs. */
#include "barriers/registry.h"
#include "harness/support/memory.h"
#include "harness/verify/mutator.h"
#include "tests/unit/unit.h"

enum {
    RANGE_LIMIT = 256,
    ACTIONS_PER_EPOCH = 60,
    EPOCHS = 4
};

struct memory {
    struct {
        char *address;
        size_t bytes;
    } ranges[RANGE_LIMIT];
    size_t count;
    size_t bytes;
};

static const char *note_range(void *context, void *address, size_t bytes, unsigned thread_index) {
    (void)thread_index;
    struct memory *memory = context;
    assert_true(memory->count < RANGE_LIMIT);
    memory->ranges[memory->count].address = address;
    memory->ranges[memory->count++].bytes = bytes;
    memory->bytes += bytes;
    bb_pages_touch(address, bytes);
    return NULL;
}

static void transfer(const struct memory *memory, char *image, bool restore) {
    for (size_t index = 0; index < memory->count; image += memory->ranges[index++].bytes) {
        char *live = memory->ranges[index].address;
        memcpy(restore ? live : image, restore ? image : live, memory->ranges[index].bytes);
    }
}

struct world {
    struct memory memory;
    struct bb_runtime *runtime;
    struct bb_runtime first_runtime;
    struct bb_mutator first_mutator;
    char *first_image;
};

static void open_world(struct world *world, const struct bb_barrier *barrier,
                       struct bb_settings settings) {
    *world = (struct world){.runtime = NULL};
    struct bb_pages pages = {.place = note_range, .context = &world->memory};
    world->runtime = bb_runtime_create(barrier, settings, pages,
                                       (size_t)BB_REGIONS_PER_MUTATOR << settings.region_shift);
    assert_true(bb_mutator_claim(&world->first_mutator, &world->runtime->heap, 0));
    assert_true(bb_runtime_start(world->runtime));
    world->first_runtime = *world->runtime;
    world->first_image = bb_allocate(1, world->memory.bytes);
    transfer(&world->memory, world->first_image, false);
}

/* Ends before the last collection, so that the cards and logs are still there to compare. */
static char *image_after(struct world *world, struct bb_mode mode, uint64_t seed) {
    transfer(&world->memory, world->first_image, true);
    *world->runtime = world->first_runtime;
    struct bb_trial_plan plan = {.barrier = world->runtime->barrier, .mode = mode};
    struct bb_journal journal = {0};
    struct bb_mutator mutator = world->first_mutator;
    mutator.plan = &plan;
    mutator.thread = world->runtime->threads[0];
    mutator.journal = &journal;
    mutator.random.state = seed;
    for (size_t action = 1; action < EPOCHS * ACTIONS_PER_EPOCH; action++) {
        bb_mutator_act(&mutator);
        if (action % ACTIONS_PER_EPOCH == 0) {
            bb_runtime_collect(world->runtime);
        }
    }
    free(journal.stores);
    char *image = bb_allocate(1, world->memory.bytes);
    transfer(&world->memory, image, false);
    return image;
}

static bool leaves(struct world *world, struct bb_mode mode, uint64_t seed, const char *expected) {
    char *image = image_after(world, mode, seed);
    bool same = memcmp(image, expected, world->memory.bytes) == 0;
    free(image);
    return same;
}

static void compare_builds(const struct bb_barrier *barrier, bool narrow, uint64_t seed) {
    struct bb_settings settings = bb_default_settings;
    settings.narrow = narrow;
    settings.epoch_operations = ACTIONS_PER_EPOCH * BB_MOST_STORES_PER_ACTION;
    settings.marking = seed % 4 != 3;
    settings.card_shift = 7 + seed % 4;
    settings.region_shift = 20 + seed % 3;
    settings.satb_buffer_entries = settings.log_buffer_entries = 8 << seed % 3;
    struct world world;
    open_world(&world, barrier, settings);
    char *expected = image_after(&world, (struct bb_mode){.narrow = narrow}, seed);
    if (!leaves(&world, (struct bb_mode){.assembly = true, .narrow = narrow}, seed, expected) ||
        !leaves(&world, (struct bb_mode){.counting = true, .narrow = narrow}, seed, expected)) {
        fail_msg("%s differs between its builds (narrow %d, seed %d)", barrier->name, narrow,
                 (int)seed);
    }
    assert_false(leaves(&world, (struct bb_mode){.narrow = narrow}, seed + 1, expected));
    free(expected);
    free(world.first_image);
    bb_runtime_destroy(world.runtime);
}

TEST(every_build_of_every_barrier_leaves_the_same_memory) {
    for (size_t index = 0; index < bb_barrier_count(); index++) {
        const struct bb_barrier *barrier = bb_barrier_at(index);
        for (uint64_t seed = 0; seed < 8; seed++) {
            compare_builds(barrier, false, seed);
            if (barrier->traits & BB_SUPPORTS_NARROW) {
                compare_builds(barrier, true, seed);
            }
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_build_of_every_barrier_leaves_the_same_memory)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
