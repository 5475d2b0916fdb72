/* The queue sets, step by step and then under seeded concurrent use. */
#include "harness/verify/queue_check.h"
#include "queues/filter.h"
#include "support/memory.h"
#include "support/random.h"
#include "support/tally.h"
#include "tests/support/unit.h"

enum {
    CAPACITY = 4,
    ENTRY_LIMIT = 4096
};

static const struct bb_queue_design *const designs[] = {&bb_locked_design, &bb_lock_free_design};

struct fixture {
    struct bb_queue_set *set;
    struct bb_queue queue;
    struct bb_tally tally;
    uintptr_t received[ENTRY_LIMIT];
    size_t received_count;
};

static void receive(void *context, void **entries, size_t count) {
    struct fixture *fixture = context;
    for (size_t index = 0; index < count; index++) {
        fixture->received[fixture->received_count++] = (uintptr_t)entries[index];
    }
}

static void assist(void *context, void **entries, size_t count, struct bb_tally *tally) {
    (void)tally;
    receive(context, entries, count);
}

static bool is_odd(void *context, void *entry) {
    (void)context;
    return (uintptr_t)entry % 2 == 1;
}

static size_t keep_odd(void *context, void **entries, size_t first, size_t capacity) {
    return bb_filter_two_fingered(entries, first, capacity, is_odd, NULL, context);
}

static struct fixture *open_fixture(struct bb_queue_set_options options) {
    struct fixture *fixture = bb_allocate(1, sizeof *fixture);
    options.buffer_entries = CAPACITY;
    options.buffer_count = options.buffer_count ? options.buffer_count : 64;
    options.queue_limit = 2;
    options.enqueue_threshold_percent = 60;
    options.context = fixture;
    fixture->set = bb_queue_set_create(bb_allocate(1, bb_queue_set_bytes(&options)), &options);
    fixture->tally.enabled = true;
    bb_queue_attach(&fixture->queue, fixture->set, &fixture->tally);
    return fixture;
}

static void close_fixture(struct fixture *fixture) {
    free(fixture->set);
    free(fixture);
}

static void push_range(struct fixture *fixture, uintptr_t first, uintptr_t last) {
    for (uintptr_t entry = first; entry <= last; entry++) {
        bb_queue_push(&fixture->queue, (void *)entry);
    }
}

TEST(the_index_counts_down_in_bytes_from_a_first_zero) {
    struct fixture *fixture = open_fixture((struct bb_queue_set_options){.design = designs[1]});
    assert_int_equal(fixture->queue.index_bytes, 0);
    push_range(fixture, 1, 3);
    assert_int_equal(fixture->queue.index_bytes, 8);
    assert_ptr_equal(fixture->queue.entries[3], 1);
    assert_ptr_equal(fixture->queue.entries[1], 3);
    push_range(fixture, 4, 4);
    assert_null(bb_queue_set_take(fixture->set));
    push_range(fixture, 5, 5);
    assert_non_null(bb_queue_set_take(fixture->set));
    assert_int_equal(fixture->tally.events[BB_SLOW_PATHS], 2);
    close_fixture(fixture);
}

TEST(the_locked_set_is_a_fifo_and_the_lock_free_one_a_stack) {
    const uintptr_t first_received[] = {4, 12};
    for (size_t index = 0; index < BB_LENGTH(designs); index++) {
        struct fixture *fixture =
            open_fixture((struct bb_queue_set_options){.design = designs[index]});
        push_range(fixture, 1, 13);
        assert_true(bb_queue_set_consume_one(fixture->set, receive, fixture));
        assert_int_equal(fixture->received[0], first_received[index]);
        bb_queue_set_consume_all(fixture->set, receive, fixture);
        assert_int_equal(fixture->received_count, 13);
        close_fixture(fixture);
    }
}

TEST(the_enqueue_thresholds_are_hotspots) {
    assert_false(bb_locked_design.is_too_full(624, 1024, 60));
    assert_true(bb_locked_design.is_too_full(625, 1024, 60));
    assert_false(bb_lock_free_design.is_too_full(614, 1024, 60));
    assert_true(bb_lock_free_design.is_too_full(615, 1024, 60));
    for (size_t index = 0; index < BB_LENGTH(designs); index++) {
        assert_true(designs[index]->is_too_full(1024, 1024, 100));
        assert_false(designs[index]->is_too_full(0, 1024, 0));
    }
}

TEST(the_drain_flag_rises_at_the_threshold_and_falls_at_zero) {
    const uintptr_t rising_buffer[] = {20, 21};
    for (size_t index = 0; index < BB_LENGTH(designs); index++) {
        struct fixture *fixture = open_fixture(
            (struct bb_queue_set_options){.design = designs[index], .process_threshold = 20});
        push_range(fixture, 1, rising_buffer[index] * CAPACITY);
        assert_false(bb_queue_set_wants_draining(fixture->set));
        push_range(fixture, 1, 1);
        for (size_t left = rising_buffer[index]; left > 0; left--) {
            assert_true(bb_queue_set_wants_draining(fixture->set));
            assert_true(bb_queue_set_consume_one(fixture->set, receive, fixture));
        }
        assert_false(bb_queue_set_wants_draining(fixture->set));
        close_fixture(fixture);
    }
}

TEST(a_buffer_that_the_filter_empties_enough_is_kept) {
    struct fixture *fixture =
        open_fixture((struct bb_queue_set_options){.design = designs[1], .filter = keep_odd});
    push_range(fixture, 1, 5);
    assert_null(bb_queue_set_take(fixture->set));
    assert_int_equal(bb_tally_exit_count(&fixture->tally, "buffer-filtered"), 1);
    push_range(fixture, 6, 7);
    assert_true(bb_queue_set_consume_one(fixture->set, receive, fixture));
    assert_int_equal(fixture->received_count, 3);
    close_fixture(fixture);
}

TEST(both_filters_keep_exactly_the_keepers) {
    struct bb_random random = {1};
    for (size_t example = 0; example < 2000; example++) {
        enum {
            LONGEST = 24
        };
        void *ordered[LONGEST];
        void *fingered[LONGEST];
        void *keepers[LONGEST];
        size_t first = bb_random_below(&random, LONGEST + 1);
        size_t count = 0;
        uint64_t keeper_bits = 0;
        for (size_t index = first; index < LONGEST; index++) {
            bool keeper = bb_random_below(&random, 10) < example % 11;
            ordered[index] = fingered[index] = (void *)(2 * index + keeper);
            keepers[count] = ordered[index];
            count += keeper;
            keeper_bits |= (uint64_t)keeper << (2 * index + 1);
        }
        size_t kept_from = LONGEST - count;
        assert_int_equal(bb_filter_in_order(ordered, first, LONGEST, is_odd, NULL, NULL),
                         kept_from);
        assert_int_equal(keep_odd(NULL, fingered, first, LONGEST), kept_from);
        for (size_t index = first; index < LONGEST; index++) {
            assert_ptr_equal(ordered[index], index < kept_from ? NULL : keepers[index - kept_from]);
            keeper_bits ^= index < kept_from ? 0 : UINT64_C(1) << (uintptr_t)fingered[index];
        }
        assert_int_equal(keeper_bits, 0);
    }
}

/* Entries outside the buffer's live part are null. */
static void count_prefetch(void *count, void *entry) {
    assert_non_null(entry);
    ++*(size_t *)count;
}

TEST(prefetching_changes_no_result_and_stays_within_the_entries) {
    enum {
        LONGEST = 100
    };
    struct bb_random random = {2};
    size_t prefetches = 0;
    for (size_t example = 0; example < 2000; example++) {
        void *plain[LONGEST + BB_PREFETCH_ENTRIES] = {NULL};
        void *prefetched[BB_LENGTH(plain)];
        size_t first = bb_random_below(&random, LONGEST + 1);
        for (size_t index = first; index < LONGEST; index++) {
            plain[index] = (void *)(2 * index + 2 + (bb_random_below(&random, 10) < example % 11));
        }
        memcpy(prefetched, plain, sizeof plain);
        if (example % 2) {
            assert_int_equal(bb_filter_in_order(plain, first, LONGEST, is_odd, NULL, NULL),
                             bb_filter_in_order(prefetched, first, LONGEST, is_odd, count_prefetch,
                                                &prefetches));
        } else {
            assert_int_equal(keep_odd(NULL, plain, first, LONGEST),
                             bb_filter_two_fingered(prefetched, first, LONGEST, is_odd,
                                                    count_prefetch, &prefetches));
        }
        assert_memory_equal(plain, prefetched, sizeof plain);
    }
    assert_true(prefetches > 0);
}

TEST(activation_reaches_every_queue_and_a_late_one) {
    struct fixture *fixture = open_fixture((struct bb_queue_set_options){.design = designs[0]});
    bb_queue_set_push_shared(fixture->set, (void *)1);
    assert_false(fixture->queue.active);
    bb_queue_set_activate(fixture->set, true);
    struct bb_queue late;
    bb_queue_attach(&late, fixture->set, &fixture->tally);
    assert_true(fixture->queue.active && late.active);
    bb_queue_set_push_shared(fixture->set, (void *)2);
    bb_queue_push(&late, (void *)3);
    bb_queue_detach(&late);
    bb_queue_set_consume_all(fixture->set, receive, fixture);
    assert_int_equal(fixture->received_count, 2);
    assert_int_equal(fixture->received[0] + fixture->received[1], 5);

    push_range(fixture, 1, 2);
    bb_queue_set_activate(fixture->set, false);
    bb_queue_set_consume_all(fixture->set, receive, fixture);
    assert_false(fixture->queue.active);
    assert_int_equal(fixture->received_count, 2);
    close_fixture(fixture);
}

TEST(abandoning_drops_the_entries_and_keeps_the_rest) {
    struct fixture *fixture =
        open_fixture((struct bb_queue_set_options){.design = designs[1], .starts_active = true});
    push_range(fixture, 1, 10);
    void **buffer = fixture->queue.entries;
    bb_queue_set_abandon(fixture->set);
    bb_queue_set_consume_all(fixture->set, receive, fixture);
    assert_int_equal(fixture->received_count, 0);
    assert_true(fixture->queue.active);
    assert_ptr_equal(fixture->queue.entries, buffer);
    close_fixture(fixture);
}

TEST(buffers_are_recycled_and_producers_assist_when_none_is_left) {
    for (size_t index = 0; index < BB_LENGTH(designs); index++) {
        struct fixture *fixture = open_fixture(
            (struct bb_queue_set_options){.design = designs[index],
                                          .buffer_count = bb_queue_set_buffers_for(16, CAPACITY, 1),
                                          .assist = assist});
        for (size_t epoch = 0; epoch < 100; epoch++) {
            push_range(fixture, 1, 16);
            bb_queue_set_consume_all(fixture->set, receive, fixture);
        }
        assert_int_equal(bb_tally_exit_count(&fixture->tally, "buffer-assisted"), 0);
        push_range(fixture, 1, 1000);
        assert_true(bb_tally_exit_count(&fixture->tally, "buffer-assisted") > 200);
        bb_queue_set_consume_all(fixture->set, receive, fixture);
        assert_int_equal(fixture->received_count, 2600);
        close_fixture(fixture);
    }
}

TEST(no_entry_is_lost_or_doubled_between_threads) {
    uint64_t checked = 0;
    for (uint64_t seed = 0; seed < 60; seed++) {
        assert_string_equal(bb_check_queues(designs[seed % 2], seed, &checked).chars, "");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_index_counts_down_in_bytes_from_a_first_zero),
        cmocka_unit_test(the_locked_set_is_a_fifo_and_the_lock_free_one_a_stack),
        cmocka_unit_test(the_enqueue_thresholds_are_hotspots),
        cmocka_unit_test(the_drain_flag_rises_at_the_threshold_and_falls_at_zero),
        cmocka_unit_test(a_buffer_that_the_filter_empties_enough_is_kept),
        cmocka_unit_test(both_filters_keep_exactly_the_keepers),
        cmocka_unit_test(prefetching_changes_no_result_and_stays_within_the_entries),
        cmocka_unit_test(activation_reaches_every_queue_and_a_late_one),
        cmocka_unit_test(abandoning_drops_the_entries_and_keeps_the_rest),
        cmocka_unit_test(buffers_are_recycled_and_producers_assist_when_none_is_left),
        cmocka_unit_test(no_entry_is_lost_or_doubled_between_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
