/* Plain C writes or reads the memory that an assembly step touches, on either side of the step. An
 * optimiser that is not told of the step's access keeps the stale value, or drops the write. */
#include "barriers/card/card_table.h"
#include "barriers/logging/log.h"
#include "barriers/satb/pre_barrier.h"
#include "tests/support/unit.h"

enum {
    ADDRESS = 1 << 20
};

TEST(a_card_mark_is_seen_by_the_next_read) {
    uint8_t card = BB_CARD_CLEAN;
    bb_asm_card_mark((uintptr_t)&card - (ADDRESS >> BB_DEFAULT_CARD_SHIFT), ADDRESS);
    assert_int_equal(card, BB_CARD_DIRTY);
}

TEST(a_pushed_entry_is_seen_by_the_next_read) {
    void *entries[2] = {NULL, NULL};
    struct bb_queue queue = {.index_bytes = sizeof entries, .entries = entries};
    bool pushed = bb_asm_queue_try_push(&queue, (void *)ADDRESS);
    void *entry = entries[1];
    assert_true(pushed);
    assert_int_equal((uintptr_t)entry, ADDRESS);
}

TEST(an_entry_pushed_without_a_branch_is_seen_by_the_next_read) {
    void *entries[2] = {NULL, NULL};
    struct bb_queue queue = {.index_bytes = sizeof entries, .entries = entries};
    bool pushed = bb_asm_queue_try_push_unless_null(&queue, (void *)ADDRESS);
    void *entry = entries[1];
    assert_true(pushed);
    assert_int_equal((uintptr_t)entry, ADDRESS);
}

TEST(the_test_of_a_log_bit_sees_the_last_write) {
    static uint8_t bits;
    uintptr_t base = (uintptr_t)&bits - (ADDRESS >> bb_table_byte_shift(bb_unlogged_bits(0).shape));
    bits = 1;
    bool while_set = bb_asm_is_unlogged(base, (void *)ADDRESS);
    bits = 0;
    bool while_clear = bb_asm_is_unlogged(base, (void *)ADDRESS);
    assert_true(while_set);
    assert_false(while_clear);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_card_mark_is_seen_by_the_next_read),
        cmocka_unit_test(a_pushed_entry_is_seen_by_the_next_read),
        cmocka_unit_test(an_entry_pushed_without_a_branch_is_seen_by_the_next_read),
        cmocka_unit_test(the_test_of_a_log_bit_sees_the_last_write),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
