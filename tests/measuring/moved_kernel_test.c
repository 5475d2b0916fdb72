/* Where the copies of a kernel go when the usual places are not to be had. */
#include "harness/measure/moved_kernel.h"
#include "tests/support/unit.h"

#include <sys/mman.h>

enum {
    TAKEN_BYTES = 256 << 20,
    REACH_BYTES = 128 << 20, /* of a branch on AArch64 */
    WANTED_BYTES = 64 << 10
};

TEST(pages_are_found_above_code_that_has_no_room_below) {
    char *taken =
        mmap(NULL, TAKEN_BYTES + REACH_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(taken != MAP_FAILED);
    char *code = taken + TAKEN_BYTES - 1;
    assert_null(bb_map_near(code, WANTED_BYTES));
    assert_int_equal(munmap(taken + TAKEN_BYTES, REACH_BYTES), 0);
    char *pages = bb_map_near(code, WANTED_BYTES);
    assert_in_range((uintptr_t)pages, (uintptr_t)code,
                    (uintptr_t)code + REACH_BYTES - WANTED_BYTES);
    munmap(taken, TAKEN_BYTES + REACH_BYTES);
}

TEST(code_that_cannot_be_moved_runs_where_it_lies) {
    /* No file holds this address. */
    struct bb_kernel kernel = {(__typeof__(kernel.run))&kernel, "on the stack"};
    struct bb_moved_kernel moved;
    assert_non_null(bb_move_kernel(&moved, &kernel, 0, 1));
    for (size_t index = 0; index < BB_KERNEL_COPIES; index++) {
        assert_true(moved.copies[index].run == kernel.run);
    }
    bb_moved_kernel_release(&moved);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pages_are_found_above_code_that_has_no_room_below),
        cmocka_unit_test(code_that_cannot_be_moved_runs_where_it_lies),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
