#include "harness/verify/story.h"

#include "harness/verify/script.h"
#include "queues/queue_set.h"
#include "runtime/gc/marker.h"
#include "runtime/heap/remembered_set.h"

#include <stdarg.h>
#include <stdio.h>

enum {
    LETTERS = 26,
    NAME_LIMIT = 4 * LETTERS,
    EVENT_LIMIT = 8,
    TABLE_LIMIT = BB_TABLE_LIMIT + 5,
};

struct table {
    struct bb_side_table table;
    const char *entry_name;
    bool shows_values;
};

/* Like accesses within one turn are told as one. */
struct event {
    const char *verb;
    const char *part; /* of the object: null for its slots */
    const struct bb_object *object;
    size_t first_slot;
    size_t last_slot;
    size_t count;
    struct bb_text detail; /* of the first */
};

static struct {
    struct bb_story *story;
    const struct bb_runtime *runtime;
    const struct bb_object *named[NAME_LIMIT];
    size_t name_count;
    const struct bb_object *last_touched;
    struct table tables[TABLE_LIMIT];
    size_t table_count;
    struct event events[EVENT_LIMIT];
    size_t event_count;
    bool has_more_events;
    unsigned buffering_thread; /* of the last line about a store buffer */
    size_t buffering_line_end;
    /* By thread, of its present operation. */
    bool wrote_slot[BB_SCHEDULED_THREADS];
    bool recorded[BB_SCHEDULED_THREADS];
} teller;

bool bb_story_is_told(void) {
    return teller.story;
}

static bool is_in_heap(const struct bb_heap *heap, const void *address) {
    return (uintptr_t)address - (uintptr_t)heap->base < heap->bytes;
}

bool bb_is_object(const struct bb_heap *heap, const void *address) {
    return is_in_heap(heap, address) && bb_heap_object_at(heap, address) == address;
}

static struct bb_text letter_of(const struct bb_object *object) {
    size_t index = 0;
    while (index < teller.name_count && teller.named[index] != object) {
        index++;
    }
    if (index == NAME_LIMIT) {
        return bb_format("0x%tx", (const char *)object - teller.runtime->heap.base);
    }
    teller.named[index] = object;
    teller.name_count = bb_max(teller.name_count, index + 1);
    return bb_format(index < LETTERS ? "%c" : "%c%zu", (char)('A' + index % LETTERS),
                     index / LETTERS);
}

struct bb_text bb_object_name(const struct bb_heap *heap, const struct bb_object *object) {
    static const char *const generations[] = {"old", "middle-aged", "young"};
    if (!object || !bb_is_object(heap, object)) {
        return object ? bb_format("%p, which is no object", (const void *)object)
                      : bb_format("null");
    }
    const char *generation = generations[bb_heap_generation(heap, object)];
    const char *kind = object->flags & BB_OBJECT_ARRAY ? "array" : "object";
    return teller.story ? bb_format("%s %s %s", generation, kind, letter_of(object).chars)
                        : bb_format("the %s %s at heap offset 0x%tx", generation, kind,
                                    (const char *)object - heap->base);
}

static void add_line(const char *who, struct bb_text what) {
    struct bb_story *story = teller.story;
    if (story->line_count < BB_STORY_LINE_LIMIT) {
        if (story->line_count > 0 &&
            strcmp(story->lines[story->line_count - 1].who, "pause") == 0 &&
            strcmp(who, "pause") != 0) {
            story->last_epoch_line = story->line_count;
        }
        struct bb_story_line *line = &story->lines[story->line_count++];
        snprintf(line->who, sizeof line->who, "%.11s", who);
        line->what = what;
    }
}

static struct bb_text thread_name(unsigned thread) {
    return thread == BB_COLLECTOR_THREAD ? bb_format("collector") : bb_format("thread %u", thread);
}

static void append_event(struct bb_text *text, const struct event *event) {
    bb_append(text, "%s%s", text->chars[0] ? "; " : "", event->verb);
    if (event->part) {
        bb_append(text, " the %s of", event->part);
    }
    if (event->object) {
        bb_append(text, " %s", letter_of(event->object).chars);
    }
    if (event->object && event->first_slot <= event->last_slot) {
        bb_append(text, event->first_slot == event->last_slot ? "[%zu]" : "[%zu..%zu]",
                  event->first_slot, event->last_slot);
    }
    bb_append(text, "%s", event->detail.chars);
    if (!event->object && event->detail.chars[0] && event->count > 1) {
        bb_append(text, " and %zu more", event->count - 1);
    }
}

static void tell_events(unsigned thread, bool operation_is_over) {
    struct bb_text text = {""};
    for (size_t index = 0; index < teller.event_count; index++) {
        append_event(&text, &teller.events[index]);
    }
    bb_append(&text, "%s", teller.has_more_events ? "; and more" : "");
    if (operation_is_over && teller.wrote_slot[thread] && !teller.recorded[thread] &&
        thread != BB_COLLECTOR_THREAD) {
        bb_append(&text, "%srecorded nothing", text.chars[0] ? "; " : "");
    }
    if (operation_is_over) {
        teller.wrote_slot[thread] = teller.recorded[thread] = false;
    }
    if (text.chars[0]) {
        add_line("", text);
    }
    teller.event_count = 0;
    teller.has_more_events = false;
}

void bb_tell(unsigned thread, const char *format, ...) {
    if (!teller.story) {
        return;
    }
    struct bb_text text;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text.chars, sizeof text.chars, format, arguments);
    va_end(arguments);
    tell_events(thread, true);
    add_line(thread_name(thread).chars, text);
}

void bb_tell_condition(struct bb_text condition) {
    if (teller.story) {
        add_line("given", condition);
    }
}

void bb_tell_pause(bool thorough, bool abandons) {
    if (teller.story) {
        const struct bb_marker *marker = teller.runtime->marker;
        bool marks = marker && marker->marking;
        add_line("pause",
                 bb_format("%s", abandons && marks ? "the marking is given up"
                                 : !thorough       ? "the epoch ends"
                                 : marks ? "one marking ends, and the next takes its snapshot"
                                         : "the collector finishes its work"));
    }
}

static void add_event(struct event event) {
    for (struct event *old = teller.events; old < teller.events + teller.event_count; old++) {
        if (old->verb == event.verb && old->part == event.part && old->object == event.object) {
            old->first_slot = bb_min(old->first_slot, event.first_slot);
            old->last_slot = bb_max(old->last_slot, event.last_slot);
            old->count++;
            return;
        }
    }
    event.count = 1;
    if (teller.event_count < EVENT_LIMIT) {
        teller.events[teller.event_count++] = event;
    } else {
        teller.has_more_events = true;
    }
}

static const char *end_of(const struct bb_object *object) {
    return (const char *)(object + 1) +
           bb_slot_count(object) * bb_slot_bytes(teller.runtime->heap.format.narrow);
}

/* The part of an object that lies in [from, to). It has no slots if only the header does. */
static struct event event_in(const struct bb_object *object, const char *from, const char *to) {
    size_t slot_bytes = bb_slot_bytes(teller.runtime->heap.format.narrow);
    const char *slots = (const char *)(object + 1);
    from = from > slots ? from : slots;
    to = to < end_of(object) ? to : end_of(object);
    return from < to ? (struct event){.object = object,
                                      .first_slot = (size_t)(from - slots) / slot_bytes,
                                      .last_slot = (size_t)(to - 1 - slots) / slot_bytes}
                     : (struct event){.object = object, .first_slot = SIZE_MAX};
}

static bool lies_in(const struct bb_object *object, const char *from, const char *to) {
    return object && (const char *)object < to && end_of(object) > from;
}

/* An entry is named after an object of the story that it describes. False if it is in no table. */
static bool find_entry(const void *address, struct event *event, const struct table **found) {
    const struct bb_heap *heap = &teller.runtime->heap;
    for (const struct table *table = teller.tables; table < teller.tables + teller.table_count;
         table++) {
        if ((const uint8_t *)address < bb_side_table_byte(table->table, heap->base) ||
            (const uint8_t *)address > bb_side_table_byte(table->table, bb_heap_end(heap) - 1)) {
            continue;
        }
        const char *from = bb_side_table_address(table->table, address);
        const char *to = bb_side_table_address(table->table, (const uint8_t *)address + 1);
        const struct bb_object *object = teller.last_touched;
        for (size_t index = teller.name_count; !lies_in(object, from, to) && index-- > 0;) {
            object = teller.named[index];
        }
        *event = lies_in(object, from, to) ? event_in(object, from, to)
                                           : (struct event){.detail = {" other memory"}};
        event->part = table->entry_name;
        *found = table;
        return true;
    }
    return false;
}

static bool is_in_buffer(const struct bb_queue *queue, const char *address) {
    return queue->entries && (uintptr_t)address - (uintptr_t)queue->entries <
                                 queue->set->options.buffer_entries * sizeof(void *);
}

/* A mutator's store of a heap address or a card's, anywhere but in the heap and in its locals. */
static void note_logging(unsigned index, const char *address) {
    const struct bb_heap *heap = &teller.runtime->heap;
    const struct bb_thread *thread = teller.runtime->threads[index];
    bool is_queued =
        is_in_buffer(&thread->satb_queue, address) || is_in_buffer(&thread->log_queue, address);
    const char *value = NULL;
    memcpy(&value, address, sizeof value);
    if (!is_queued &&
        (!is_in_heap(heap, value) || (uintptr_t)address - (uintptr_t)thread < sizeof *thread)) {
        return;
    }
    const struct bb_object *holder =
        is_in_heap(heap, value) ? bb_heap_object_at(heap, value) : NULL;
    struct event entry = {.verb = ""};
    const struct table *table;
    struct event event = {.verb = "logged"};
    if (find_entry(value, &entry, &table) || lies_in(holder, value, value + 1)) {
        entry = holder ? event_in(holder, value, value + 1) : entry;
        entry.verb = "";
        append_event(&event.detail, &entry);
    } else {
        event.detail = bb_format(" %s", bb_object_name(heap, (const void *)value).chars);
    }
    teller.recorded[index] = true;
    add_event(event);
}

static void touched(unsigned thread, struct bb_touch touch) {
    static const char *const verbs[] = {"read", "wrote", "atomically updated", "fence"};
    const struct bb_heap *heap = &teller.runtime->heap;
    const struct bb_object *object =
        is_in_heap(heap, touch.address) ? bb_heap_object_at(heap, touch.address) : NULL;
    bool writes = touch.kind == BB_TOUCH_WRITE || touch.kind == BB_TOUCH_ATOMIC;
    struct event event = {0};
    const struct table *table;
    if (lies_in(object, touch.address, touch.address + 1)) {
        event = event_in(object, touch.address, touch.address + touch.bytes);
        bool is_header = event.first_slot > event.last_slot;
        if (is_header && !writes && touch.address >= (const char *)&object->state) {
            return;
        }
        event.part = !is_header ? NULL : touch.address == (const char *)object ? "count" : "header";
        if (!is_header && touch.bytes < bb_slot_bytes(heap->format.narrow)) {
            event.detail =
                bb_format(" in parts of %zu byte%s", touch.bytes, &"s"[touch.bytes == 1]);
        }
        teller.last_touched = object;
        teller.wrote_slot[thread] |= writes && !is_header;
        teller.recorded[thread] |= writes && is_header;
    } else if (find_entry(touch.address, &event, &table)) {
        if (!writes && (!event.object || !table->shows_values)) {
            return;
        }
        if (table->shows_values && touch.bytes == 1) {
            bb_append(&event.detail, " (0x%02x)", *(const uint8_t *)touch.address);
        }
        teller.recorded[thread] |= writes;
    } else if (touch.kind != BB_TOUCH_FENCE) {
        if (writes && touch.bytes >= sizeof(void *) && thread != BB_COLLECTOR_THREAD) {
            note_logging(thread, touch.address);
        }
        return;
    }
    event.verb = verbs[touch.kind];
    add_event(event);
}

static void turn_begins(unsigned thread, bool resumes) {
    if (resumes) {
        add_line(thread_name(thread).chars, bb_format("goes on"));
    }
}

static void turn_ends(unsigned thread, bool interrupted, size_t buffered_stores) {
    tell_events(thread, !interrupted);
    if (interrupted) {
        add_line("", bb_format("and is interrupted here"));
    }
    if (buffered_stores == 1) {
        add_line("", bb_format("its last store is still in its store buffer, unseen by others"));
    } else if (buffered_stores > 1) {
        add_line("",
                 bb_format("its last %zu stores are still in its store buffer, unseen by others",
                           buffered_stores));
    }
    teller.buffering_thread = thread;
    teller.buffering_line_end = buffered_stores ? teller.story->line_count : 0;
}

static void drained(unsigned thread) {
    /* A delay that nobody could have noticed is not worth telling. */
    if (teller.buffering_thread == thread &&
        teller.buffering_line_end == teller.story->line_count) {
        teller.story->line_count--;
        teller.buffering_line_end = 0;
        return;
    }
    add_line(thread_name(thread).chars, bb_format("its store buffer drains"));
}

void bb_story_begin(struct bb_story *story) {
    static const struct bb_observer observer = {turn_begins, touched, turn_ends, drained};
    story->line_count = 0;
    teller.story = story;
    bb_scheduler_observe(&observer);
}

static void add_table(struct bb_side_table table, const char *entry_name, bool shows_values) {
    if (table.biased_base) {
        teller.tables[teller.table_count++] = (struct table){table, entry_name, shows_values};
    }
}

void bb_story_set_scene(const struct bb_runtime *runtime) {
    static const char *const entry_names[BB_TABLE_LIMIT] = {"table 0 entry", "table 1 entry",
                                                            "table 2 entry", "table 3 entry"};
    if (!teller.story) {
        return;
    }
    teller.runtime = runtime;
    struct bb_table_shape cards = {(uint8_t)runtime->settings.card_shift, 8, 0};
    add_table((struct bb_side_table){runtime->constants.card_base, cards}, "card", true);
    add_table((struct bb_side_table){runtime->constants.log_base, {BB_WORD_SHIFT, 1, 0}},
              "unlogged bits", true);
    for (size_t index = 0; index < BB_TABLE_LIMIT; index++) {
        add_table(runtime->tables[index], entry_names[index], true);
    }
    if (runtime->marker) {
        add_table(bb_snapshot_marks(&bb_marking_of(runtime->marker)->snapshot), "mark", false);
    }
    if (runtime->remembered) {
        add_table(runtime->remembered->slots, "remembered-set entry", false);
    }
}
