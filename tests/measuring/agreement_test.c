/* The self-check's comparison of a row with its case's other rows. */
#include "harness/measure/agreement.h"
#include "tests/support/unit.h"

TEST(a_case_with_too_few_ok_rows_makes_no_row_right_or_wrong) {
    for (size_t count = 0; count < 3; count++) {
        double reference_cycles = bb_reference_overhead((double[]){2, 2}, count);
        assert_int_equal(bb_agreement_with(reference_cycles, 2), BB_UNJUDGED);
        assert_int_equal(bb_agreement_with(reference_cycles, 50), BB_UNJUDGED);
    }
}

TEST(a_stray_row_disagrees_and_does_not_move_the_reference) {
    double reference_cycles = bb_reference_overhead((double[]){2, 9, 2}, 3);
    assert_int_equal(bb_agreement_with(reference_cycles, 2), BB_AGREES);
    assert_int_equal(bb_agreement_with(reference_cycles, 9), BB_DISAGREES);
}

TEST(the_tolerance_is_the_larger_of_a_tenth_of_a_cycle_and_three_percent) {
    assert_int_equal(bb_agreement_with(0, -0.09), BB_AGREES);
    assert_int_equal(bb_agreement_with(0, -0.11), BB_DISAGREES);
    assert_int_equal(bb_agreement_with(100, 102.9), BB_AGREES);
    assert_int_equal(bb_agreement_with(100, 103.1), BB_DISAGREES);
}

TEST(an_interval_holds_only_a_reference_that_lies_within_it) {
    struct bb_estimate estimate = {.difference = 2, .half_width = 0.25};
    assert_true(bb_interval_holds(&estimate, 1.8) && bb_interval_holds(&estimate, 2.2));
    assert_false(bb_interval_holds(&estimate, 1.7) || bb_interval_holds(&estimate, 2.3));
    assert_false(bb_interval_holds(&estimate, bb_reference_overhead((double[]){2, 2}, 2)));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_interval_holds_only_a_reference_that_lies_within_it),
        cmocka_unit_test(a_case_with_too_few_ok_rows_makes_no_row_right_or_wrong),
        cmocka_unit_test(a_stray_row_disagrees_and_does_not_move_the_reference),
        cmocka_unit_test(the_tolerance_is_the_larger_of_a_tenth_of_a_cycle_and_three_percent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
