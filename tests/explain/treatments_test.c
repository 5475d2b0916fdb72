/* The untimed work of the reruns that take away mispredictions and side-table misses. */
#include "harness/causes/first_stores.h"
#include "harness/causes/table_warming.h"
#include "kernels/replay.h"
#include "support/random.h"
#include "tests/support/unit.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    HEAP_BYTES = 1 << 20,
    STORES = 4 * BB_SORTED_WINDOW_STORES,
    EPOCH_STORES = 5 * BB_SORTED_WINDOW_STORES / 2
};

/* Nothing here follows a reference, so the heap needs only its addresses. */
static const struct bb_heap heap = {.base = (char *)(64 << 20), .bytes = HEAP_BYTES};

struct store {
    uint64_t holder;
    uint64_t value;
};

static struct bb_stream stream_of(void *items, size_t bytes) {
    struct bb_stream stream = bb_stream_over(items, false);
    stream.end += bytes;
    return stream;
}

/* Notes, by each store's value, whether it is the first to its granule. Returns how often that
 * answer changes from one store to the next. */
static size_t find_firsts(const struct store *stores, size_t start, unsigned shift, bool *firsts) {
    static bool seen[HEAP_BYTES];
    memset(seen, 0, sizeof seen);
    size_t changes = 0;
    bool last = true;
    for (size_t done = 0; done < EPOCH_STORES; done++) {
        const struct store *store = &stores[(start + done) % STORES];
        size_t granule = (store->holder - (uintptr_t)heap.base) >> shift;
        firsts[store->value] = !seen[granule];
        changes += firsts[store->value] != last;
        last = firsts[store->value];
        seen[granule] = true;
    }
    return changes;
}

TEST(first_stores_come_first_for_every_granule_and_stay_first) {
    struct store original[STORES];
    struct store stores[STORES];
    struct bb_random random = {1};
    for (size_t index = 0; index < STORES; index++) {
        original[index] = (struct store){
            (uintptr_t)heap.base + 32 * bb_random_below(&random, HEAP_BYTES / 32), index};
    }
    for (int sorts = 0; sorts < 2; sorts++) {
        memcpy(stores, original, sizeof stores);
        struct bb_stream stream = stream_of(stores, sizeof stores);
        struct bb_store_sorter *sorter =
            bb_store_sorter_create(&heap, &stream, EPOCH_STORES, sorts);
        for (size_t epoch = 0; epoch < 4; epoch++) {
            size_t start = epoch * EPOCH_STORES % STORES;
            stream.cursor = (char *)&stores[start];
            bb_sort_first_stores(sorter);
            for (unsigned shift = 5; shift <= 11; shift++) {
                bool expected[STORES] = {0};
                bool found[STORES] = {0};
                size_t changes = find_firsts(original, start, shift, expected);
                size_t changes_left = find_firsts(stores, start, shift, found);
                /* One within each of the three windows, and one between each two. */
                assert_true(changes > 5 && (sorts ? changes_left <= 5 : changes_left == changes));
                assert_memory_equal(found, expected, sizeof found);
            }
        }
        bb_store_sorter_destroy(sorter);
    }
}

/* A table whose every page describes one eighth of a heap. Returns a bit for each page that was
 * read. */
static unsigned warmed_pages(const struct bb_heap *whole, struct bb_stream stream,
                             enum bb_loop loop, size_t operations) {
    size_t bytes = 8 * (size_t)getpagesize();
    char *entries = mmap(NULL, bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(entries, bytes, MADV_NOHUGEPAGE);
    struct bb_fast_tables tables = {
        {{(uintptr_t)entries - (uintptr_t)whole->base / 4, {.granule_shift = 2, .bits = 8}}}, 1};
    bb_warm_tables(&tables, whole, &stream, loop, operations);
    unsigned char is_resident[8];
    assert_int_equal(mincore(entries, bytes, is_resident), 0);
    munmap(entries, bytes);
    unsigned pages = 0;
    for (unsigned page = 0; page < 8; page++) {
        pages |= (is_resident[page] & 1U) << page;
    }
    return pages;
}

TEST(only_the_next_stores_entries_are_read) {
    uint32_t eighth_bytes = 4 * (uint32_t)getpagesize();
    const struct bb_heap whole = {.base = heap.base, .bytes = (size_t)8 * eighth_bytes};
    uintptr_t base = (uintptr_t)whole.base;
    struct store stores[] = {{base + eighth_bytes, 0},
                             {base + (size_t)2 * eighth_bytes, 0},
                             {base + (size_t)5 * eighth_bytes, base + (size_t)7 * eighth_bytes}};
    struct bb_stream stream = stream_of(stores, sizeof stores);
    stream.cursor = (char *)&stores[2];
    assert_int_equal(warmed_pages(&whole, stream, BB_LOOP_FIELD, 2), 1 << 5 | 1 << 7 | 1 << 1);

    uint32_t words = eighth_bytes / sizeof(uint64_t);
    struct bb_step steps[] = {
        {.kind = BB_STEP_ELEMENT_STORE, .object = 1, .index = 2 * words},
        {.kind = BB_STEP_COPY, .object = 3 * words + 1, .value = 4 * words + 1},
        {.object = 5 * words + 1},
        {.kind = BB_STEP_END, .index = 1},
        {.kind = BB_STEP_FIELD_STORE, .object = 6 * words + 1},
    };
    assert_int_equal(warmed_pages(&whole, stream_of(steps, sizeof steps), BB_LOOP_REPLAY, 1),
                     1 << 0 | 1 << 2 | 1 << 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(first_stores_come_first_for_every_granule_and_stay_first),
        cmocka_unit_test(only_the_next_stores_entries_are_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
