#include "harness/trace/writer.h"

#include "harness/trace/format.h"
#include "harness/trace/summary.h"

#include <zstd.h>

enum {
    RECORD_LIMIT_BYTES = 4 * (BB_TRACE_NAME_LIMIT_BYTES + 1)
};

struct bb_trace_writer {
    uint8_t *records;
    size_t record_bytes;
    size_t capacity_bytes;
    ZSTD_CCtx *compressor;
    void *frame;

    struct bb_trace_history history;
    struct bb_trace_operands *sites;
    uint32_t site_count;
    uint32_t class_count;
    uint64_t *addresses; /* of the epoch's objects, from number 1 */
    uint32_t object_count;
};

struct bb_trace_writer *bb_trace_writer_create(void) {
    struct bb_trace_writer *writer = bb_checked(calloc(1, sizeof *writer));
    writer->compressor = bb_checked(ZSTD_createCCtx());
    return writer;
}

void bb_trace_writer_destroy(struct bb_trace_writer *writer) {
    ZSTD_freeCCtx(writer->compressor);
    free(writer->records);
    free(writer->frame);
    free(writer->sites);
    free(writer->addresses);
    free(writer);
}

static void put(struct bb_trace_writer *writer, uint64_t number) {
    uint8_t *next = writer->records + writer->record_bytes;
    for (; number >= 0x80; number >>= 7) {
        *next++ = (uint8_t)(number | 0x80);
    }
    *next++ = (uint8_t)number;
    writer->record_bytes = (size_t)(next - writer->records);
}

static void put_name(struct bb_trace_writer *writer, const char *name) {
    size_t length = strnlen(name, BB_TRACE_NAME_LIMIT_BYTES);
    put(writer, length);
    memcpy(writer->records + writer->record_bytes, name, length);
    writer->record_bytes += length;
}

static void begin_record(struct bb_trace_writer *writer, unsigned type, unsigned flags) {
    if (writer->record_bytes + RECORD_LIMIT_BYTES > writer->capacity_bytes) {
        writer->capacity_bytes = 2 * (writer->capacity_bytes + RECORD_LIMIT_BYTES);
        writer->records = bb_checked(realloc(writer->records, writer->capacity_bytes));
    }
    put(writer, type | flags << BB_RECORD_TYPE_BITS);
}

void bb_trace_write_window(struct bb_trace_writer *writer, uint64_t stores_before) {
    memset(&writer->history, 0, sizeof writer->history);
    writer->site_count = 0;
    writer->class_count = 0;
    begin_record(writer, BB_RECORD_WINDOW, 0);
    put(writer, stores_before);
}

void bb_trace_write_epoch(struct bb_trace_writer *writer, enum bb_trace_epoch_start start,
                          uint64_t pauses_before) {
    writer->object_count = 0;
    begin_record(writer, BB_RECORD_EPOCH, 0);
    put(writer, start);
    put(writer, pauses_before);
}

void bb_trace_write_regions(struct bb_trace_writer *writer, size_t first, size_t count,
                            enum bb_trace_region type) {
    begin_record(writer, BB_RECORD_REGIONS, 0);
    put(writer, first);
    put(writer, count);
    put(writer, type);
}

uint32_t bb_trace_write_class(struct bb_trace_writer *writer, uint32_t id,
                              const struct bb_trace_class *description) {
    begin_record(writer, BB_RECORD_CLASS, 0);
    put(writer, id);
    put(writer, description->shape);
    put_name(writer, description->name);
    return writer->class_count++;
}

uint32_t bb_trace_write_site(struct bb_trace_writer *writer, uint32_t id,
                             const struct bb_trace_site *site) {
    begin_record(writer, BB_RECORD_SITE, 0);
    put(writer, id);
    put(writer, site->kind);
    put(writer, site->line);
    put_name(writer, site->class_name);
    put_name(writer, site->method);
    put_name(writer, site->field);
    writer->sites = bb_grow(writer->sites, writer->site_count, sizeof *writer->sites);
    writer->sites[writer->site_count] = (struct bb_trace_operands){0};
    return writer->site_count++;
}

uint32_t bb_trace_write_object(struct bb_trace_writer *writer,
                               const struct bb_trace_object *object) {
    /* New objects follow each other, so they get a base of their own. */
    uint64_t *base = &writer->history.object_ends[object->is_new];
    uint64_t start = object->address / BB_TRACE_ADDRESS_UNIT_BYTES;
    uint64_t size = object->size_bytes / BB_TRACE_ADDRESS_UNIT_BYTES;
    begin_record(writer, BB_RECORD_OBJECT, object->is_new);
    put(writer, object->class_index);
    put(writer, size);
    put(writer, object->slots);
    put(writer, bb_zigzag(start - *base));
    *base = start + size;

    writer->addresses = bb_grow(writer->addresses, writer->object_count, sizeof(uint64_t));
    writer->addresses[writer->object_count++] = object->address;
    bb_trace_make_recent(&writer->history, writer->object_count);
    return writer->object_count;
}

void bb_trace_write_thread(struct bb_trace_writer *writer, uint32_t id) {
    begin_record(writer, BB_RECORD_THREAD, 0);
    put(writer, id);
}

static void put_reference(struct bb_trace_writer *writer, uint32_t object, uint32_t remembered,
                          uint32_t *last) {
    if (object == 0) {
        put(writer, BB_REFERENCE_NULL);
        return;
    }
    unsigned place = bb_trace_make_recent(&writer->history, object);
    if (object == remembered) {
        put(writer, BB_REFERENCE_REMEMBERED);
    } else if (place < BB_TRACE_RECENT_OBJECTS) {
        put(writer, BB_REFERENCE_FIRST_RECENT + place);
    } else {
        put(writer, BB_REFERENCE_FIRST_DIFFERENCE + bb_zigzag((uint64_t)object - *last));
    }
    *last = object;
}

void bb_trace_write_event(struct bb_trace_writer *writer, const struct bb_trace_event *event,
                          const struct bb_trace_copy *copy) {
    struct bb_trace_operands *last = &writer->sites[event->site];
    begin_record(writer, BB_RECORD_FIRST_EVENT + event->kind, event->flags);
    put(writer, event->site);
    put_reference(writer, event->holder, last->holder, &last->holder);
    if (event->kind == BB_TRACE_ALLOCATION) {
        return;
    }
    uint32_t offset_units = event->offset_bytes / BB_TRACE_OFFSET_UNIT_BYTES;
    put(writer, bb_zigzag((uint64_t)offset_units - last->offset_units));
    last->offset_units = offset_units;

    if (bb_trace_is_copy(event->kind)) {
        put_reference(writer, event->value, last->value, &last->value);
        put(writer, copy->source_offset_bytes / BB_TRACE_OFFSET_UNIT_BYTES);
        put(writer, copy->length);
        put(writer, copy->young_values);
        put(writer, copy->old_values);
        put(writer, copy->overwritten_values);
        return;
    }
    uint32_t *slot = bb_trace_remembered(&writer->history, writer->addresses[event->holder - 1] +
                                                               event->offset_bytes);
    if (bb_trace_is_store(event->kind)) {
        put_reference(writer, event->value, last->value, &last->value);
        put_reference(writer, event->old_value, *slot, &last->old_value);
    } else {
        put_reference(writer, event->value, *slot, &last->value);
    }
    *slot = event->value;
}

size_t bb_trace_pending_bytes(const struct bb_trace_writer *writer) {
    return writer->record_bytes;
}

struct bb_trace_frame bb_trace_end_frame(struct bb_trace_writer *writer, int zstd_level) {
    size_t capacity_bytes = ZSTD_compressBound(writer->record_bytes);
    writer->frame = bb_checked(realloc(writer->frame, capacity_bytes));
    ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_compressionLevel, zstd_level);
    ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_checksumFlag, 1);
    size_t size_bytes = ZSTD_compress2(writer->compressor, writer->frame, capacity_bytes,
                                       writer->records, writer->record_bytes);
    if (ZSTD_isError(size_bytes)) {
        errx(BB_EXIT_FAILED, "zstd: %s", ZSTD_getErrorName(size_bytes));
    }
    writer->record_bytes = 0;
    return (struct bb_trace_frame){writer->frame, size_bytes};
}

void bb_trace_write_header(FILE *stream) {
    fprintf(stream, "%s%d\n", BB_TRACE_MAGIC, BB_TRACE_VERSION);
}

void bb_trace_write_summary(FILE *stream, const struct bb_trace_summary *summary) {
    struct bb_trace_writer *writer = bb_trace_writer_create();
    char *text = NULL;
    FILE *memory = bb_checked(open_memstream(&text, &writer->record_bytes));
    bb_trace_print_summary(memory, summary);
    fclose(memory);
    writer->records = bb_checked(text);
    struct bb_trace_frame frame = bb_trace_end_frame(writer, ZSTD_CLEVEL_DEFAULT);
    fwrite(frame.bytes, 1, frame.size_bytes, stream);
    bb_trace_writer_destroy(writer);
}
