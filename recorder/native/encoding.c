#include "recorder/native/encoding.h"

#include "harness/trace/format.h"
#include "harness/trace/writer.h"
#include "recorder/native/heap.h"
#include "recorder/native/sites.h"
#include "support/number_map.h"

#include <errno.h>
#include <pthread.h>
#include <unistd.h>

enum {
    FRAME_BYTES = 2 << 20,
    EVENTS_PER_STORE = 16, /* ends a window of a program that mostly loads */
    /* A small trace is worth more effort, and takes little. */
    SMALL_WINDOW_BYTES = 1 << 20,
    SMALL_WINDOW_LEVEL = 15,
    LARGE_WINDOW_LEVEL = 1,
};

/* One frame may compress by 40 and the next by 5, and a frame that does not fit is lost whole. */
static const double highest_planned_ratio = 4;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct bb_trace_writer *writer;
static int descriptor;
static int64_t file_bytes = sizeof(struct bb_spool);
static struct bb_number_map class_ids;

static struct {
    struct bb_spool_window *entry;
    uint32_t number; /* from 1 */
    int64_t stores, events, objects, epochs, decoded_bytes;
    size_t frame_bytes; /* of records, at which to end the frame */
    bool is_cut;        /* nothing more can go in */
    struct bb_number_map classes;
} window;

static struct {
    struct bb_number_map objects;
    size_t events;
    uint8_t *regions; /* as declared */
} epoch;

void bb_encoding_open(int spool_descriptor) {
    descriptor = spool_descriptor;
    writer = bb_trace_writer_create();
    epoch.regions = bb_allocate(bb_region_count(), 1);
}

/* Records seldom compress by less than `ratio`, so the last frames fill the window's share. */
static void plan_frame(double ratio) {
    ratio = ratio < highest_planned_ratio ? ratio : highest_planned_ratio;
    int64_t left_bytes = bb_spool->settings.window_bytes - window.entry->size_bytes;
    window.frame_bytes = bb_min(FRAME_BYTES, (size_t)(ratio * (double)left_bytes));
    window.is_cut |= left_bytes < bb_spool->settings.window_bytes / 32;
}

void bb_save_frame(void) {
    size_t record_bytes = bb_trace_pending_bytes(writer);
    if (record_bytes == 0) {
        return;
    }
    bool is_small = bb_spool->settings.window_bytes <= SMALL_WINDOW_BYTES;
    struct bb_trace_frame frame =
        bb_trace_end_frame(writer, is_small ? SMALL_WINDOW_LEVEL : LARGE_WINDOW_LEVEL);
    int64_t size_bytes = (int64_t)frame.size_bytes;
    window.decoded_bytes += (int64_t)record_bytes;
    /* Whatever whole frames a window has are a window too. */
    window.is_cut |= window.entry->size_bytes + size_bytes > bb_spool->settings.window_bytes ||
                     window.decoded_bytes > (int64_t)(BB_TRACE_DECODED_LIMIT_MIB - 1) * (1 << 20) /
                                                bb_spool->settings.window_count;
    if (window.is_cut) {
        return;
    }
    errno = ENOSPC; /* for a short write */
    if (pwrite(descriptor, frame.bytes, frame.size_bytes, file_bytes) != size_bytes) {
        bb_report_fault("cannot save a window in the temporary folder: %s", strerror(errno));
        window.is_cut = true;
        return;
    }
    file_bytes += size_bytes;
    window.entry->size_bytes += size_bytes;
    plan_frame(0.7 * (double)record_bytes / (double)size_bytes);
}

/* True if the window now has more of something than its share of a trace's limit. */
static bool passes(int64_t count, int64_t limit) {
    return count >= limit / bb_spool->settings.window_count;
}

static void cut_window(void) {
    bb_save_frame();
    window.is_cut = true;
}

void bb_encode_window(int64_t stores_before) {
    bb_number_map_clear(&window.classes);
    memset(&window, 0, sizeof window);
    window.entry = &bb_spool->windows[bb_spool->window_count];
    window.entry->stores_before = stores_before;
    window.entry->position = file_bytes;
    window.number = (uint32_t)++bb_spool->window_count;
    plan_frame(1.5);
    bb_trace_write_window(writer, (uint64_t)stores_before);
}

/* Within an epoch, a region changes only from free to in use. */
static void declare_regions(size_t first, size_t end) {
    while (first < end) {
        enum bb_trace_region type = epoch.regions[first] ? BB_TRACE_FREE : bb_region_type(first);
        size_t count = 1;
        while (type && first + count < end && !epoch.regions[first + count] &&
               bb_region_type(first + count) == type) {
            count++;
        }
        if (type) {
            bb_trace_write_regions(writer, first, count, type);
            memset(epoch.regions + first, (int)type, count);
        }
        first += count;
    }
}

void bb_encode_epoch(enum bb_trace_epoch_start start, int64_t pauses_before) {
    if (passes(window.epochs++, BB_TRACE_EPOCH_LIMIT)) {
        cut_window();
    }
    if (window.is_cut) {
        return;
    }
    bb_number_map_clear(&epoch.objects);
    epoch.events = 0;
    memset(epoch.regions, BB_TRACE_FREE, bb_region_count());
    bb_trace_write_epoch(writer, start, (uint64_t)pauses_before);
    declare_regions(0, bb_region_count());
    if (bb_trace_pending_bytes(writer) >= window.frame_bytes) {
        bb_save_frame();
    }
}

static uint32_t class_number(const struct bb_trace_object *object) {
    uintptr_t klass = bb_klass_of(object->address);
    uint64_t *number = bb_number_map_at(&window.classes, bb_klass_key(klass));
    if (!*number) {
        char name[BB_TRACE_NAME_LIMIT_BYTES + 1];
        bb_klass_name(klass, name, sizeof name);
        uint64_t *id = bb_number_map_at(&class_ids, bb_klass_key(klass));
        *id = *id ? *id : class_ids.count;
        *number = 1 + bb_trace_write_class(writer, (uint32_t)(*id % BB_TRACE_ID_LIMIT),
                                           &(struct bb_trace_class){name, object->shape});
    }
    return (uint32_t)*number - 1;
}

/* An object's number, and its size in the upper half. 0 for null, or one too large to declare. */
static uint64_t declare_object(uintptr_t address, bool is_new) {
    if (!address) {
        return 0;
    }
    uint64_t *entry = bb_number_map_at(&epoch.objects, address);
    struct bb_trace_object object;
    if (!*entry && bb_describe_object(address, &object)) {
        declare_regions(bb_region_of(address), bb_region_of(address + object.size_bytes - 1) + 1);
        object.class_index = class_number(&object);
        object.is_new = is_new;
        *entry = bb_trace_write_object(writer, &object) | (uint64_t)object.size_bytes << 32;
        window.objects++;
    }
    return *entry;
}

static void encode_event(const struct bb_raw_event *raw) {
    struct bb_site *site = bb_site_at(raw->site);
    if (site->window != window.number) {
        site->window = window.number;
        site->number = bb_trace_write_site(writer, raw->site, &site->description);
    }
    uint64_t holder = declare_object(raw->holder, raw->kind == BB_TRACE_ALLOCATION);
    struct bb_trace_event event = {.kind = (uint8_t)raw->kind,
                                   .flags = (uint8_t)raw->flags,
                                   .site = site->number,
                                   .holder = (uint32_t)holder,
                                   .offset_bytes = (uint32_t)raw->offset_bytes};
    event.value = (uint32_t)declare_object(raw->value, false);
    event.old_value = (uint32_t)declare_object(raw->old_value, false);
    if (raw->offset_bytes >= holder >> 32 || !event.value != !raw->value ||
        !event.old_value != !raw->old_value) {
        bb_spool->dropped_events++;
        return;
    }
    bb_trace_write_event(writer, &event, &raw->copy);
    window.stores += bb_trace_is_store(raw->kind);
}

void bb_encode_events(uint32_t thread_id, const struct bb_raw_event *events, size_t count) {
    pthread_mutex_lock(&lock);
    window.events += (int64_t)count;
    epoch.events += count;
    /* An event declares at most three objects. */
    if (passes(window.events, BB_TRACE_EVENT_LIMIT) ||
        passes(window.objects + 3 * (int64_t)count, BB_TRACE_OBJECT_LIMIT) ||
        bb_max(epoch.events, epoch.objects.count + 3 * count) >= BB_TRACE_EPOCH_SIZE_LIMIT) {
        cut_window();
    }
    if (!window.is_cut) {
        bb_trace_write_thread(writer, thread_id);
    }
    for (size_t index = 0; index < count && !window.is_cut; index++) {
        encode_event(&events[index]);
        if (bb_trace_pending_bytes(writer) >= window.frame_bytes) {
            bb_save_frame();
        }
    }
    pthread_mutex_unlock(&lock);
}

bool bb_is_window_full(void) {
    int64_t stores = bb_spool->settings.window_stores;
    return window.is_cut || window.stores >= stores || window.events >= EVENTS_PER_STORE * stores;
}
