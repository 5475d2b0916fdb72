/* The scheduler allows what x86 allows and no more, and stepping changes no result. Where it can
 * only run whole jobs, the same tests show that it does just that. */
#include "harness/verify/scheduler.h"
#include "tests/support/unit.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    ALL_STORES = BB_STORE_BUFFER_ENTRIES
};

static volatile uint64_t words[2];

struct job {
    uint64_t (*function)(size_t);
    size_t side;
    uint64_t result;
};

static void run_job(void *state) {
    struct job *job = state;
    job->result = bb_scheduled_call((struct bb_call){(void (*)(void))job->function, {job->side}});
}

/* The first thread has its turn, the second runs whole, and then both finish. */
static void race(struct job jobs[2], unsigned access_limit, unsigned kept_stores) {
    words[0] = words[1] = 0;
    bb_scheduler_observe(NULL);
    bb_scheduler_start((struct bb_turn){0, access_limit, kept_stores}, run_job, &jobs[0]);
    bb_scheduler_start((struct bb_turn){1, 0, kept_stores}, run_job, &jobs[1]);
    bb_scheduler_settle();
}

static bool is_stepped(void) {
    return !bb_scheduler_limitation();
}

static uint64_t store_then_load(size_t side) {
    words[side] = 1;
    return words[side] * 2 + words[!side];
}

static uint64_t store_fence_load(size_t side) {
    words[side] = 1;
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    return words[side] * 2 + words[!side];
}

static int by_value(const void *left, const void *right) {
    return *(const unsigned char *)left - *(const unsigned char *)right;
}

/* Refinement sorts its cards, and that must not stand in for anybody's fence. */
static uint64_t store_sort_load(size_t side) {
    unsigned char bytes[] = {2, 1};
    words[side] = 1;
    qsort(bytes, sizeof bytes, 1, by_value);
    return words[side] * 2 + words[!side];
}

TEST(a_library_call_is_no_fence) {
    struct job jobs[] = {{store_sort_load, 0, 0}, {store_sort_load, 1, 0}};
    race(jobs, 0, ALL_STORES);
    assert_int_equal(jobs[1].result, is_stepped() ? 2 : 3);
}

TEST(a_load_passes_a_store_unless_a_fence_lies_between) {
    struct job bare[] = {{store_then_load, 0, 0}, {store_then_load, 1, 0}};
    race(bare, 0, ALL_STORES);
    assert_int_equal(bare[0].result, 2);
    assert_int_equal(bare[1].result, is_stepped() ? 2 : 3);
    assert_true(words[0] && words[1]);
    for (unsigned limit = 0; limit < 5; limit++) {
        struct job fenced[] = {{store_fence_load, 0, 0}, {store_fence_load, 1, 0}};
        race(fenced, limit, ALL_STORES);
        assert_true(fenced[0].result == 3 || fenced[1].result == 3);
    }
}

static uint64_t pass_message(size_t side) {
    if (side == 0) {
        words[0] = 1;
        words[1] = 1;
    }
    uint64_t flag = words[1];
    return flag * 2 + words[0];
}

TEST(stores_become_visible_in_order) {
    unsigned outcomes = 0;
    for (unsigned turn = 0; turn < 9; turn++) {
        struct job jobs[] = {{pass_message, 0, 0}, {pass_message, 1, 0}};
        race(jobs, turn / 3, turn % 3);
        outcomes |= 1U << jobs[1].result;
    }
    assert_int_equal(outcomes, is_stepped() ? 0xb : 0x8);
}

/* Not volatile, so that it is one instruction where the processor has that. */
static uint64_t add_plainly(size_t side) {
    ++*(uint64_t *)&words[0];
    return side;
}

static uint64_t add_atomically(size_t side) {
    __atomic_fetch_add(&words[0], 1, __ATOMIC_RELAXED);
    return side;
}

static uint64_t add_under_mutex(size_t side) {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&mutex);
    words[0] += 1;
    pthread_mutex_unlock(&mutex);
    return side;
}

/* It spins with no hint, so only the scheduler's patience lets the other thread go on. */
static uint64_t add_under_spin_lock(size_t side) {
    while (__atomic_exchange_n(&words[1], 1, __ATOMIC_ACQUIRE)) {
    }
    words[0] += 1;
    __atomic_store_n(&words[1], 0, __ATOMIC_RELEASE);
    return side;
}

static bool loses_an_update(uint64_t (*add)(size_t), unsigned kept_stores) {
    bool lost = false;
    for (unsigned limit = 0; limit < 30; limit++) {
        race((struct job[]){{add, 0, 0}, {add, 1, 0}}, limit, kept_stores);
        lost |= words[0] != 2;
    }
    return lost;
}

TEST(only_an_unprotected_update_can_be_lost) {
    for (unsigned kept = 0; kept <= ALL_STORES; kept += ALL_STORES) {
        assert_int_equal(loses_an_update(add_plainly, kept), is_stepped());
        assert_false(loses_an_update(add_atomically, kept));
        assert_false(loses_an_update(add_under_mutex, kept));
        assert_false(loses_an_update(add_under_spin_lock, kept));
    }
}

/* The C library brings vectors, string instructions, floating point and thread-local variables. */
static uint64_t use_library(size_t side) {
    static _Thread_local volatile size_t own;
    size_t bytes = 9000 + side;
    unsigned char *memory = malloc(2 * bytes);
    own = side;
    memset(memory, 'a' + (int)side, 2 * bytes);
    for (size_t length = 1; length < bytes; length = length * 2 + side) {
        snprintf((char *)memory + length, 30, "%g", (double)length / 7);
        memmove(memory + length / 2, memory + length, length);
    }
    qsort(memory, 300, 1, by_value);
    uint64_t hash = own;
    for (size_t index = 0; index < 2 * bytes; index++) {
        hash = hash * 31 + memory[index];
    }
    free(memory);
    return hash;
}

TEST(interrupted_library_code_gives_its_usual_results) {
    for (unsigned limit = 1; limit < 20000; limit = limit * 3 + 1) {
        struct job jobs[] = {{use_library, 0, 0}, {use_library, 1, 0}};
        race(jobs, limit, limit % 2 ? ALL_STORES : 1);
        assert_int_equal(jobs[0].result, use_library(0));
        assert_int_equal(jobs[1].result, use_library(1));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_load_passes_a_store_unless_a_fence_lies_between),
        cmocka_unit_test(a_library_call_is_no_fence),
        cmocka_unit_test(stores_become_visible_in_order),
        cmocka_unit_test(only_an_unprotected_update_can_be_lost),
        cmocka_unit_test(interrupted_library_code_gives_its_usual_results),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
