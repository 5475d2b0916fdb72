#include "harness/trace/reader.h"

#include "harness/trace/format.h"
#include "harness/trace/frames.h"
#include "support/number_map.h"

struct window_site {
    uint32_t index;
    struct bb_trace_operands last;
};

struct extent {
    uint64_t start;
    uint64_t end;
};

struct bb_trace_decoder {
    struct bb_trace_frames frames;
    const uint8_t *next;
    const uint8_t *end;
    struct bb_trace_epoch epoch;
    bool is_in_epoch;
    int thread; /* negative until the epoch names one */

    /* For each id, 1 more than its index in the trace; 0 until it appears. */
    struct bb_number_map site_indices;
    struct bb_number_map class_indices;
    struct bb_number_map thread_indices;

    /* The window's. */
    uint64_t stores_before;
    bool has_epoch;
    struct bb_trace_history *history;
    struct window_site *sites;
    size_t site_count;
    uint32_t *classes;
    size_t class_count;

    /* So far, for the limits. */
    size_t window_count;
    size_t epoch_count;
    size_t event_count;
    size_t object_count;
    size_t name_bytes;
};

/* The first fault stands. After one, numbers read as 0, so callers need check only before they use
 * one as an index. */
static bool is_sound(const struct bb_trace *trace) {
    return !trace->fault.chars[0];
}

BB_SLOW_PATH static void fail(struct bb_trace *trace, const char *what, size_t limit) {
    if (is_sound(trace)) {
        trace->fault = limit ? bb_format("is past a limit: it has more than %zu %s", limit, what)
                             : bb_format("is corrupt: %s, in the frame that ends at byte %zu", what,
                                         trace->decoder->frames.position);
    }
    trace->decoder->next = trace->decoder->end;
}

BB_INLINE bool require(struct bb_trace *trace, bool holds, const char *otherwise) {
    if (BB_UNLIKELY(!holds)) {
        fail(trace, otherwise, 0);
    }
    return is_sound(trace);
}

BB_INLINE bool is_within(struct bb_trace *trace, size_t count, size_t limit, const char *things) {
    if (BB_UNLIKELY(count > limit)) {
        fail(trace, things, limit);
    }
    return is_sound(trace);
}

BB_INLINE uint64_t take(struct bb_trace *trace) {
    struct bb_trace_decoder *decoder = trace->decoder;
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 64 && decoder->next < decoder->end; shift += 7) {
        uint8_t byte = *decoder->next++;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            return number;
        }
    }
    fail(trace, "a number does not end", 0);
    return 0;
}

BB_INLINE uint32_t take_below(struct bb_trace *trace, uint64_t bound, const char *otherwise) {
    uint64_t number = take(trace);
    return require(trace, number < bound, otherwise) ? (uint32_t)number : 0;
}

static uint64_t *take_id(struct bb_trace *trace, struct bb_number_map *indices) {
    uint64_t id = take(trace);
    return bb_number_map_at(indices,
                            is_within(trace, id, BB_TRACE_ID_LIMIT - 1, "as an id") ? id + 1 : 1);
}

/* Null unless it is to be kept. */
static char *take_name(struct bb_trace *trace, bool is_kept) {
    struct bb_trace_decoder *decoder = trace->decoder;
    uint64_t length = take(trace);
    decoder->name_bytes += is_kept ? length + 1 : 0;
    if (!is_within(trace, length, BB_TRACE_NAME_LIMIT_BYTES, "bytes in a name") ||
        !is_within(trace, decoder->name_bytes, BB_TRACE_NAMES_LIMIT_BYTES, "bytes of names") ||
        !require(trace, length <= (size_t)(decoder->end - decoder->next), "a name does not end")) {
        return NULL;
    }
    char *name = NULL;
    if (is_kept) {
        name = memcpy(bb_checked(calloc(length + 1, 1)), decoder->next, length);
        bb_trace_make_printable(name, length);
    }
    decoder->next += length;
    return name;
}

static void read_window(struct bb_trace *trace) {
    struct bb_trace_decoder *decoder = trace->decoder;
    require(trace, decoder->window_count == 0 || decoder->has_epoch, "a window has no epoch");
    require(trace, (int64_t)++decoder->window_count <= trace->summary.windows,
            "there are more windows than the summary says");
    decoder->stores_before = take(trace);
    decoder->has_epoch = false;
    decoder->site_count = 0;
    decoder->class_count = 0;
    /* A short window touches few of its pages, which calloc leaves unmapped. */
    free(decoder->history);
    decoder->history = bb_checked(calloc(1, sizeof *decoder->history));
}

static void read_epoch(struct bb_trace *trace) {
    struct bb_trace_decoder *decoder = trace->decoder;
    struct bb_trace_epoch *epoch = &decoder->epoch;
    require(trace, decoder->window_count > 0, "an epoch lies outside any window");
    is_within(trace, ++decoder->epoch_count, BB_TRACE_EPOCH_LIMIT, "epochs");
    epoch->start = take_below(trace, BB_TRACE_EPOCH_STARTS, "an epoch starts in an unknown way");
    require(trace, decoder->has_epoch == (epoch->start != BB_TRACE_WINDOW_OPENED),
            "an epoch's start does not fit its place in the window");
    epoch->pauses_before = take(trace);
    epoch->window = decoder->window_count - 1;
    epoch->stores_before_window = decoder->stores_before;
    epoch->event_count = 0;
    epoch->copy_count = 0;
    epoch->objects = bb_grow(epoch->objects, 0, sizeof *epoch->objects);
    epoch->objects[0] = (struct bb_trace_object){0};
    epoch->object_count = 1;
    memset(epoch->regions, BB_TRACE_FREE, epoch->region_count);
    decoder->thread = -1;
    decoder->has_epoch = true;
    decoder->is_in_epoch = true;
}

static void read_regions(struct bb_trace *trace) {
    struct bb_trace_epoch *epoch = &trace->decoder->epoch;
    size_t first = take_below(trace, epoch->region_count, "a region lies outside the heap");
    size_t count = take_below(trace, epoch->region_count - first + 1, "regions run past the heap");
    uint32_t type = take_below(trace, BB_TRACE_REGION_TYPES, "a region is of an unknown type");
    for (size_t region = first; region < first + count && is_sound(trace); region++) {
        require(trace, type != BB_TRACE_FREE && epoch->regions[region] == BB_TRACE_FREE,
                "a region is declared free, or twice");
        epoch->regions[region] = (uint8_t)type;
    }
}

static void read_class(struct bb_trace *trace) {
    struct bb_trace_decoder *decoder = trace->decoder;
    uint64_t *index = take_id(trace, &decoder->class_indices);
    struct bb_trace_class description;
    description.shape = take_below(trace, BB_TRACE_SHAPES, "a class is of an unknown shape");
    description.name = take_name(trace, *index == 0);
    if (*index == 0) {
        trace->classes = bb_grow(trace->classes, trace->class_count, sizeof description);
        trace->classes[trace->class_count++] = description;
        *index = trace->class_count;
    }
    is_within(trace, decoder->class_count + 1, BB_TRACE_ID_LIMIT, "classes in a window");
    decoder->classes = bb_grow(decoder->classes, decoder->class_count, sizeof *decoder->classes);
    decoder->classes[decoder->class_count++] = (uint32_t)*index - 1;
}

static void read_site(struct bb_trace *trace) {
    struct bb_trace_decoder *decoder = trace->decoder;
    uint64_t *index = take_id(trace, &decoder->site_indices);
    struct bb_trace_site site;
    site.kind = take_below(trace, BB_TRACE_KINDS, "a site is of an unknown kind");
    site.line = take_below(trace, UINT32_MAX, "a line's number is too large");
    site.class_name = take_name(trace, *index == 0);
    site.method = take_name(trace, *index == 0);
    site.field = take_name(trace, *index == 0);
    if (*index == 0) {
        trace->sites = bb_grow(trace->sites, trace->site_count, sizeof site);
        trace->sites[trace->site_count++] = site;
        *index = trace->site_count;
    }
    is_within(trace, decoder->site_count + 1, BB_TRACE_ID_LIMIT, "sites in a window");
    decoder->sites = bb_grow(decoder->sites, decoder->site_count, sizeof *decoder->sites);
    decoder->sites[decoder->site_count++] = (struct window_site){.index = (uint32_t)*index - 1};
}

static void read_thread(struct bb_trace *trace) {
    uint64_t *index = take_id(trace, &trace->decoder->thread_indices);
    if (*index == 0) {
        *index = ++trace->thread_count;
        is_within(trace, trace->thread_count, BB_TRACE_THREAD_LIMIT, "threads");
    }
    trace->decoder->thread = (int)*index - 1;
}

static void read_object(struct bb_trace *trace, uint64_t base) {
    struct bb_trace_decoder *decoder = trace->decoder;
    struct bb_trace_epoch *epoch = &decoder->epoch;
    const struct bb_trace_summary *summary = &trace->summary;
    uint32_t class_number = take_below(trace, decoder->class_count, "an object has no class");
    uint32_t size =
        take_below(trace, UINT32_MAX / BB_TRACE_ADDRESS_UNIT_BYTES, "an object has 4 GiB or more");
    struct bb_trace_object object = {.size_bytes = size * BB_TRACE_ADDRESS_UNIT_BYTES};
    object.slots = take_below(trace, object.size_bytes / (uint64_t)summary->slot_bytes + 1,
                              "an object has more slots than fit in it");
    uint64_t start = decoder->history->object_ends[base] + bb_unzigzag(take(trace));
    decoder->history->object_ends[base] = start + size;
    object.address = start * BB_TRACE_ADDRESS_UNIT_BYTES;

    uint64_t offset = object.address - (uint64_t)summary->heap_start;
    uint64_t heap_bytes = (uint64_t)summary->heap_bytes;
    if (!require(trace, size > 0 && offset < heap_bytes && offset + object.size_bytes <= heap_bytes,
                 "an object is empty, or lies outside the heap") ||
        !is_within(trace, epoch->object_count, BB_TRACE_EPOCH_SIZE_LIMIT, "objects in an epoch") ||
        !is_within(trace, ++decoder->object_count, BB_TRACE_OBJECT_LIMIT, "objects")) {
        return;
    }
    int region_shift = __builtin_ctzll((uint64_t)summary->region_bytes);
    object.region = epoch->regions[offset >> region_shift];
    object.class_index = decoder->classes[class_number];
    object.shape = (uint8_t)trace->classes[object.class_index].shape;
    require(trace, object.region != BB_TRACE_FREE, "an object lies in a free region");
    epoch->objects = bb_grow(epoch->objects, epoch->object_count, sizeof object);
    bb_trace_make_recent(decoder->history, (uint32_t)epoch->object_count);
    epoch->objects[epoch->object_count++] = object;
}

static uint32_t take_reference(struct bb_trace *trace, uint32_t remembered, uint32_t *last) {
    struct bb_trace_decoder *decoder = trace->decoder;
    uint64_t code = take(trace);
    if (code == BB_REFERENCE_NULL) {
        return 0;
    }
    uint64_t object = remembered;
    if (code >= BB_REFERENCE_FIRST_DIFFERENCE) {
        object = *last + bb_unzigzag(code - BB_REFERENCE_FIRST_DIFFERENCE);
    } else if (code >= BB_REFERENCE_FIRST_RECENT) {
        object = decoder->history->recent[code - BB_REFERENCE_FIRST_RECENT];
    }
    if (!require(trace, object > 0 && object < decoder->epoch.object_count,
                 "an event names an object that was not declared")) {
        return 0;
    }
    bb_trace_make_recent(decoder->history, (uint32_t)object);
    return *last = (uint32_t)object;
}

static void require_slots(struct bb_trace *trace, uint32_t object, uint64_t offset_bytes,
                          uint64_t count) {
    uint64_t slot_bytes = (uint64_t)trace->summary.slot_bytes;
    uint64_t size_bytes = trace->decoder->epoch.objects[object].size_bytes;
    require(trace,
            object != 0 && (offset_bytes & (slot_bytes - 1)) == 0 &&
                offset_bytes + count * slot_bytes <= size_bytes,
            "a slot is not aligned, or lies outside its object");
}

static void read_copy(struct bb_trace *trace, struct bb_trace_event *event,
                      struct bb_trace_operands *last) {
    static const char too_many[] = "a copy has more values than slots";
    struct bb_trace_epoch *epoch = &trace->decoder->epoch;
    struct bb_trace_copy copy;
    event->value = take_reference(trace, last->value, &last->value);
    copy.source_offset_bytes =
        BB_TRACE_OFFSET_UNIT_BYTES *
        take_below(trace, UINT32_MAX / BB_TRACE_OFFSET_UNIT_BYTES, "an offset is too large");
    copy.length = take_below(trace, INT32_MAX, "a copy is too long");
    copy.young_values = take_below(trace, copy.length + 1, too_many);
    copy.old_values = take_below(trace, copy.length - copy.young_values + 1, too_many);
    copy.overwritten_values = take_below(trace, copy.length + 1, too_many);
    require_slots(trace, event->holder, event->offset_bytes, copy.length);
    require_slots(trace, event->value, copy.source_offset_bytes, copy.length);
    event->copy = (uint32_t)epoch->copy_count;
    epoch->copies = bb_grow(epoch->copies, epoch->copy_count, sizeof copy);
    epoch->copies[epoch->copy_count++] = copy;
}

static void read_access(struct bb_trace *trace, struct bb_trace_event *event,
                        struct bb_trace_operands *last) {
    struct bb_trace_decoder *decoder = trace->decoder;
    require_slots(trace, event->holder, event->offset_bytes, 1);
    uint32_t *slot = bb_trace_remembered(
        decoder->history, decoder->epoch.objects[event->holder].address + event->offset_bytes);
    if (bb_trace_is_store(event->kind)) {
        event->value = take_reference(trace, last->value, &last->value);
        event->old_value = take_reference(trace, *slot, &last->old_value);
    } else {
        event->value = take_reference(trace, *slot, &last->value);
    }
    *slot = event->value;
}

static void read_event(struct bb_trace *trace, unsigned kind, uint64_t flags) {
    struct bb_trace_decoder *decoder = trace->decoder;
    struct bb_trace_epoch *epoch = &decoder->epoch;
    uint32_t site = take_below(trace, decoder->site_count, "an event's site was not declared");
    if (!require(trace, decoder->thread >= 0, "an event has no thread") ||
        !is_within(trace, epoch->event_count + 1, BB_TRACE_EPOCH_SIZE_LIMIT,
                   "events in an epoch") ||
        !is_within(trace, ++decoder->event_count, BB_TRACE_EVENT_LIMIT, "events")) {
        return;
    }
    struct bb_trace_operands *last = &decoder->sites[site].last;
    struct bb_trace_event event = {.kind = (uint8_t)kind,
                                   .flags = (uint8_t)flags,
                                   .thread = (uint16_t)decoder->thread,
                                   .site = decoder->sites[site].index,
                                   .holder = take_reference(trace, last->holder, &last->holder)};
    if (kind == BB_TRACE_ALLOCATION) {
        require(trace, event.holder != 0, "an allocation has no object");
        epoch->objects[event.holder].is_new = true;
    } else {
        uint64_t offset_units = last->offset_units + bb_unzigzag(take(trace));
        require(trace, offset_units < UINT32_MAX / BB_TRACE_OFFSET_UNIT_BYTES,
                "an offset is too large");
        last->offset_units = (uint32_t)offset_units;
        event.offset_bytes = last->offset_units * BB_TRACE_OFFSET_UNIT_BYTES;
        (bb_trace_is_copy(kind) ? read_copy : read_access)(trace, &event, last);
    }
    epoch->events = bb_grow(epoch->events, epoch->event_count, sizeof event);
    epoch->events[epoch->event_count++] = event;
}

static void read_record_of_epoch(struct bb_trace *trace, unsigned type, uint64_t flags) {
    if (type >= BB_RECORD_FIRST_EVENT && type < BB_RECORD_FIRST_EVENT + BB_TRACE_KINDS) {
        read_event(trace, type - BB_RECORD_FIRST_EVENT, flags);
    } else if (type == BB_RECORD_OBJECT) {
        read_object(trace, flags);
    } else if (type == BB_RECORD_THREAD) {
        read_thread(trace);
    } else if (type == BB_RECORD_SITE) {
        read_site(trace);
    } else if (type == BB_RECORD_CLASS) {
        read_class(trace);
    } else if (require(trace, type == BB_RECORD_REGIONS, "a record is of an unknown type")) {
        read_regions(trace);
    }
}

static int compare_extents(const void *left, const void *right) {
    uint64_t starts[] = {((const struct extent *)left)->start,
                         ((const struct extent *)right)->start};
    return (starts[0] > starts[1]) - (starts[0] < starts[1]);
}

static void check_layout(struct bb_trace *trace) {
    const struct bb_trace_epoch *epoch = &trace->decoder->epoch;
    size_t count = epoch->object_count - 1;
    struct extent *extents = bb_allocate(count, sizeof *extents);
    for (size_t index = 0; index < count; index++) {
        const struct bb_trace_object *object = &epoch->objects[index + 1];
        uint64_t start = object->address - (uint64_t)trace->summary.heap_start;
        extents[index] = (struct extent){start, start + object->size_bytes};
    }
    qsort(extents, count, sizeof *extents, compare_extents);
    int shift = __builtin_ctzll((uint64_t)trace->summary.region_bytes);
    for (size_t index = 0; index < count && is_sound(trace); index++) {
        size_t first = extents[index].start >> shift;
        size_t regions = ((extents[index].end - 1) >> shift) - first + 1;
        require(trace, index == 0 || extents[index - 1].end <= extents[index].start,
                "two objects overlap");
        require(trace, !memchr(epoch->regions + first, BB_TRACE_FREE, regions),
                "an object reaches into a free region");
    }
    free(extents);
}

/* False at the end of the windows. */
static bool has_record(struct bb_trace *trace) {
    struct bb_trace_decoder *decoder = trace->decoder;
    struct bb_trace_frames *frames = &decoder->frames;
    while (is_sound(trace) && decoder->next == decoder->end) {
        if (frames->position >= frames->summary_position) {
            require(trace, (int64_t)decoder->window_count == trace->summary.windows,
                    "there are fewer windows than the summary says");
            return false;
        }
        trace->fault = bb_trace_frames_next(frames);
        decoder->next = frames->content;
        decoder->end = frames->content + frames->content_bytes;
    }
    return is_sound(trace);
}

static uint64_t largest_flags(unsigned type) {
    return type >= BB_RECORD_FIRST_EVENT ? BB_TRACE_ALL_FLAGS : type == BB_RECORD_OBJECT;
}

const struct bb_trace_epoch *bb_trace_next_epoch(struct bb_trace *trace) {
    struct bb_trace_decoder *decoder = trace->decoder;
    decoder->is_in_epoch = false;
    while (has_record(trace)) {
        const uint8_t *record = decoder->next;
        uint64_t head = take(trace);
        unsigned type = head % (1 << BB_RECORD_TYPE_BITS);
        uint64_t flags = head >> BB_RECORD_TYPE_BITS;
        if (!require(trace, flags <= largest_flags(type), "a record has unknown flags")) {
            break;
        }
        if (type != BB_RECORD_WINDOW && type != BB_RECORD_EPOCH) {
            if (require(trace, decoder->is_in_epoch, "a record lies outside any epoch")) {
                read_record_of_epoch(trace, type, flags);
            }
        } else if (decoder->is_in_epoch) {
            decoder->next = record;
            break;
        } else {
            (type == BB_RECORD_WINDOW ? read_window : read_epoch)(trace);
        }
    }
    if (decoder->is_in_epoch && is_sound(trace)) {
        check_layout(trace);
    }
    return decoder->is_in_epoch && is_sound(trace) ? &decoder->epoch : NULL;
}

bool bb_trace_open(struct bb_trace *trace, const char *path) {
    struct bb_trace_decoder *decoder = bb_checked(calloc(1, sizeof *decoder));
    *trace = (struct bb_trace){.decoder = decoder};
    trace->fault = bb_trace_frames_open(&decoder->frames, path, &trace->summary);
    if (is_sound(trace)) {
        decoder->epoch.region_count =
            (size_t)(trace->summary.heap_bytes / trace->summary.region_bytes);
        decoder->epoch.regions = bb_allocate(decoder->epoch.region_count, 1);
    }
    return is_sound(trace);
}

void bb_trace_close(struct bb_trace *trace) {
    struct bb_trace_decoder *decoder = trace->decoder;
    for (size_t index = 0; index < trace->site_count; index++) {
        free((char *)trace->sites[index].class_name);
        free((char *)trace->sites[index].method);
        free((char *)trace->sites[index].field);
    }
    for (size_t index = 0; index < trace->class_count; index++) {
        free((char *)trace->classes[index].name);
    }
    bb_trace_frames_close(&decoder->frames);
    bb_number_map_clear(&decoder->site_indices);
    bb_number_map_clear(&decoder->class_indices);
    bb_number_map_clear(&decoder->thread_indices);
    void *arrays[] = {decoder->history,       trace->sites,
                      trace->classes,         decoder->epoch.events,
                      decoder->epoch.objects, decoder->epoch.copies,
                      decoder->epoch.regions, decoder->sites,
                      decoder->classes,       decoder};
    for (size_t index = 0; index < BB_LENGTH(arrays); index++) {
        free(arrays[index]);
    }
}
