/* The missing loads, where pages are of each size. The test is linked with --wrap=getpagesize, and
 * takes the workbench's source so as to see its lines. */
#include "harness/counters/known_work.c" // NOLINT(bugprone-suspicious-include)
#include "tests/support/unit.h"

static int imagined_page_bytes;

// NOLINTNEXTLINE(bugprone-reserved-identifier)
int __wrap_getpagesize(void) {
    return imagined_page_bytes;
}

TEST(each_missing_load_has_a_page_and_a_line_of_its_own) {
    for (imagined_page_bytes = (int)sysconf(_SC_PAGESIZE); imagined_page_bytes <= 64 << 10;
         imagined_page_bytes *= 4) {
        struct bb_workbench *bench = bb_workbench_create(NULL);
        assert_null(bb_known_work_prepare(bench, BB_WORK_MISSING_LOADS));
        bool seen[LINES] = {false};
        void **line = bench->lines[0];
        for (size_t index = 0; index < LINES; index++, line = *line) {
            size_t page = (uintptr_t)line / (size_t)imagined_page_bytes % LINES;
            assert_false(seen[page]);
            seen[page] = true;
        }
        assert_ptr_equal(line, bench->lines[0]);
        for (enum bb_known_work work = 0; work < BB_KNOWN_WORKS; work++) {
            assert_true(bb_known_work_run(bench, work) > 0);
        }
        bb_workbench_destroy(bench);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_missing_load_has_a_page_and_a_line_of_its_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
