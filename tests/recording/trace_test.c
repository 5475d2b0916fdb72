/* Seeded properties of the writer and the reader: what is written is read back, and whatever a
 * damaged file holds, the reader either refuses it or keeps the promises of reader.h. */
#include "harness/output/profile_output.h"
#include "harness/record/assembly.h"
#include "harness/trace/format.h"
#include "harness/trace/summary.h"
#include "harness/trace/writer.h"
#include "support/random.h"
#include "tests/support/unit.h"

#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

enum {
    WINDOWS = 2,
    EPOCHS = 4,
    EVENTS = 60,
    OBJECTS = 24,
    REGIONS = 4,
    REGION_BYTES = 4096,
    HEAP_START = 1 << 30,
    RECORD_LIMIT_BYTES = 1 << 14,
    MUTATIONS = 2500
};

struct example {
    struct bb_trace_summary summary;
    struct bb_trace_object objects[EPOCHS][OBJECTS + 1];
    struct bb_trace_event events[EPOCHS][EVENTS];
    struct bb_trace_copy copies[EPOCHS][EVENTS];
    uint8_t records[RECORD_LIMIT_BYTES];
    size_t record_bytes;
};

static uint32_t below(struct bb_random *random, size_t bound) {
    return (uint32_t)bb_random_below(random, bound);
}

static void write_objects(struct bb_trace_writer *writer, struct bb_random *random,
                          struct bb_trace_object *objects) {
    uint64_t places[OBJECTS];
    for (size_t index = 0; index < OBJECTS; index++) {
        places[index] = HEAP_START + index * 512;
    }
    bb_random_shuffle(random, places, OBJECTS, sizeof *places);
    for (size_t number = 1; number <= OBJECTS; number++) {
        objects[number] = (struct bb_trace_object){.address = places[number - 1],
                                                   .size_bytes = 64 + 8 * below(random, 57),
                                                   .slots = below(random, 8),
                                                   .is_new = bb_random_one_in(random, 2)};
        assert_int_equal(bb_trace_write_object(writer, &objects[number]), number);
    }
}

static void write_event(struct bb_trace_writer *writer, struct bb_random *random,
                        uint32_t slot_bytes, struct bb_trace_event *event,
                        struct bb_trace_copy *copy) {
    unsigned kind = below(random, BB_TRACE_KINDS);
    *event = (struct bb_trace_event){.kind = (uint8_t)kind,
                                     .flags = (uint8_t)below(random, BB_TRACE_ALL_FLAGS + 1),
                                     .site = kind,
                                     .holder = 1 + below(random, OBJECTS)};
    if (kind != BB_TRACE_ALLOCATION) {
        event->offset_bytes = slot_bytes * below(random, 3);
        event->value = bb_trace_is_copy(kind) ? 1 + below(random, OBJECTS) : below(random, 5);
        event->old_value = bb_trace_is_store(kind) ? below(random, OBJECTS + 1) : 0;
    }
    *copy = (struct bb_trace_copy){slot_bytes * below(random, 3), 4, below(random, 3),
                                   below(random, 3), below(random, 5)};
    bb_trace_write_event(writer, event, copy);
}

static void make_example(struct example *example, uint64_t seed) {
    struct bb_random random = {seed};
    struct bb_trace_summary *summary = &example->summary;
    *summary = bb_trace_empty_summary();
    summary->windows = WINDOWS;
    summary->heap_start = HEAP_START;
    summary->heap_bytes = REGIONS * REGION_BYTES;
    summary->region_bytes = REGION_BYTES;
    summary->slot_bytes = seed % 2 ? 4 : 8;
    summary->array_header_bytes = 16;
    summary->mutator_ns = (int64_t)seed;

    struct bb_trace_writer *writer = bb_trace_writer_create();
    for (size_t epoch = 0; epoch < EPOCHS; epoch++) {
        bool opens = epoch % (EPOCHS / WINDOWS) == 0;
        if (opens) {
            bb_trace_write_window(writer, 1000 * epoch);
        }
        bb_trace_write_epoch(writer, opens ? BB_TRACE_WINDOW_OPENED : BB_TRACE_COLLECTED, epoch);
        for (unsigned kind = 0; opens && kind < BB_TRACE_KINDS; kind++) {
            bb_trace_write_site(writer, 100 - kind,
                                &(struct bb_trace_site){"a.B", "c", "d", kind, kind});
        }
        if (opens) {
            bb_trace_write_class(writer, 5, &(struct bb_trace_class){"a.E", BB_TRACE_INSTANCE});
        }
        bb_trace_write_regions(writer, 0, 1, BB_TRACE_EDEN);
        bb_trace_write_regions(writer, 1, 2, BB_TRACE_OLD);
        write_objects(writer, &random, example->objects[epoch]);
        for (size_t index = 0; index < EVENTS; index++) {
            bb_trace_write_thread(writer, (uint32_t)(50 - index % 3));
            write_event(writer, &random, (uint32_t)summary->slot_bytes,
                        &example->events[epoch][index], &example->copies[epoch][index]);
            example->events[epoch][index].thread = index % 3;
        }
    }
    struct bb_trace_frame frame = bb_trace_end_frame(writer, 1);
    example->record_bytes =
        ZSTD_decompress(example->records, RECORD_LIMIT_BYTES, frame.bytes, frame.size_bytes);
    assert_false(ZSTD_isError(example->record_bytes));
    bb_trace_writer_destroy(writer);
}

/* With a true checksum, so that damage to the records reaches the decoder. */
static int save(const struct example *example) {
    uint8_t frame[2 * RECORD_LIMIT_BYTES];
    ZSTD_CCtx *compressor = ZSTD_createCCtx();
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_checksumFlag, 1);
    size_t frame_bytes =
        ZSTD_compress2(compressor, frame, sizeof frame, example->records, example->record_bytes);
    ZSTD_freeCCtx(compressor);
    struct bb_trace_summary summary = example->summary;
    summary.window_bytes = (int64_t)frame_bytes;

    int descriptor = memfd_create("trace", 0);
    FILE *stream = fdopen(dup(descriptor), "w");
    bb_trace_write_header(stream);
    fwrite(frame, 1, frame_bytes, stream);
    bb_trace_write_summary(stream, &summary);
    assert_int_equal(fclose(stream), 0);
    return descriptor;
}

static bool open_trace(struct bb_trace *trace, int descriptor) {
    return bb_trace_open(trace, bb_format("/proc/self/fd/%d", descriptor).chars);
}

static void compare_epoch(const struct example *example, size_t number,
                          const struct bb_trace_epoch *epoch) {
    assert_int_equal(epoch->window, number / (EPOCHS / WINDOWS));
    assert_int_equal(epoch->pauses_before, number);
    assert_int_equal(epoch->object_count, OBJECTS + 1);
    for (size_t index = 1; index <= OBJECTS; index++) {
        const struct bb_trace_object *written = &example->objects[number][index];
        assert_int_equal(epoch->objects[index].address, written->address);
        assert_int_equal(epoch->objects[index].size_bytes, written->size_bytes);
        assert_int_equal(epoch->objects[index].slots, written->slots);
        assert_int_equal(bb_trace_is_young(epoch->objects[index].region),
                         written->address < HEAP_START + REGION_BYTES);
    }
    assert_int_equal(epoch->event_count, EVENTS);
    for (size_t index = 0; index < EVENTS; index++) {
        struct bb_trace_event event = epoch->events[index];
        if (bb_trace_is_copy(event.kind)) {
            assert_memory_equal(&epoch->copies[event.copy], &example->copies[number][index],
                                sizeof(struct bb_trace_copy));
            event.copy = 0;
        }
        assert_memory_equal(&event, &example->events[number][index], sizeof event);
    }
}

TEST(what_is_written_is_read_back) {
    static struct example example;
    for (uint64_t seed = 1; seed <= 40; seed++) {
        make_example(&example, seed);
        int descriptor = save(&example);
        struct bb_trace trace;
        assert_true(open_trace(&trace, descriptor));
        for (size_t number = 0; number < EPOCHS; number++) {
            const struct bb_trace_epoch *epoch = bb_trace_next_epoch(&trace);
            assert_string_equal(trace.fault.chars, "");
            compare_epoch(&example, number, epoch);
        }
        assert_null(bb_trace_next_epoch(&trace));
        assert_string_equal(trace.fault.chars, "");
        assert_int_equal(trace.site_count, BB_TRACE_KINDS);
        assert_int_equal(trace.summary.mutator_ns, seed);
        assert_int_equal(trace.summary.pause_ns, BB_TRACE_UNKNOWN);
        bb_trace_close(&trace);
        close(descriptor);
    }
}

static void check_promises(const struct bb_trace *trace, const struct bb_trace_epoch *epoch) {
    const struct bb_trace_object *objects = epoch->objects;
    uint64_t slot_bytes = (uint64_t)trace->summary.slot_bytes;
    for (size_t index = 1; index < epoch->object_count; index++) {
        uint64_t end = objects[index].address + objects[index].size_bytes;
        assert_in_range(objects[index].address, HEAP_START, end - 1);
        assert_true(end <= HEAP_START + REGIONS * REGION_BYTES);
        assert_true(epoch->regions[(end - 1 - HEAP_START) / REGION_BYTES] != BB_TRACE_FREE);
        assert_true(objects[index].class_index < trace->class_count);
        for (size_t other = 1; other < index; other++) {
            assert_true(objects[other].address >= end ||
                        objects[other].address + objects[other].size_bytes <=
                            objects[index].address);
        }
    }
    for (size_t index = 0; index < epoch->event_count; index++) {
        const struct bb_trace_event *event = &epoch->events[index];
        assert_true(event->kind < BB_TRACE_KINDS && event->site < trace->site_count &&
                    event->thread < trace->thread_count && event->value < epoch->object_count);
        assert_in_range(event->holder, 1, epoch->object_count - 1);
        uint64_t slots = event->kind != BB_TRACE_ALLOCATION;
        if (bb_trace_is_copy(event->kind)) {
            assert_true(event->copy < epoch->copy_count && event->value != 0);
            slots = epoch->copies[event->copy].length;
            assert_true(epoch->copies[event->copy].source_offset_bytes + slots * slot_bytes <=
                        objects[event->value].size_bytes);
        } else {
            assert_true(event->old_value < epoch->object_count);
        }
        assert_int_equal(event->offset_bytes % slot_bytes, 0);
        assert_true(event->offset_bytes + slots * slot_bytes <= objects[event->holder].size_bytes);
    }
}

/* Returns the fault. What is accepted is profiled too. */
static struct bb_text read_all(int descriptor) {
    struct bb_trace trace;
    open_trace(&trace, descriptor);
    for (const struct bb_trace_epoch *epoch; (epoch = bb_trace_next_epoch(&trace));) {
        check_promises(&trace, epoch);
    }
    struct bb_text fault = trace.fault;
    bb_trace_close(&trace);
    if (!fault.chars[0]) {
        open_trace(&trace, descriptor);
        struct bb_profile profile = bb_profile_trace(&trace);
        FILE *nowhere = fopen("/dev/null", "we");
        bb_print_profile(nowhere, &trace, &profile);
        bb_write_profile_csv(nowhere, &trace, &profile);
        fclose(nowhere);
        free(profile.sites);
        bb_trace_close(&trace);
    }
    return fault;
}

static void mutate(struct bb_random *random, uint8_t *bytes, size_t *size_bytes) {
    size_t place = below(random, *size_bytes);
    size_t length = bb_min(1 + below(random, 10), *size_bytes - place);
    switch (below(random, 6)) {
    case 0:
        bytes[place] ^= (uint8_t)(1 << below(random, 8));
        break;
    case 1:
        bytes[place] = (uint8_t)below(random, 32);
        break;
    case 2: /* a huge number */
        memset(bytes + place, 0xff, length);
        break;
    case 3:
        memmove(bytes + place, bytes + below(random, *size_bytes - length + 1), length);
        break;
    case 4:
        memmove(bytes + place, bytes + place + length, *size_bytes - place - length);
        *size_bytes -= length;
        break;
    default:
        *size_bytes = place + 1;
    }
}

TEST(damaged_records_are_refused_or_keep_the_promises) {
    static struct example originals[2];
    static struct example example;
    make_example(&originals[0], 1);
    make_example(&originals[1], 2);
    const char *asked = getenv("TRACE_MUTATIONS");
    uint64_t count = asked ? strtoull(asked, NULL, 10) : MUTATIONS;
    uint64_t accepted = 0;
    for (uint64_t seed = 0; seed < count; seed++) {
        struct bb_random random = bb_random_for(seed, 0);
        example = originals[seed % 2];
        for (size_t left = 1 + below(&random, 2); left > 0 && example.record_bytes > 0; left--) {
            mutate(&random, example.records, &example.record_bytes);
        }
        int descriptor = save(&example);
        accepted += !read_all(descriptor).chars[0];
        close(descriptor);
    }
    /* Both outcomes must be common, or the mutations test little. */
    assert_in_range(accepted, count / 20, count - count / 20);
}

TEST(a_file_that_is_cut_anywhere_says_so) {
    static struct example example;
    make_example(&example, 3);
    int descriptor = save(&example);
    for (off_t size_bytes = lseek(descriptor, 0, SEEK_END) - 1; size_bytes > 0; size_bytes--) {
        assert_int_equal(ftruncate(descriptor, size_bytes), 0);
        struct bb_text fault = read_all(descriptor);
        if (!strstr(fault.chars, "cut short")) {
            fail_msg("at %ld bytes: '%s'", (long)size_bytes, fault.chars);
        }
    }
    close(descriptor);
}

/* A few bits of a zstd frame mean nothing, so the rule is not that every change is refused. */
TEST(a_flipped_bit_never_changes_what_is_read) {
    static struct example example;
    make_example(&example, 4);
    int descriptor = save(&example);
    struct bb_random random = {4};
    for (off_t place = lseek(descriptor, 0, SEEK_END) - 1; place >= 0; place--) {
        uint8_t byte = 0;
        assert_int_equal(pread(descriptor, &byte, 1, place), 1);
        uint8_t flipped = byte ^ (uint8_t)(1 << below(&random, 8));
        assert_int_equal(pwrite(descriptor, &flipped, 1, place), 1);
        struct bb_trace trace;
        open_trace(&trace, descriptor);
        size_t number = 0;
        for (const struct bb_trace_epoch *epoch; (epoch = bb_trace_next_epoch(&trace));) {
            compare_epoch(&example, number++, epoch);
        }
        assert_int_equal(number, trace.fault.chars[0] ? 0 : EPOCHS);
        bb_trace_close(&trace);
        assert_int_equal(pwrite(descriptor, &byte, 1, place), 1);
    }
    close(descriptor);
}

TEST(the_windows_kept_are_spread_over_the_run) {
    static struct bb_spool_window windows[64];
    size_t count = 0;
    for (int64_t position = 1000; position < 10000000; position += position * 3 / 16) {
        windows[count].stores_before = position;
        windows[count++].size_bytes = 1;
    }
    bool is_chosen[BB_LENGTH(windows)];
    bb_choose_windows(windows, count, 10000000, 8, is_chosen);
    int quarters[4] = {0};
    for (size_t index = 0; index < count; index++) {
        quarters[windows[index].stores_before / 2500000] += is_chosen[index];
    }
    assert_int_equal(quarters[0] + quarters[1] + quarters[2] + quarters[3], 8);
    for (size_t quarter = 0; quarter < 4; quarter++) {
        assert_in_range(quarters[quarter], 1, 3);
    }

    windows[1].size_bytes = 0;
    bb_choose_windows(windows, 3, 2000, 8, is_chosen);
    assert_true(is_chosen[0] && !is_chosen[1] && is_chosen[2]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_is_written_is_read_back),
        cmocka_unit_test(damaged_records_are_refused_or_keep_the_promises),
        cmocka_unit_test(a_file_that_is_cut_anywhere_says_so),
        cmocka_unit_test(a_flipped_bit_never_changes_what_is_read),
        cmocka_unit_test(the_windows_kept_are_spread_over_the_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
