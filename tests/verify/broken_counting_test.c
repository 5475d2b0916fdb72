/* The verifier must be able to fail. Each counting barrier here has one fault. */
#include "barriers/rc/coalescing.h"
#include "barriers/rc/count_steps.h"
#include "harness/plug_ins/registry.h"
#include "tests/verify/broken.h"

BB_DEFINE_COUNTED_HOOKS(counted, bb_plain_count_steps)

#define DEFINE_BROKEN_COUNTS(id, traits, counts, collector, ...)                                \
    static const struct bb_fast_paths id##_paths = {__VA_ARGS__};                               \
    BB_DEFINE_BARRIER(id, id##_paths, (traits) | BB_C_ONLY, .name = #id, .counting = &(counts), \
                      .collectors = {&(collector)})

/* Naive counting, with this store and this release. */
#define DEFINE_BROKEN_NAIVE(id, store_path, release_path)                                  \
    DEFINE_BROKEN_COUNTS(                                                                  \
        id, 0, bb_immediate_counting, bb_immediate_collector, .store = (store_path),       \
        .copy = counted_copy, .allocate = bb_counted_allocate, .acquire = counted_acquire, \
        .duplicate = counted_duplicate, .revive = counted_revive, .release = (release_path))

BB_INLINE void store_without_decrement(struct bb_context context, struct bb_write write) {
    if (write.value) {
        bb_increment(context, write.value);
    }
    bb_store(context, write);
}

/* Frees as soon as the count is one. */
BB_INLINE void release_early(struct bb_context context, struct bb_local dropped) {
    counted_release(context, dropped);
    if (!(dropped.object->flags & BB_OBJECT_FREE) && dropped.object->count == 1) {
        bb_cell_data(dropped.object)->serial = 0;
    }
}

BB_INLINE void release_without_freeing(struct bb_context context, struct bb_local dropped) {
    bb_decrement(context, dropped.object);
}

BB_INLINE void store_without_freeing(struct bb_context context, struct bb_write write) {
    struct bb_object *old = bb_load(context, write.slot);
    store_without_decrement(context, write);
    if (old) {
        bb_decrement(context, old);
    }
}

BB_INLINE void count_unless_literal_null(struct bb_context context, struct bb_write write) {
    (write.is_literal_null ? bb_store : counted_store)(context, write);
}

BB_INLINE void count_unless_initialising(struct bb_context context, struct bb_write write) {
    (write.initialising ? bb_store : counted_store)(context, write);
}

DEFINE_BROKEN_NAIVE(skips_literal_null, count_unless_literal_null, counted_release);
DEFINE_BROKEN_NAIVE(skips_initialising, count_unless_initialising, counted_release);
DEFINE_BROKEN_NAIVE(skips_decrement, store_without_decrement, counted_release);
DEFINE_BROKEN_NAIVE(frees_early, counted_store, release_early);
DEFINE_BROKEN_NAIVE(never_frees, store_without_freeing, release_without_freeing);
/* Sound, but for its traits: it has no kernels that buffer candidates. */
DEFINE_BROKEN_NAIVE(buffers_no_candidates, counted_store, counted_release);

/* Naive counting with borrows, and with these further paths. */
#define DEFINE_BROKEN_ELIDED(id, ...)                                                \
    DEFINE_BROKEN_COUNTS(id, 0, bb_immediate_counting, bb_immediate_collector,       \
                         .copy = counted_copy, .allocate = bb_counted_allocate,      \
                         .acquire = counted_acquire, .duplicate = counted_duplicate, \
                         .revive = counted_revive, __VA_ARGS__)

/* Harmless unless the value is borrowed from the very slot that it goes to. */
BB_INLINE void store_with_late_increment(struct bb_context context, struct bb_write write) {
    counted_move(context, write);
    if (write.value) {
        bb_increment(context, write.value);
    }
}

BB_INLINE void anchor(struct bb_context context, struct bb_local *local, struct bb_object *object) {
    (void)context;
    *local = (struct bb_local){object, object != NULL};
}

BB_INLINE void release_unless_anchored(struct bb_context context, struct bb_local dropped) {
    if (!dropped.tag) {
        counted_release(context, dropped);
    }
}

DEFINE_BROKEN_ELIDED(increments_late, .store = store_with_late_increment,
                     .release = counted_release, .move = counted_move);
DEFINE_BROKEN_ELIDED(counts_a_move, .store = counted_store, .release = counted_release,
                     .move = counted_store);
/* An anchored local has no count to hand over, and its count says nothing of it. */
DEFINE_BROKEN_ELIDED(moves_anchored, .store = counted_store, .release = release_unless_anchored,
                     .anchor = anchor, .move = counted_move);
DEFINE_BROKEN_ELIDED(anchored_is_unique, .store = counted_store, .release = release_unless_anchored,
                     .anchor = anchor, .is_unique = counted_is_unique);

BB_INLINE void allocate(struct bb_context context, struct bb_local *local) {
    local->object = bb_take_free_cell(context.thread);
    local->object->log_index = BB_LOGGED_AS_NEW;
    bb_queue_push(&context.thread->log_queue, local->object);
}

BB_INLINE void log_after_store(struct bb_context context, struct bb_write write) {
    /* Only into an empty slot, so that the count is too low and nothing else goes wrong first. */
    if (bb_load(context, write.slot)) {
        bb_log_before_first_change(context, write.object);
    }
    bb_store(context, write);
    bb_log_before_first_change(context, write.object);
}

BB_INLINE void store_without_snooping(struct bb_context context, struct bb_write write) {
    bb_log_before_first_change(context, write.object);
    bb_store(context, write);
}

BB_INLINE void copy(struct bb_context context, struct bb_copy range) {
    bb_copy_by_stores(context, range, store_without_snooping);
}

DEFINE_BROKEN_COUNTS(logs_late, 0, bb_coalesced_counting, bb_coalescing_collector,
                     .store = log_after_store, .copy = copy, .allocate = allocate);
DEFINE_BROKEN_COUNTS(does_not_snoop, 0, bb_coalesced_counting, bb_coalescing_collector,
                     .store = store_without_snooping, .copy = copy, .allocate = allocate);

TEST(it_catches_wrong_counts_and_wrong_frees) {
    struct bb_settings alone = bb_settings_for(1, false);
    bb_assert_caught(&bb_barrier_skips_decrement, alone, "but its references add up to");
    bb_assert_caught(&bb_barrier_frees_early, alone, "was freed");
    bb_assert_caught(&bb_barrier_never_frees, alone, "no references, but was not freed");
    bb_assert_caught(&bb_barrier_logs_late, alone, " at heap offset");
}

TEST(it_catches_a_count_that_is_left_out_where_a_card_mark_may_be) {
    struct bb_settings alone = bb_settings_for(1, false);
    bb_assert_caught(&bb_barrier_skips_literal_null, alone, "but its references add up to");
    bb_assert_caught(&bb_barrier_skips_initialising, alone, " at heap offset");
}

TEST(it_catches_wrong_moves_borrows_and_anchors) {
    struct bb_settings alone = bb_settings_for(1, false);
    bb_assert_caught(&bb_barrier_increments_late, alone, "freed as it was being stored");
    bb_assert_caught(&bb_barrier_counts_a_move, alone, "but its references add up to");
    bb_assert_caught(&bb_barrier_moves_anchored, alone, " at heap offset");
    bb_assert_caught(&bb_barrier_anchored_is_unique, alone, "taken to be unique");
}

TEST(it_catches_a_cycle_collector_that_misses_cycles) {
    struct bb_settings settings = bb_settings_for(1, false);
    settings.cycles = BB_CYCLES_TRIAL;
    bb_assert_caught(&bb_barrier_buffers_no_candidates, settings,
                     "the collector of garbage cycles left it");
}

static void assert_caught_without_snooping(enum bb_cycle_collection cycles) {
    struct bb_scenario_plan plan = {
        &bb_barrier_does_not_snoop, {0}, bb_settings_for(1, false), true, true};
    struct bb_coverage coverage = {0};
    assert_string_equal(bb_run_scenario_in_turns(&plan, 1, &coverage).chars, "");
    plan.settings.concurrent = true;
    plan.settings.cycles = cycles;
    struct bb_text complaint = {""};
    for (uint64_t seed = 1; seed < 2000 && !complaint.chars[0]; seed++) {
        complaint = bb_run_scenario_in_turns(&plan, seed, &coverage);
    }
    print_message("%s, in %d heaps\n", complaint.chars, (int)coverage.scenarios_in_turns);
    assert_non_null(strstr(complaint.chars, " at heap offset"));
}

/* The second sweeps the young objects that its trace did not reach. */
TEST(it_catches_a_sliding_view_without_snooping) {
    assert_caught_without_snooping(BB_CYCLES_NONE);
    assert_caught_without_snooping(BB_CYCLES_CONCURRENT);
}

BB_INLINE void store_unlogged(struct bb_context context, struct bb_write write) {
    bb_store(context, write);
}

BB_INLINE void copy_unlogged(struct bb_context context, struct bb_copy range) {
    bb_copy(context, range);
}

BB_DEFINE_BROKEN(logs_nothing, BB_HAS_NURSERY, NULL, .store = store_unlogged,
                 .copy = copy_unlogged);

TEST(it_catches_a_young_object_that_was_wrongly_taken_for_dead) {
    const struct bb_barrier *lxr = bb_barrier_named("rc-lxr");
    struct bb_barrier barrier = bb_barrier_logs_nothing;
    barrier.counting = lxr->counting;
    barrier.collectors[0] = lxr->collectors[0];
    bb_assert_caught(&barrier, bb_settings_for(1, false), "it is reachable, but was freed");
}

TEST(it_catches_a_chain_that_is_not_freed_and_a_program_that_goes_wrong) {
    struct bb_scenario_plan plan = {
        &bb_barrier_never_frees, {0}, bb_settings_for(1, false), true, true};
    struct bb_coverage coverage = {0};
    assert_non_null(
        strstr(bb_check_long_chain(&plan, 1000, &coverage).chars, "and 0 once it was dropped"));
    plan.barrier = &bb_barrier_skips_decrement;
    assert_non_null(
        strstr(bb_check_workloads(&plan, 1, &coverage).chars, "in append, the old object"));
}

TEST(cycles_leak_exactly_when_nothing_collects_them) {
    for (size_t index = 0; index < bb_barrier_count(); index++) {
        const struct bb_barrier *barrier = bb_barrier_at(index);
        for (enum bb_cycle_collection cycles = 0; barrier->counting && cycles <= BB_CYCLES_TRACE;
             cycles++) {
            struct bb_scenario_plan plan = {barrier, {0}, bb_settings_for(1, false), true, true};
            struct bb_coverage coverage = {0};
            plan.settings.cycles = cycles;
            for (uint64_t seed = 1; seed <= 5; seed++) {
                assert_string_equal(bb_run_scenario_in_turns(&plan, seed, &coverage).chars, "");
            }
            assert_int_equal(coverage.leaked_objects > 0, cycles == BB_CYCLES_NONE);
        }
    }
}

/* More references than the owner's 16 bits hold, then none. */
TEST(a_biased_count_does_not_wrap) {
    enum {
        ARRAYS = 3,
        SLOTS = 50000
    };
    const struct bb_barrier *barrier = bb_barrier_named("rc-biased");
    struct bb_runtime *runtime =
        bb_runtime_create(barrier, bb_default_settings, (struct bb_pages){0}, 8 << 20);
    struct bb_block arrays;
    assert_true(bb_heap_claim(
        &runtime->heap, (struct bb_claim){BB_OLD, {SLOTS, BB_OBJECT_ARRAY, 0}, ARRAYS, 0, true},
        &arrays));
    assert_true(bb_cells_claim(runtime, (struct bb_cell_plan){{1, 0, 1}, 2, 1, 1, false}, 0) &&
                bb_runtime_start(runtime));
    struct bb_thread *thread = runtime->threads[0];
    for (int assembly = 0; assembly < 2; assembly++) {
        struct bb_mode mode = {.assembly = assembly};
        bb_run_command(thread, mode, (struct bb_local_command){.kind = BB_DO_ALLOCATE});
        struct bb_object *object = thread->locals[0].object;
        /* Local 0 holds the object, and local 1 is null. */
        for (size_t local = 0; local < 2; local++) {
            for (size_t index = 0; index < ARRAYS * SLOTS; index++) {
                bb_run_command(thread, mode,
                               (struct bb_local_command){BB_DO_STORE, local,
                                                         bb_block_object(&arrays, index / SLOTS),
                                                         index % SLOTS});
            }
            assert_int_equal(barrier->counting->read(object), local == 0 ? ARRAYS * SLOTS + 1 : 1);
        }
        assert_int_equal(thread->objects_freed, assembly);
        bb_run_command(thread, mode, (struct bb_local_command){.kind = BB_DO_RELEASE});
        assert_int_equal(thread->objects_freed, assembly + 1);
    }
    bb_runtime_destroy(runtime);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_catches_wrong_counts_and_wrong_frees),
        cmocka_unit_test(it_catches_a_count_that_is_left_out_where_a_card_mark_may_be),
        cmocka_unit_test(it_catches_wrong_moves_borrows_and_anchors),
        cmocka_unit_test(it_catches_a_cycle_collector_that_misses_cycles),
        cmocka_unit_test(it_catches_a_sliding_view_without_snooping),
        cmocka_unit_test(it_catches_a_young_object_that_was_wrongly_taken_for_dead),
        cmocka_unit_test(it_catches_a_chain_that_is_not_freed_and_a_program_that_goes_wrong),
        cmocka_unit_test(cycles_leak_exactly_when_nothing_collects_them),
        cmocka_unit_test(a_biased_count_does_not_wrap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
