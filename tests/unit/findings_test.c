/* What doctor concludes from a processor's name. */
#include "harness/machine/findings.h"
#include "tests/unit/unit.h"

static void the_jump_erratum_is_skylakes_and_not_its_successors(void **state) {
    (void)state;
    assert_true(bb_has_jump_erratum("Intel(R) Xeon(R) Processor (family 6 model 85)"));
    assert_false(bb_has_jump_erratum("Intel(R) Xeon(R) Processor (family 6 model 106)"));
    assert_false(bb_has_jump_erratum("Intel(R) Pentium(R) III (family 6 model 8)"));
    assert_false(bb_has_jump_erratum("AMD EPYC (family 25 model 85)"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_jump_erratum_is_skylakes_and_not_its_successors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
