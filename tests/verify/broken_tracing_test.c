/* The verifier must be able to fail. Each barrier here has one fault. */
#include "barriers/card/g1_post.h"
#include "barriers/logging/log.h"
#include "barriers/satb/pre_barrier.h"
#include "barriers/zgc/zgc_buffer.h"
#include "harness/plug_ins/registry.h"
#include "harness/verify/queue_check.h"
#include "runtime/gc/marker.h"
#include "tests/verify/broken.h"

BB_INLINE void satb_store(struct bb_context context, struct bb_write write) {
    bb_satb_before_store(context, write.slot);
    bb_store(context, write);
}

BB_INLINE void satb_copy(struct bb_context context, struct bb_copy range) {
    bb_satb_before_copy(context, range);
    bb_copy(context, range);
}

BB_INLINE void log_new_value(struct bb_context context, struct bb_write write) {
    bb_store(context, write);
    bb_satb_before_store(context, write.slot);
}

BB_INLINE void drop_filling_entry(struct bb_context context, struct bb_write write) {
    struct bb_queue *queue = &context.thread->satb_queue;
    if (queue->active && queue->index_bytes == sizeof(void *) && bb_load(context, write.slot)) {
        bb_queue_push(queue, write.object);
        bb_store(context, write);
    } else {
        satb_store(context, write);
    }
}

BB_INLINE void log_all_but_last(struct bb_context context, struct bb_copy range) {
    bb_satb_before_copy(context,
                        (struct bb_copy){range.array, range.to, range.from, range.count - 1});
    bb_copy(context, range);
}

/* Right for a card mark, but the old value still has to be logged. */
BB_INLINE void log_unless_literal_null(struct bb_context context, struct bb_write write) {
    if (!write.is_literal_null) {
        bb_satb_before_store(context, write.slot);
    }
    bb_store(context, write);
}

static struct bb_collector forgetful_collector;

static void detach_without_flush(void *state, struct bb_thread *thread) {
    struct bb_queue *queue = &thread->satb_queue;
    queue->index_bytes = queue->entries ? queue->set->options.buffer_entries * sizeof(void *) : 0;
    bb_satb_collector.detach(state, thread);
}

BB_DEFINE_BROKEN(logs_new_value, BB_KEEPS_SNAPSHOT, &bb_satb_collector, .store = log_new_value,
                 .copy = satb_copy);
BB_DEFINE_BROKEN(drops_filling_entry, BB_KEEPS_SNAPSHOT, &bb_satb_collector,
                 .store = drop_filling_entry, .copy = satb_copy);
BB_DEFINE_BROKEN(skips_exit_flush, BB_KEEPS_SNAPSHOT, &forgetful_collector, .store = satb_store,
                 .copy = satb_copy);
BB_DEFINE_BROKEN(skips_literal_null, BB_KEEPS_SNAPSHOT, &bb_satb_collector,
                 .store = log_unless_literal_null, .copy = satb_copy);
BB_DEFINE_BROKEN(logs_all_but_last, BB_KEEPS_SNAPSHOT, &bb_satb_collector, .store = satb_store,
                 .copy = log_all_but_last);

BB_INLINE void mark(struct bb_context context, const void *address, int cards_off) {
    bb_card_store(bb_card_for(context.constants.card_base, address) + cards_off, BB_CARD_DIRTY);
}

BB_INLINE void card_store(struct bb_context context, struct bb_write write) {
    bb_store(context, write);
    mark(context, write.element ? (void *)write.slot : (void *)write.object, 0);
}

BB_INLINE void card_copy(struct bb_context context, struct bb_copy range) {
    bb_copy_by_stores(context, range, card_store);
}

BB_INLINE void mark_neighbour(struct bb_context context, struct bb_write write) {
    bb_store(context, write);
    mark(context, write.element ? (void *)write.slot : (void *)write.object, 1);
}

BB_INLINE void mark_header(struct bb_context context, struct bb_write write) {
    bb_store(context, write);
    mark(context, write.object, 0);
}

BB_INLINE void mark_all_but_last(struct bb_context context, struct bb_copy range) {
    bb_copy(context, range);
    for (size_t index = 0; index + 1 < range.count; index++) {
        mark(context, bb_slot_after(range.to, index, false), 0);
    }
}

BB_INLINE void copy_all_but_last(struct bb_context context, struct bb_copy range) {
    card_copy(context, (struct bb_copy){range.array, range.to, range.from, range.count - 1});
}

enum {
    CARDS = BB_USES_CARDS | BB_FINDS_OLD_TO_YOUNG
};

BB_DEFINE_BROKEN(marks_neighbour, CARDS, &bb_card_collector, .store = mark_neighbour,
                 .copy = card_copy);
BB_DEFINE_BROKEN(marks_array_header, CARDS, &bb_card_collector, .store = mark_header,
                 .copy = card_copy);
BB_DEFINE_BROKEN(marks_all_but_last, CARDS, &bb_card_collector, .store = card_store,
                 .copy = mark_all_but_last);
BB_DEFINE_BROKEN(copies_all_but_last, CARDS, &bb_card_collector, .store = card_store,
                 .copy = copy_all_but_last);

BB_INLINE void dirty_without_queueing(struct bb_context context, struct bb_write write) {
    bb_store(context, write);
    if (!bb_g1_is_filtered(context, write) &&
        (uintptr_t)write.slot < context.constants.young_base) {
        mark(context, write.slot, 0);
    }
}

BB_DEFINE_BROKEN(does_not_queue, BB_USES_CARDS | BB_FINDS_CROSS_REGION, &bb_refinement_collector,
                 .store = dirty_without_queueing, .copy = bb_g1_copy);

BB_INLINE void log_object(struct bb_context context, struct bb_write write) {
    bb_store(context, write);
    bb_log_once(context, write.object);
}

BB_DEFINE_BROKEN(has_no_bulk_barrier, BB_FINDS_OLD_TO_YOUNG, &bb_object_log_collector,
                 .store = log_object, .copy = bb_copy);

TEST(it_catches_a_broken_snapshot) {
    forgetful_collector = bb_satb_collector;
    forgetful_collector.detach = detach_without_flush;
    const struct bb_barrier *const barriers[] = {
        &bb_barrier_logs_new_value, &bb_barrier_drops_filling_entry, &bb_barrier_skips_exit_flush,
        &bb_barrier_logs_all_but_last, &bb_barrier_skips_literal_null};
    for (size_t index = 0; index < BB_LENGTH(barriers); index++) {
        bb_assert_caught(barriers[index], bb_settings_for(3, false),
                         "reachable at the snapshot, but is not marked");
    }
}

TEST(it_catches_a_missed_card_or_log_entry) {
    const struct bb_barrier *const barriers[] = {
        &bb_barrier_marks_neighbour, &bb_barrier_marks_array_header, &bb_barrier_marks_all_but_last,
        &bb_barrier_does_not_queue, &bb_barrier_has_no_bulk_barrier};
    for (size_t index = 0; index < BB_LENGTH(barriers); index++) {
        bb_assert_caught(barriers[index], bb_settings_for(3, false),
                         "the collector did not find it");
    }
    bb_assert_caught(&bb_barrier_marks_neighbour, bb_settings_for(3, true),
                     "the collector did not find it");
}

TEST(it_catches_a_store_that_was_not_made) {
    bb_assert_caught(&bb_barrier_copies_all_but_last, bb_settings_for(3, false),
                     "does not hold what was last stored");
}

/* A real barrier, but for its first collector half. */
static const struct bb_barrier *with_half(const char *name, struct bb_collector half) {
    static struct bb_collector collector;
    static struct bb_barrier barrier;
    collector = half;
    barrier = *bb_barrier_named(name);
    barrier.collectors[0] = &collector;
    return &barrier;
}

static struct bb_marker *satb_marker;

static void *create_and_note_marker(struct bb_runtime *runtime) {
    void *state = bb_satb_collector.create(runtime);
    satb_marker = runtime->marker;
    return state;
}

/* Whatever is still in the threads' buffers is lost. */
static void finish_without_draining(void *state) {
    bb_marker_finish(satb_marker);
    bb_satb_collector.abandon(state);
}

static bool work_and_finish(void *state) {
    if (satb_marker->marking && !bb_satb_collector.work(state)) {
        finish_without_draining(state);
    }
    return satb_marker->marking;
}

static bool work_and_restart(void *state) {
    if (!work_and_finish(state)) {
        bb_satb_collector.start_epoch(state);
    }
    return true;
}

static void assert_refused(bool (*work)(void *), const char *expected) {
    struct bb_collector half = bb_satb_collector;
    half.create = create_and_note_marker;
    half.work = work;
    struct bb_scenario_plan plan = {
        with_half("satb", half), {0}, bb_settings_for(3, true), true, true};
    struct bb_coverage coverage = {0};
    assert_non_null(strstr(bb_run_scenario_in_turns(&plan, 1, &coverage).chars, expected));
}

TEST(it_catches_a_marking_that_ends_beside_the_mutators) {
    assert_refused(work_and_finish, "a marking ended while mutators ran");
    assert_refused(work_and_restart, "a marking began while mutators ran");
}

static void finish_or_start(void *state) {
    (satb_marker->marking ? finish_without_draining : bb_satb_collector.start_epoch)(state);
}

static void finish_and_start(void *state) {
    if (satb_marker->marking) {
        finish_without_draining(state);
    }
    bb_satb_collector.start_epoch(state);
}

TEST(it_checks_a_marking_that_ends_as_an_epoch_starts) {
    void (*const hooks[])(void *) = {finish_or_start, finish_and_start};
    for (size_t index = 0; index < BB_LENGTH(hooks); index++) {
        struct bb_collector half = bb_satb_collector;
        half.create = create_and_note_marker;
        half.start_epoch = hooks[index];
        half.end_epoch = NULL;
        bb_assert_caught(with_half("satb", half), bb_settings_for(3, false),
                         "reachable at the snapshot, but is not marked");
    }
}

static void end_and_start(void *state, bool thorough) {
    bb_satb_collector.end_epoch(state, thorough);
    bb_satb_collector.start_epoch(state);
}

TEST(a_hook_may_end_one_marking_and_start_the_next) {
    struct bb_collector half = bb_satb_collector;
    half.end_epoch = end_and_start;
    struct bb_scenario_plan plan = {
        with_half("satb", half), {0}, bb_settings_for(3, false), true, true};
    struct bb_coverage coverage = {0};
    assert_string_equal(bb_run_scenario_in_turns(&plan, 1, &coverage).chars, "");
    assert_true(coverage.marked_objects > 0);
}

static void *create_without_young_recolouring(struct bb_runtime *runtime) {
    void *state = bb_zgc_collector.create(runtime);
    runtime->marker->visit_young = NULL;
    return state;
}

TEST(it_catches_young_slots_whose_colour_comes_round_again) {
    struct bb_collector half = bb_zgc_collector;
    half.create = create_without_young_recolouring;
    bb_assert_caught(with_half("zgc", half), bb_settings_for(3, false),
                     "reachable at the snapshot, but is not marked");
}

static struct bb_runtime *zgc_runtime;

static void *create_and_note_runtime(struct bb_runtime *runtime) {
    zgc_runtime = runtime;
    return bb_zgc_collector.create(runtime);
}

static void end_with_raw_old_nulls(void *state, bool thorough) {
    bb_zgc_collector.end_epoch(state, thorough);
    const struct bb_heap *heap = &zgc_runtime->heap;
    for (struct bb_object *object = NULL;
         (object = bb_heap_object_after(heap, object)) && !bb_heap_is_young(heap, object);) {
        for (size_t index = 0; index < object->slot_count; index++) {
            struct bb_slot *slot = bb_slot_at(object, index, false);
            if (!bb_heap_load(heap, slot)) {
                bb_slot_store_bits(slot, 0, false);
            }
        }
    }
}

static const struct bb_barrier *zgc_with_raw_old_nulls(void) {
    struct bb_collector half = bb_zgc_collector;
    half.create = create_and_note_runtime;
    half.end_epoch = end_with_raw_old_nulls;
    return with_half("zgc", half);
}

/* Either promise may be the first to be broken. */
TEST(it_catches_a_store_over_a_raw_null_in_an_old_object) {
    bb_assert_caught(zgc_with_raw_old_nulls(), bb_settings_for(3, false), ", but ");
}

TEST(it_catches_a_promotion_that_leaves_raw_nulls) {
    struct bb_scenario_plan plan = {.barrier = zgc_with_raw_old_nulls(),
                                    .settings = bb_settings_for(1, false)};
    struct bb_coverage coverage = {0};
    assert_non_null(strstr(bb_check_workloads(&plan, 1, &coverage).chars, "is a raw null"));
}

static void publish_without_newest(struct bb_buffer_lists *lists, struct bb_reader *reader,
                                   struct bb_buffer *buffer) {
    buffer->first++;
    bb_lock_free_design.publish(lists, reader, buffer);
}

TEST(it_catches_a_queue_that_loses_an_entry) {
    struct bb_queue_design design = bb_lock_free_design;
    design.publish = publish_without_newest;
    uint64_t checked = 0;
    assert_non_null(strstr(bb_check_queues(&design, 1, &checked).chars, "arrived 0 times"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_catches_a_broken_snapshot),
        cmocka_unit_test(it_catches_a_missed_card_or_log_entry),
        cmocka_unit_test(it_catches_a_store_that_was_not_made),
        cmocka_unit_test(it_catches_a_marking_that_ends_beside_the_mutators),
        cmocka_unit_test(it_checks_a_marking_that_ends_as_an_epoch_starts),
        cmocka_unit_test(a_hook_may_end_one_marking_and_start_the_next),
        cmocka_unit_test(it_catches_young_slots_whose_colour_comes_round_again),
        cmocka_unit_test(it_catches_a_store_over_a_raw_null_in_an_old_object),
        cmocka_unit_test(it_catches_a_promotion_that_leaves_raw_nulls),
        cmocka_unit_test(it_catches_a_queue_that_loses_an_entry),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
