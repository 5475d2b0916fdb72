/* The scalar and vector routines against plain definitions, with guard bytes on both sides. */
#include "runtime/gc/marker.h"
#include "support/random.h"
#include "tests/support/unit.h"
#include <barrierbench/bulk.h>

#include <stdlib.h>
#include <string.h>

enum {
    EXAMPLES = 4000,
    LONGEST = 700,
    MARGIN = 64,
    ROOM = LONGEST + 2 * MARGIN,
    GUARD = 0xa5
};

struct range {
    size_t first;
    size_t count;
    bool narrow;
    bool vector;
};

/* Every alignment, and mostly lengths near those at which the routines change gear. */
static struct range draw_range(struct bb_random *random, size_t example) {
    return (struct range){.first = MARGIN / 2 + bb_random_below(random, MARGIN),
                          .count = bb_random_below(random, example % 8 < 4 ? 70 : LONGEST),
                          .narrow = example & 1,
                          .vector = (example & 2) && bb_has_vectors()};
}

static struct bb_slot *fill_slots(struct bb_random *random, uint64_t *words, struct range range) {
    size_t nulls_in_four = bb_random_below(random, 5);
    for (size_t index = 0; index < ROOM; index++) {
        /* Either half of a wide reference may be zero. */
        uint64_t bits = (bb_random_next(random) | 1) << (range.narrow ? 0 : index % 2 * 32);
        bb_slot_store_bits(bb_slot_after((struct bb_slot *)words, index, range.narrow),
                           bb_random_below(random, 4) < nulls_in_four ? 0 : bits, range.narrow);
    }
    return bb_slot_after((struct bb_slot *)words, range.first, range.narrow);
}

TEST(a_recolouring_copy_stops_before_a_bad_slot) {
    const struct bb_recolouring colours = {.colour_mask = 0xffff, .colour = 0x10, .bad = 0x20};
    struct bb_random random = {4};
    for (size_t example = 0; example < EXAMPLES && bb_has_vectors(); example++) {
        uint64_t source[ROOM];
        uint64_t target[ROOM] = {0};
        size_t count = bb_random_below(&random, 40);
        size_t bad = bb_random_below(&random, 60);
        fill_slots(&random, source, (struct range){0});
        target[bad] = colours.bad;
        size_t done = bb_copy_recolouring((struct bb_slot *)target, (struct bb_slot *)source, count,
                                          &colours);
        assert_true(done <= bb_min(count, bad) && done + 4 > bb_min(count, bad));
        for (size_t index = 0; index < ROOM; index++) {
            uint64_t untouched = index == bad ? colours.bad : 0;
            assert_int_equal(target[index],
                             index < done ? source[index] >> 16 << 16 | 0x10 : untouched);
        }
    }
}

TEST(a_copy_writes_its_range_and_nothing_else) {
    struct bb_random random = {1};
    for (size_t example = 0; example < EXAMPLES; example++) {
        uint64_t source[ROOM];
        uint64_t target[ROOM];
        char expected[sizeof target];
        struct range range = draw_range(&random, example);
        struct bb_slot *from = fill_slots(&random, source, range);
        size_t slot_bytes = bb_slot_bytes(range.narrow);
        size_t offset_bytes = bb_random_below(&random, MARGIN) * slot_bytes;
        memset(target, GUARD, sizeof target);
        memset(expected, GUARD, sizeof expected);
        memcpy(expected + offset_bytes, from, range.count * slot_bytes);
        bb_copy_slots((struct bb_slot *)((char *)target + offset_bytes), from, range.count,
                      range.narrow, range.vector);
        assert_int_equal(memcmp(target, expected, sizeof target), 0);
    }
}

TEST(gathering_gives_the_references_in_order_within_its_room) {
    struct bb_random random = {2};
    for (size_t example = 0; example < EXAMPLES; example++) {
        uint64_t source[ROOM];
        void *entries[ROOM];
        struct range range = draw_range(&random, example);
        struct bb_slot *from = fill_slots(&random, source, range);
        for (size_t index = 0; index < ROOM; index++) {
            entries[index] = entries;
        }
        void **top = entries + LONGEST + MARGIN;
        void **lowest = bb_gather_references(top, from, range.count, range.narrow, range.vector);
        void **next = top;
        for (size_t index = 0; index < range.count; index++) {
            uint64_t bits =
                bb_slot_load_bits(bb_slot_after(from, index, range.narrow), range.narrow);
            if (bits) {
                assert_ptr_equal(*--next, bb_decode(bits, range.narrow));
            }
        }
        assert_ptr_equal(lowest, next);
        for (void **entry = entries; entry < entries + ROOM; entry++) {
            assert_true(*entry == entries || (entry < top && entry >= top - range.count));
        }
    }
}

static int by_address(const void *left, const void *right) {
    uintptr_t first = *(const uintptr_t *)left;
    uintptr_t second = *(const uintptr_t *)right;
    return (first > second) - (first < second);
}

TEST(the_vector_filter_keeps_just_the_old_unmarked_objects) {
    enum {
        GRANULES = 1024,
        OLD_GRANULES = 701
    };
    struct bb_random random = {5};
    char *base = (char *)(1 << 20);
    for (size_t example = 0; bb_has_vectors() && example < EXAMPLES / 10; example++) {
        uint64_t marks[GRANULES / 64];
        for (size_t word = 0; word < BB_LENGTH(marks); word++) {
            marks[word] = example % 5 < 2 ? -(uint64_t)(example % 5) : bb_random_next(&random);
        }
        struct bb_marking marking = {
            .snapshot.marks_base =
                (uintptr_t)marks - ((uintptr_t)base >> BB_OBJECT_GRANULE_SHIFT) / 8,
            .snapshot_end = base + (OLD_GRANULES << BB_OBJECT_GRANULE_SHIFT),
            .prefetches = example % 2};
        struct range range = draw_range(&random, example);
        void *entries[ROOM] = {0};
        void *expected[ROOM];
        size_t count = 0;
        size_t capacity = range.first + range.count;
        for (size_t index = range.first; index < capacity; index++) {
            size_t granule = bb_random_below(&random, GRANULES);
            entries[index] = expected[count] = base + (granule << BB_OBJECT_GRANULE_SHIFT);
            count += granule < OLD_GRANULES && !(marks[granule / 64] >> granule % 64 & 1);
        }
        size_t first = bb_marker_filter_by_vectors(&marking, entries, range.first, capacity);
        assert_int_equal(capacity - first, count);
        qsort(entries + first, count, sizeof(void *), by_address);
        qsort(expected, count, sizeof(void *), by_address);
        assert_int_equal(memcmp(entries + first, expected, count * sizeof(void *)), 0);
        for (size_t index = 0; index < ROOM; index++) {
            assert_true(!entries[index] || (index >= range.first && index < capacity));
        }
    }
}

TEST(a_scan_finds_the_first_other_byte_wherever_it_is) {
    struct bb_random random = {3};
    for (size_t example = 0; example < EXAMPLES / 10; example++) {
        uint8_t table[ROOM];
        struct range range = draw_range(&random, example);
        uint8_t value = (uint8_t)bb_random_next(&random);
        uint8_t *from = table + range.first;
        uint8_t *end = from + range.count;
        memset(table, value ^ 1, sizeof table);
        memset(from, value, range.count);
        assert_ptr_equal(bb_find_other_byte(from, end, value, range.vector), end);
        for (uint8_t *other = end; other-- > from;) {
            *other ^= (uint8_t)(1 << bb_random_below(&random, 8));
            assert_ptr_equal(bb_find_other_byte(from, end, value, range.vector), other);
            *other = example % 3 ? value : *other;
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_copy_writes_its_range_and_nothing_else),
        cmocka_unit_test(a_recolouring_copy_stops_before_a_bad_slot),
        cmocka_unit_test(gathering_gives_the_references_in_order_within_its_room),
        cmocka_unit_test(the_vector_filter_keeps_just_the_old_unmarked_objects),
        cmocka_unit_test(a_scan_finds_the_first_other_byte_wherever_it_is),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
