/* What a case takes where huge pages are 512 MiB, as they are over base pages of 64 KiB. */
#include "harness/cli/memory_check.h"
#include "harness/machine/placement.h"
#include "harness/plug_ins/registry.h"
#include "tests/support/made_up_files.h"

#include <sys/mman.h>
#include <unistd.h>

static const size_t huge_bytes = (size_t)512 << 20;

/* Counts the pages in place of filling them. One byte shows that each is taken. */
static const char *count_bytes(void *context, void *address, size_t bytes, unsigned thread_index) {
    (void)thread_index;
    *(size_t *)context += bytes;
    madvise(address, bytes, MADV_NOHUGEPAGE);
    for (size_t offset = 0; offset < bytes; offset += huge_bytes) {
        ((volatile char *)address)[offset] = 0;
    }
    return NULL;
}

TEST(small_structures_get_base_pages) {
    size_t taken_bytes = 0;
    struct bb_pages pages = {
        .page_bytes = huge_bytes, .place = count_bytes, .context = &taken_bytes};
    assert_non_null(bb_pages_allocate(&pages, 200, 0));
    char *list = bb_pages_reserve(&pages, 1 << 20, 1);
    char *table = bb_pages_reserve(&pages, 100 << 20, 1);
    bb_pages_commit(&pages, list, 8, 0);
    assert_int_equal(taken_bytes, 2 * getpagesize());
    bb_pages_commit(&pages, table + 5, 8, 0);
    assert_int_equal(taken_bytes, 2 * getpagesize() + huge_bytes);
    bb_pages_release(&pages);
}

TEST(the_memory_check_counts_whole_huge_pages_but_none_that_is_not_needed) {
    for (size_t index = 0; index < bb_workload_count(); index++) {
        size_t taken_bytes = 0;
        struct bb_world_plan plan = {
            .barrier = &bb_barrier_none,
            .workload = bb_workload_at(index),
            .settings = bb_default_settings,
            .pages = {.page_bytes = huge_bytes, .place = count_bytes, .context = &taken_bytes},
            .working_set_bytes = 256 << 10,
            .copy_length = 16};
        plan.settings.threads = 2;
        plan.settings.epoch_operations = 2048;
        struct bb_world world;
        assert_null(bb_world_build(&world, &plan));
        bb_world_destroy(&world);
        size_t checked_pages = bb_least_memory_bytes(&plan) / huge_bytes;
        assert_in_range(checked_pages, 2 * plan.settings.threads, 2 * (taken_bytes / huge_bytes));
    }
}

TEST(a_huge_page_that_there_is_no_room_for_is_left_untouched) {
    make_up_file("/proc/meminfo", "MemAvailable: 500000 kB");
    struct bb_placement placement = {.policy = BB_PLACE_UNBOUND};
    struct bb_pages pages = bb_placed_pages(&placement, huge_bytes);
    assert_non_null(bb_pages_allocate(&pages, 200, 0));
    assert_null(pages.error);
    void *table = bb_pages_allocate(&pages, 100 << 20, 0);
    assert_string_equal(pages.error,
                        "in whole huge pages of 512M, this case needs more than the 488 "
                        "MiB available; use fewer threads, or --pages small");
    unsigned char present = 0;
    assert_int_equal(mincore(table, 1, &present), 0);
    assert_false(present & 1);
    bb_pages_release(&pages);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_structures_get_base_pages),
        cmocka_unit_test(the_memory_check_counts_whole_huge_pages_but_none_that_is_not_needed),
        cmocka_unit_test(a_huge_page_that_there_is_no_room_for_is_left_untouched),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
