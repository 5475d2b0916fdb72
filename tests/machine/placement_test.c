/* The check of where pages went, against a stand-in for a kernel that is moving them. */
#include "harness/machine/placement.h"
#include "tests/support/unit.h"

#include <errno.h>
#include <numa.h>
#include <numaif.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    RANGE_PAGES = 1200,
    MOVING_PAGE = 700, /* neither first in the range nor first in its batch */
};

static struct {
    const char *moving_page;
    unsigned moves_left;
    int node_afterwards;
} kernel;

long mbind(void *start, unsigned long len, int mode, const unsigned long *nmask,
           unsigned long maxnode, unsigned flags) {
    (void)start, (void)len, (void)mode, (void)nmask, (void)maxnode, (void)flags;
    return 0;
}

/* A move takes the page away until it is next used, so merely asking again does not help. */
static int node_of(void *page) {
    if (page != kernel.moving_page) {
        return 0;
    }
    if (kernel.moves_left > 0) {
        kernel.moves_left--;
        assert_int_equal(madvise(page, (size_t)getpagesize(), MADV_DONTNEED), 0);
    }
    unsigned char present = 0;
    assert_int_equal(mincore(page, 1, &present), 0);
    return present & 1 ? kernel.node_afterwards : -ENOENT;
}

int numa_move_pages(int pid, unsigned long count, void **pages, const int *nodes, int *status,
                    int flags) {
    (void)pid, (void)nodes, (void)flags;
    for (unsigned long index = 0; index < count; index++) {
        status[index] = node_of(pages[index]);
    }
    return 0;
}

static struct bb_text error_of_placing_on_node_0(unsigned moves, int node_afterwards) {
    static const struct bb_topology topology;
    struct bb_placement placement = {.topology = &topology, .policy = BB_PLACE_NODE};
    struct bb_pages pages = bb_placed_pages(&placement, 0);
    size_t page_bytes = bb_pages_page_bytes(&pages);
    char *range = bb_pages_reserve(&pages, RANGE_PAGES * page_bytes, 1);
    assert_non_null(range);
    kernel.moving_page = range + MOVING_PAGE * page_bytes;
    kernel.moves_left = moves;
    kernel.node_afterwards = node_afterwards;
    bb_pages_commit(&pages, range, RANGE_PAGES * page_bytes, 0);
    bb_pages_release(&pages);
    return placement.error;
}

TEST(a_page_that_is_being_moved_is_waited_for) {
    for (unsigned moves = 0; moves <= 3; moves++) {
        struct bb_text error = error_of_placing_on_node_0(moves, 0);
        assert_string_equal(error.chars, "");
    }
}

TEST(a_page_that_moves_to_another_node_fails_the_check) {
    struct bb_text error = error_of_placing_on_node_0(1, 1);
    assert_string_equal(error.chars, "only 1199 of 1200 pages went to node 0");
}

TEST(a_page_that_never_stays_is_named_as_the_cause) {
    struct bb_text error = error_of_placing_on_node_0(UINT32_MAX, 0);
    assert_string_equal(error.chars,
                        "placement could not be verified: the system keeps moving a page or "
                        "swapping it out");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_page_that_is_being_moved_is_waited_for),
        cmocka_unit_test(a_page_that_moves_to_another_node_fails_the_check),
        cmocka_unit_test(a_page_that_never_stays_is_named_as_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
