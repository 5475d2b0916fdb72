/* Incremental update and the to-space invariant: each barrier here is a real one with one fault. */
#include "harness/plug_ins/registry.h"
#include "harness/verify/to_space.h"
#include "runtime/barrier.h"
#include "tests/verify/broken.h"

#include <barrierbench/relocator.h>

/* The real barrier, and its hooks, which the faulty ones fall back on. */
static const struct bb_barrier *real;

/* Takes the hooks and their kernels from `faulty`, and all else from the real barrier. */
static const struct bb_barrier *with_kernels(const char *name, const struct bb_barrier *faulty) {
    static struct bb_barrier barrier;
    static struct bb_fast_paths paths;
    real = bb_barrier_named(name);
    barrier = *real;
    barrier.name = faulty->name;
    paths = *faulty->paths;
    memcpy(paths.tables, real->paths->tables, sizeof paths.tables);
    barrier.paths = &paths;
    memcpy(barrier.kernels, faulty->kernels, sizeof barrier.kernels);
    return &barrier;
}

static struct bb_context for_real(struct bb_context context) {
    context.paths = real->paths;
    context.mode.marking = context.thread->satb_queue.active;
    return context;
}

static void real_store(struct bb_context context, struct bb_write write) {
    real->paths->store(for_real(context), write);
}

static void real_copy(struct bb_context context, struct bb_copy range) {
    real->paths->copy(for_real(context), range);
}

static void real_acquire(struct bb_context context, struct bb_local *local, struct bb_slot *slot) {
    real->paths->acquire(for_real(context), local, slot);
}

static bool real_compare_and_set(struct bb_context context, struct bb_write write,
                                 struct bb_object *expected) {
    return real->paths->compare_and_set(for_real(context), write, expected);
}

static void real_exchange(struct bb_context context, struct bb_write write, struct bb_local *old) {
    real->paths->exchange(for_real(context), write, old);
}

static void real_copy_overlapping(struct bb_context context, struct bb_copy range) {
    real->paths->copy_overlapping(for_real(context), range);
}

static void real_revive(struct bb_context context, struct bb_local *local,
                        struct bb_object *object) {
    real->paths->revive(for_real(context), local, object);
}

/* Each hook is the real one, but for those that are given. */
#pragma GCC diagnostic ignored "-Woverride-init"
#define DEFINE_FAULTY(id, ...)                                                           \
    BB_DEFINE_BROKEN(id, 0, NULL, .store = real_store, .copy = real_copy,                \
                     .copy_overlapping = real_copy_overlapping, .acquire = real_acquire, \
                     .revive = real_revive, .compare_and_set = real_compare_and_set,     \
                     .exchange = real_exchange, __VA_ARGS__)

static bool is_young(struct bb_context context, const void *address) {
    return (uintptr_t)address >= context.constants.young_base;
}

/* The next two are right for the remembered set, but the marker needs these writes too. */

static void skip_young_holder(struct bb_context context, struct bb_write write) {
    if (is_young(context, write.object)) {
        bb_store(context, write);
    } else {
        real_store(context, write);
    }
}

static void skip_young_array(struct bb_context context, struct bb_copy range) {
    if (is_young(context, range.array)) {
        bb_copy(context, range);
    } else {
        real_copy(context, range);
    }
}

DEFINE_FAULTY(skips_young_array, .copy = skip_young_array, .acquire = NULL, .revive = NULL);
DEFINE_FAULTY(skips_young_holder, .store = skip_young_holder, .acquire = NULL, .revive = NULL);

TEST(it_catches_a_marked_object_that_points_to_an_unmarked_one) {
    const char *const names[] = {"dotnet", "v8", "jsc"};
    for (size_t index = 0; index < BB_LENGTH(names); index++) {
        bb_assert_caught(with_kernels(names[index], &bb_barrier_skips_young_holder),
                         bb_settings_for(3, true), "points to an unmarked object");
        bb_assert_caught(with_kernels(names[index], &bb_barrier_skips_young_array),
                         bb_settings_for(3, true), "points to an unmarked object");
    }
}

static void load_unchecked(struct bb_context context, struct bb_local *local,
                           struct bb_slot *slot) {
    local->object = bb_heap_load(&context.thread->runtime->heap, slot);
}

/* Now and then it makes a copy though there is one: not always, since spare cells are few. */
static void load_own_copy(struct bb_context context, struct bb_local *local, struct bb_slot *slot) {
    static size_t chances;
    struct bb_object *object = bb_heap_load(&context.thread->runtime->heap, slot);
    if (bb_is_in_collection_set(context.thread->runtime->relocator->collection_set, object) &&
        object->next && chances++ % 32 == 0) {
        object->next = NULL;
    }
    real_acquire(context, local, slot);
}

static void copy_unchecked(struct bb_context context, struct bb_copy range) {
    bb_copy(context, range);
}

static void check_only_short_copies(struct bb_context context, struct bb_copy range) {
    (range.count <= 128 ? real_copy : copy_unchecked)(context, range);
}

static void exchange_without_resolving(struct bb_context context, struct bb_write write,
                                       struct bb_local *old) {
    struct bb_object *before = bb_heap_load(&context.thread->runtime->heap, write.slot);
    real_exchange(context, write, old);
    old->object = before;
}

/* Takes any from-space reference for the old copy of what it expects. */
static bool compare_carelessly(struct bb_context context, struct bb_write write,
                               struct bb_object *expected) {
    struct bb_runtime *runtime = context.thread->runtime;
    struct bb_object *held = bb_heap_load(&runtime->heap, write.slot);
    if (bb_is_in_collection_set(runtime->relocator->collection_set, held)) {
        expected = bb_relocate(context.thread, held);
    }
    return real_compare_and_set(context, write, expected);
}

DEFINE_FAULTY(lacks_load_barrier, .acquire = load_unchecked, .acquire_weak = real_acquire);
DEFINE_FAULTY(copies_twice, .acquire = load_own_copy);
DEFINE_FAULTY(copies_from_space, .copy = copy_unchecked);
DEFINE_FAULTY(overlaps_from_space, .copy_overlapping = copy_unchecked);
DEFINE_FAULTY(checks_only_short_copies, .copy = check_only_short_copies);
DEFINE_FAULTY(compares_addresses, .compare_and_set = bb_compare_and_set);
DEFINE_FAULTY(compares_carelessly, .compare_and_set = compare_carelessly);
DEFINE_FAULTY(exchanges_from_space, .exchange = exchange_without_resolving);
DEFINE_FAULTY(lacks_weak_load_barrier, .acquire_weak = load_unchecked);
DEFINE_FAULTY(revives_from_space, .revive = NULL);
DEFINE_FAULTY(has_no_fault, .store = real_store);

static void assert_said(const char *name, const struct bb_barrier *faulty, const char *expected) {
    struct bb_scenario_plan plan = {.barrier = with_kernels(name, faulty),
                                    .settings = bb_settings_for(1, false)};
    for (uint64_t seed = 1; seed <= 5; seed++) {
        struct bb_coverage coverage = {0};
        struct bb_text complaint = bb_check_to_space(&plan, seed, &coverage);
        if (expected ? !strstr(complaint.chars, expected) : complaint.chars[0] != '\0') {
            fail_msg("%s as %s: the verifier said '%s'", faulty->name, name, complaint.chars);
        }
    }
}

TEST(it_catches_a_from_space_copy_in_use) {
    const char *const names[] = {"shenandoah", "zgc-full"};
    for (size_t index = 0; index < BB_LENGTH(names); index++) {
        assert_said(names[index], &bb_barrier_has_no_fault, NULL);
        assert_said(names[index], &bb_barrier_lacks_load_barrier, "a load gave a from-space copy");
        assert_said(names[index], &bb_barrier_copies_twice, "while objects moved");
        assert_said(names[index], &bb_barrier_copies_from_space, "a copy stored a from-space");
        assert_said(names[index], &bb_barrier_overlaps_from_space, "its ranges overlapped");
        assert_said(names[index], &bb_barrier_checks_only_short_copies, "a copy stored a from-");
        assert_said(names[index], &bb_barrier_compares_carelessly, "a compare-and-set succeeded");
        assert_said(names[index], &bb_barrier_exchanges_from_space, "an exchange gave a from-");
        assert_said(names[index], &bb_barrier_lacks_weak_load_barrier, "a weak reference gave");
        assert_said(names[index], &bb_barrier_revives_from_space, "a weak reference gave");
    }
    assert_said("shenandoah", &bb_barrier_compares_addresses, "a compare-and-set failed");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_catches_a_marked_object_that_points_to_an_unmarked_one),
        cmocka_unit_test(it_catches_a_from_space_copy_in_use),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
