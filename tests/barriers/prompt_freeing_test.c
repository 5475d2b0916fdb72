/* Which counting barriers free an object in the very step that drops its last reference, whichever
 * threads made and dropped the others. */
#include "harness/plug_ins/registry.h"
#include "harness/verify/scheduler.h"
#include "harness/verify/script.h"
#include "harness/workloads/workload.h"
#include "kernels/commands.h"
#include "runtime/heap/cells.h"
#include "runtime/runtime.h"
#include "tests/support/unit.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    THREADS = 3,
    SLOTS = 4,
    HISTORIES = 500,
    FAMILY = 2 /* an object, and a child that another thread made */
};

struct world {
    struct bb_runtime *runtime;
    struct bb_object *table;
    struct bb_mode mode;
};

static struct world create_world(const char *barrier, bool assembly) {
    struct bb_settings settings = bb_default_settings;
    settings.threads = THREADS;
    struct bb_runtime *runtime =
        bb_runtime_create(bb_barrier_named(barrier), settings, (struct bb_pages){0}, 8 << 20);
    struct bb_block table;
    assert_true(bb_heap_claim(&runtime->heap,
                              (struct bb_claim){BB_OLD, {SLOTS, BB_OBJECT_ARRAY, 0}, 1, 0, true},
                              &table));
    for (unsigned thread = 0; thread < THREADS; thread++) {
        struct bb_cell_plan cells = {{1, 0, 1}, HISTORIES, HISTORIES, 1, false};
        assert_true(bb_cells_claim(runtime, cells, thread));
    }
    assert_true(bb_runtime_start(runtime));
    return (struct world){runtime, bb_block_object(&table, 0), {.assembly = assembly}};
}

/* Each uses the thread's local 0, and slot `index` of the table. */
static void step(const struct world *world, unsigned thread, enum bb_command_kind kind,
                 size_t index) {
    bb_run_command(world->runtime->threads[thread], world->mode,
                   (struct bb_local_command){kind, 0, world->table, index});
}

static struct bb_object *in_slot(const struct world *world, size_t index) {
    return bb_heap_load(&world->runtime->heap, bb_slot_at(world->table, index, false));
}

static void put_family_in_slot_0(const struct world *world, unsigned maker) {
    unsigned other = (maker + 1) % THREADS;
    step(world, maker, BB_DO_ALLOCATE, 0);
    step(world, maker, BB_DO_STORE_AND_RELEASE, 0);
    step(world, other, BB_DO_ALLOCATE, 0);
    bb_run_command(world->runtime->threads[other], world->mode,
                   (struct bb_local_command){BB_DO_STORE_AND_RELEASE, 0, in_slot(world, 0), 0});
}

/* Random threads copy and clear the slots until none is left. False if the family outlives that. */
static bool play_history(const struct world *world, struct bb_random *random) {
    uint64_t freed_before = bb_cells_freed(world->runtime);
    put_family_in_slot_0(world, (unsigned)bb_random_below(random, THREADS));
    for (bool is_held = true; is_held;) {
        assert_int_equal(bb_cells_freed(world->runtime), freed_before);
        unsigned thread = (unsigned)bb_random_below(random, THREADS);
        if (!bb_random_one_in(random, 4)) {
            step(world, thread, BB_DO_ACQUIRE, bb_random_below(random, SLOTS));
        }
        step(world, thread, BB_DO_STORE, bb_random_below(random, SLOTS));
        step(world, thread, BB_DO_RELEASE, 0);
        is_held = false;
        for (size_t index = 0; index < SLOTS; index++) {
            is_held |= in_slot(world, index) != NULL;
        }
    }
    bool was_prompt = bb_cells_freed(world->runtime) == freed_before + FAMILY;
    bb_runtime_collect(world->runtime);
    assert_int_equal(bb_cells_freed(world->runtime), freed_before + FAMILY);
    return was_prompt;
}

static size_t late_histories(const char *barrier, bool assembly) {
    struct world world = create_world(barrier, assembly);
    struct bb_random random = bb_random_for(1, 0);
    size_t late = 0;
    for (size_t left = HISTORIES; left > 0; left--) {
        late += !play_history(&world, &random);
    }
    bb_runtime_destroy(world.runtime);
    return late;
}

TEST(the_last_drop_frees_on_any_thread) {
    for (int assembly = 0; assembly < 2; assembly++) {
        assert_int_equal(late_histories("rc-owned", assembly), 0);
        assert_int_equal(late_histories("rc-rust", assembly), 0);
        assert_int_equal(late_histories("rc-swift", assembly), 0);
    }
}

TEST(merge_queues_and_spares_wait_for_a_pause) {
    assert_in_range(late_histories("rc-biased", false), HISTORIES / 2, HISTORIES);
    assert_int_equal(late_histories("rc-buffered", false), HISTORIES);
}

struct job {
    struct bb_thread *thread;
    struct bb_local_command command;
};

static void run_job(void *state) {
    struct job *job = state;
    struct bb_stream stream = bb_stream_over(&job->command, false);
    bb_run_kernel(job->thread, (struct bb_mode){.assembly = true}, BB_LOOP_COMMANDS, &stream, 1);
}

/* The owner's decrement is still in its store buffer when another thread drops its reference. */
TEST(an_owned_object_whose_last_drops_race_is_freed_at_the_next_pause) {
    struct world world = create_world("rc-owned", true);
    step(&world, 0, BB_DO_ALLOCATE, 0);
    step(&world, 0, BB_DO_STORE, 0);
    step(&world, 0, BB_DO_STORE_AND_RELEASE, 1);
    struct job clearings[] = {{world.runtime->threads[0], {BB_DO_STORE, 0, world.table, 0}},
                              {world.runtime->threads[1], {BB_DO_STORE, 0, world.table, 1}}};
    bb_scheduler_observe(NULL);
    bb_scheduler_start((struct bb_turn){0, 0, BB_STORE_BUFFER_ENTRIES}, run_job, &clearings[0]);
    bb_scheduler_start((struct bb_turn){1, 0, 0}, run_job, &clearings[1]);
    bb_scheduler_settle();
    /* With no scheduler the two run one after the other, and the second frees the object. */
    assert_int_equal(bb_cells_freed(world.runtime), bb_scheduler_limitation() ? 1 : 0);
    bb_runtime_collect(world.runtime);
    assert_int_equal(bb_cells_freed(world.runtime), 1);
    bb_runtime_destroy(world.runtime);
}

/* Whether a thread's increment of thread 0's object traps, once that has this count word. */
static bool increment_traps(bool assembly, unsigned thread, uint64_t word) {
    pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        signal(SIGILL, SIG_DFL);
        struct world world = create_world("rc-owned", assembly);
        put_family_in_slot_0(&world, 0);
        in_slot(&world, 0)->count = word;
        step(&world, thread, BB_DO_ACQUIRE, 0);
        _exit(0);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    return WIFSIGNALED(status) && (WTERMSIG(status) == SIGILL || WTERMSIG(status) == SIGTRAP);
}

TEST(a_full_half_of_an_owned_count_traps) {
    for (int assembly = 0; assembly < 2; assembly++) {
        assert_false(increment_traps(assembly, 0, 0x7ffffffe80000000));
        assert_true(increment_traps(assembly, 0, 0x7fffffff80000000));
        assert_false(increment_traps(assembly, 1, 0x00000001fffffffe));
        assert_true(increment_traps(assembly, 1, 0x00000001ffffffff));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_last_drop_frees_on_any_thread),
        cmocka_unit_test(merge_queues_and_spares_wait_for_a_pause),
        cmocka_unit_test(an_owned_object_whose_last_drops_race_is_freed_at_the_next_pause),
        cmocka_unit_test(a_full_half_of_an_owned_count_traps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
