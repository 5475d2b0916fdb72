/* From one state and one seeded stream, the C, the assembly, the counting build and moved kernels
 * must leave the same bytes in all of a runtime's memory: heap, counts, cards, bitmaps and logs. */
#include "harness/measure/moved_kernel.h"
#include "harness/plug_ins/registry.h"
#include "harness/verify/model.h"
#include "support/memory.h"
#include "tests/support/unit.h"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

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

struct world {
    struct memory memory;
    struct bb_scenario_plan plan;
    struct bb_runtime *runtime;
    const struct bb_model *model;
    void *state;
    size_t code_offset_bytes;
};

/* Only for a child, which need not release them. */
static void move_kernels(struct world *world, struct bb_mode mode) {
    static struct bb_barrier barrier;
    barrier = *world->plan.barrier;
    for (enum bb_loop loop = 0; loop < BB_LOOPS; loop++) {
        struct bb_kernel *kernel = (struct bb_kernel *)bb_barrier_kernel(&barrier, mode, loop);
        struct bb_moved_kernel moved;
        const char *error =
            kernel ? bb_move_kernel(&moved, kernel, world->code_offset_bytes, 0) : NULL;
        if (error) {
            errx(1, "%s: %s", kernel->symbol, error);
        }
        if (kernel) {
            assert_int_equal((uintptr_t)moved.copies[BB_KERNEL_COPIES - 1].run % 64,
                             world->code_offset_bytes);
            *kernel = moved.copies[BB_KERNEL_COPIES - 1];
        }
    }
    world->plan.barrier = world->runtime->barrier = &barrier;
}

/* Plays in a child process, so that every build starts from the same bytes at the same addresses.
 * It ends before the last collection, so that the cards and logs are still there to compare. */
static void play(struct world *world, struct bb_mode mode, size_t actions, char *image) {
    pid_t child = fork();
    if (child == 0) {
        world->plan.mode = mode;
        if (world->code_offset_bytes > 0) {
            move_kernels(world, mode);
        }
        world->model->begin(world->state);
        for (size_t action = 1; action < actions; action++) {
            world->model->act(world->state, 0);
            bb_thread_poll(world->runtime->threads[0]);
            if (world->runtime->settings.concurrent) {
                bb_runtime_work(world->runtime);
            }
            if (action % ACTIONS_PER_EPOCH == 0) {
                bb_runtime_pause(world->runtime);
                world->model->check_and_collect(world->state, false);
                bb_runtime_resume(world->runtime);
            }
        }
        for (size_t index = 0; index < world->memory.count; index++) {
            image = mempcpy(image, world->memory.ranges[index].address,
                            world->memory.ranges[index].bytes);
        }
        _exit(0);
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static void compare_builds(const struct bb_barrier *barrier, bool narrow, uint64_t seed) {
    struct world world = {.plan.barrier = barrier, .model = bb_model_for(barrier)};
    struct bb_mode mode = {.narrow = narrow,
                           .trial =
                               barrier->counting && !barrier->counting->stuck_count && seed % 2};
    struct bb_settings settings = bb_default_settings;
    settings.narrow = narrow;
    settings.cycles = mode.trial ? BB_CYCLES_TRIAL : BB_CYCLES_NONE;
    settings.concurrent = seed == 2 && bb_barrier_can_be_concurrent(barrier);
    settings.epoch_operations = world.model->epoch_operations;
    settings.marking = seed != 3;
    settings.vector = seed % 2 && bb_has_vectors();
    settings.card_shift = 7 + seed % 4;
    settings.region_shift = 20 + seed % 3;
    settings.satb_buffer_entries = settings.log_buffer_entries = 8 << seed % 3;
    settings = bb_barrier_settings(barrier, settings);
    struct bb_pages pages = {.place = note_range, .context = &world.memory};
    struct bb_coverage coverage = {0};
    world.runtime = bb_runtime_create(barrier, settings, pages,
                                      (size_t)BB_REGIONS_PER_MUTATOR << settings.region_shift);
    world.state = world.model->open(&world.plan, world.runtime, seed, &coverage);
    assert_true(bb_runtime_start(world.runtime));

    size_t bytes = world.memory.bytes;
    char *expected =
        mmap(NULL, 2 * bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    char *found = expected + bytes;
    play(&world, mode, EPOCHS * ACTIONS_PER_EPOCH, expected);
    for (int build = 0; build < 3; build++) {
        mode.assembly = build != 1 && !(barrier->traits & BB_C_ONLY);
        mode.counting = build == 1;
        world.code_offset_bytes = build == 2 ? 16 * seed : 0;
        play(&world, mode, EPOCHS * ACTIONS_PER_EPOCH, found);
        if (memcmp(expected, found, bytes) != 0) {
            fail_msg("%s differs in build %d (narrow %d, seed %d)", barrier->name, build, narrow,
                     (int)seed);
        }
    }
    play(&world, mode, EPOCHS * ACTIONS_PER_EPOCH - 10, found);
    assert_memory_not_equal(expected, found, bytes);
    munmap(expected, 2 * bytes);
    world.model->close(world.state);
    bb_runtime_destroy(world.runtime);
}

TEST(every_build_of_every_barrier_leaves_the_same_memory) {
    for (size_t index = 0; index < bb_barrier_count(); index++) {
        const struct bb_barrier *barrier = bb_barrier_at(index);
        for (uint64_t seed = 0; seed < 4; seed++) {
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
