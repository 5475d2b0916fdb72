/* Code whose fences and atomics have been taken out must compute what it did before. */
#include "harness/causes/ordering.h"
#include "tests/support/unit.h"

#include <barrierbench/arch.h>
#include <string.h>

#define PATCHED __attribute__((noinline, no_sanitize("address", "undefined", "thread")))

struct words {
    uint64_t wide[2];
    uint32_t narrow[2];
    uint16_t half[2];
    uint8_t byte[2];
};

/* A macro, since the types differ. Every operation changes the sum, and the neighbour must stay. */
#define UPDATE(word, operand, sum)                                                             \
    do {                                                                                       \
        __typeof__(word) seen = __atomic_exchange_n(&(word), operand, __ATOMIC_SEQ_CST);       \
        (sum) = (sum)*3 + seen;                                                                \
        (sum) = (sum)*3 + __atomic_fetch_add(&(word), sum, __ATOMIC_SEQ_CST);                  \
        (sum) = (sum)*3 + __atomic_fetch_or(&(word), 0x21, __ATOMIC_ACQUIRE);                  \
        (sum) = (sum)*3 + __atomic_fetch_and(&(word), ~(operand), __ATOMIC_RELEASE);           \
        __atomic_fetch_xor(&(word), operand, __ATOMIC_RELAXED);                                \
        for (int attempt = 0; attempt < 2; attempt++) {                                        \
            (sum) = (sum)*3 + __atomic_compare_exchange_n(&(word), &seen, (sum) >> 3, false,   \
                                                          __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST); \
        }                                                                                      \
        (sum) = (sum)*3 + __atomic_load_n(&(word), __ATOMIC_ACQUIRE);                          \
        __atomic_store_n(&(word), sum, __ATOMIC_RELEASE);                                      \
    } while (0)

static PATCHED uint64_t callee(struct words *words, uint64_t operand) {
    uint64_t sum = 1;
    UPDATE(words->half[0], operand, sum);
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    UPDATE(words->byte[0], operand, sum);
    return sum;
}

static PATCHED uint64_t caller(struct words *words, uint64_t operand) {
    uint64_t sum = callee(words, operand);
    UPDATE(words->wide[0], operand, sum);
    bb_asm_store_load_fence();
    UPDATE(words->narrow[0], operand, sum);
    /* A branch follows this exchange at once, so it moves to the stub too. */
    if (__atomic_exchange_n(&words->wide[1], operand & 1, __ATOMIC_SEQ_CST)) {
        words->narrow[1]++;
    }
    return sum;
}

struct outcome {
    struct words words;
    uint64_t sum;
};

static void compute(struct outcome *outcome) {
    uint64_t (*volatile function)(struct words *, uint64_t) = caller;
    memset(outcome, 0x5a, sizeof *outcome);
    for (uint64_t round = 0; round < 100; round++) {
        outcome->sum ^= function(&outcome->words, round * 0x9e3779b97f4a7c15);
    }
}

TEST(fences_go_first_and_then_atomics_and_the_results_stay) {
    struct outcome expected;
    struct outcome found;
    compute(&expected);
    struct bb_code_survey before = bb_survey_code((const void *)caller);
    assert_true(before.is_readable);
    assert_int_equal(before.fences, 2);
    assert_true(before.atomics >= 24);

    assert_null(bb_weaken_function((const void *)caller, BB_WEAKEN_FENCES));
    assert_int_equal(bb_survey_code((const void *)caller).fences, 0);
    assert_int_equal(bb_survey_code((const void *)caller).atomics, before.atomics);
    compute(&found);
    assert_memory_equal(&found, &expected, sizeof found);

    assert_null(bb_weaken_function((const void *)caller, BB_WEAKEN_ATOMICS_TOO));
    assert_int_equal(bb_survey_code((const void *)caller).atomics, 0);
    compute(&found);
    assert_memory_equal(&found, &expected, sizeof found);
}

TEST(what_is_no_function_is_refused) {
    static const char data[] = "no code";
    assert_false(bb_survey_code(data).is_readable);
    assert_non_null(bb_weaken_function(data, BB_WEAKEN_FENCES));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fences_go_first_and_then_atomics_and_the_results_stay),
        cmocka_unit_test(what_is_no_function_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
