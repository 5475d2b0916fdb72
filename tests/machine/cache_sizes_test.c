/* --working-set on machines with other caches than this one's. */
#include "harness/cli/values.h"
#include "tests/support/unit.h"

#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static struct bb_topology topology = {.l1_bytes = 48 << 10, .last_level_bytes = 30 << 20};

TEST(a_cache_stands_for_its_size) {
    char text[] = "L1,0.5xl1,4 * LLC,0.1xL1,7K";
    const int64_t expected[] = {48 << 10, 24 << 10, 120 << 20, 5 << 10, 7 << 10};
    struct bb_value_list list = {.count = 0};
    bb_parse_axis(BB_AXIS_WORKING_SET, text, &topology, &list);
    assert_int_equal(list.count, BB_LENGTH(expected));
    assert_memory_equal(list.values, expected, sizeof expected);
}

TEST(a_cache_of_unknown_size_is_refused) {
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        char text[] = "2xL2";
        dup2(ends[1], STDERR_FILENO);
        bb_parse_axis(BB_AXIS_WORKING_SET, text, &topology, &(struct bb_value_list){.count = 0});
        _exit(0);
    }
    close(ends[1]);
    int status = 0;
    waitpid(child, &status, 0);
    char message[512] = "";
    assert_true(read(ends[0], message, sizeof message - 1) > 0);
    close(ends[0]);
    assert_int_equal(WEXITSTATUS(status), 2);
    assert_non_null(strstr(message, "does not report its L2 size; give one such as 32K"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cache_stands_for_its_size),
        cmocka_unit_test(a_cache_of_unknown_size_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
