/* Lays a recorded epoch's objects out in our heap.
 *
 * Our header is larger than the program's, so the objects cannot all keep their addresses. Each
 * recorded region gets a region twice its size. In it, an object keeps its offset unless the one
 * before has pushed it on. So two objects share a region exactly if they did, and mostly share a
 * card or a cache line if they did. */
#include "harness/replay/draft.h"

#include "runtime/heap/heap.h"

enum {
    /* A cache line of the card table describes this much. Longer gaps are shortened by whole
     * multiples of it, which changes no sharing of lines and keeps the side tables small. */
    GAP_UNIT_BYTES = 32 << 10,
    /* More of an array of primitives than this is neither laid out nor cleared. */
    MOST_DATA_BYTES = 1 << 20
};

static const size_t generation_limit_bytes = (size_t)5 << 30;

static void use_object(struct bb_segment *segment, uint32_t number, uint8_t thread) {
    struct bb_draft_object *object = &segment->objects[number];
    object->planned.first_user = object->is_used ? object->planned.first_user : thread;
    object->is_shared |= object->planned.first_user != thread;
    object->is_used = true;
}

static uint64_t slot_key(uint32_t holder, uint32_t offset_bytes) {
    return (uint64_t)holder << 32 | offset_bytes;
}

const struct bb_draft_slot *bb_segment_slot(const struct bb_segment *segment,
                                            const struct bb_trace_event *event) {
    uint64_t key = slot_key(event->holder, event->offset_bytes);
    return &segment->slots[bb_number_map_probe(&segment->slot_numbers, key)->number - 1];
}

/* The slot at an offset in an object. An instance's fields are numbered as they are first met. */
static struct bb_draft_slot *slot_at(struct bb_segment *segment, uint32_t holder,
                                     uint32_t offset_bytes, uint32_t first_value, uint8_t thread) {
    uint64_t *number = bb_number_map_at(&segment->slot_numbers, slot_key(holder, offset_bytes));
    if (*number == 0) {
        struct bb_draft_object *object = &segment->objects[holder];
        bool is_array = segment->epoch->objects[holder].shape == BB_TRACE_REFERENCE_ARRAY &&
                        offset_bytes >= segment->draft->summary->array_header_bytes;
        uint32_t index = is_array ? bb_element_index(segment->draft->summary, offset_bytes)
                                  : object->fields_seen++;
        object->planned.slot_count = (uint32_t)bb_max(object->planned.slot_count, index + 1);
        /* A store that went unrecorded cannot be made in advance if either object is yet to come.
         */
        bool is_impossible =
            object->planned.is_allocated || segment->objects[first_value].planned.is_allocated;
        first_value = is_impossible ? 0 : first_value;
        segment->slots = bb_grow(segment->slots, segment->slot_count, sizeof *segment->slots);
        segment->slots[segment->slot_count] =
            (struct bb_draft_slot){.object = holder, .index = index, .first_value = first_value};
        *number = ++segment->slot_count;
        use_object(segment, first_value, thread);
    }
    return &segment->slots[*number - 1];
}

static void note_write(struct bb_segment *segment, struct bb_draft_slot *slot, uint8_t thread) {
    slot->has_two_writers |= slot->writer && slot->writer != thread + 1;
    segment->draft->plan.has_racing_copies |= slot->has_two_writers && slot->is_copied_to;
    slot->writer = thread + 1;
}

/* The trace has only the numbers of young and of old values that a copy moved. So a slot that no
 * other event has explained gets some object of that generation, which the epoch did not make. */
static uint32_t stand_in(const struct bb_segment *segment, uint32_t cursors[4], bool young) {
    const struct bb_trace_epoch *epoch = segment->epoch;
    enum {
        MOST_TRIED = 64
    };
    for (size_t tried = 0; tried < MOST_TRIED; tried++) {
        cursors[young] = cursors[young] % (uint32_t)(epoch->object_count - 1) + 1;
        const struct bb_trace_object *object = &epoch->objects[cursors[young]];
        if (!object->is_new && bb_trace_is_young(object->region) == young) {
            return cursors[2 + young] = cursors[young];
        }
    }
    return cursors[2 + young];
}

static void survey_copy(struct bb_segment *segment, const struct bb_trace_event *event,
                        uint8_t thread, uint32_t cursors[4]) {
    const struct bb_trace_copy *copy = &segment->epoch->copies[event->copy];
    uint32_t slot_bytes = (uint32_t)segment->draft->summary->slot_bytes;
    for (uint32_t index = 0; index < copy->length; index++) {
        bool is_null = index >= copy->young_values + copy->old_values;
        slot_at(segment, event->value, copy->source_offset_bytes + index * slot_bytes,
                is_null ? 0 : stand_in(segment, cursors, index < copy->young_values), thread);
    }
    for (uint32_t index = 0; index < copy->length; index++) {
        uint32_t overwritten =
            index < copy->overwritten_values
                ? stand_in(segment, cursors, copy->young_values > copy->old_values)
                : 0;
        struct bb_draft_slot *slot = slot_at(
            segment, event->holder, event->offset_bytes + index * slot_bytes, overwritten, thread);
        slot->is_copied_to = true;
        note_write(segment, slot, thread);
    }
}

static void survey(struct bb_segment *segment) {
    uint32_t cursors[4] = {0};
    for (size_t number = 0; number < segment->event_count; number++) {
        const struct bb_trace_event *event = &segment->epoch->events[number];
        uint8_t thread = segment->replay_threads[event->thread];
        if (event->kind == BB_TRACE_ALLOCATION) {
            /* The order of threads is approximate, so another may have used the object already. */
            segment->objects[event->holder].planned.is_allocated =
                !segment->objects[event->holder].is_used;
            segment->objects[event->holder].planned.maker = thread;
        }
        use_object(segment, event->holder, thread);
        use_object(segment, event->value, thread);
        if (event->kind == BB_TRACE_COPY) {
            survey_copy(segment, event, thread, cursors);
            segment->event_slots[number] =
                bb_element_index(segment->draft->summary, event->offset_bytes);
        } else if (event->kind < BB_TRACE_COPY) {
            bool is_store = bb_trace_is_store(event->kind);
            struct bb_draft_slot *slot =
                slot_at(segment, event->holder, event->offset_bytes,
                        is_store ? event->old_value : event->value, thread);
            segment->event_slots[number] = slot->index;
            if (is_store) {
                use_object(segment, event->old_value, thread);
                note_write(segment, slot, thread);
            }
        }
    }
}

static int by_address(const void *left, const void *right, void *epoch) {
    const struct bb_trace_object *objects = ((const struct bb_trace_epoch *)epoch)->objects;
    uint64_t first = objects[*(const uint32_t *)left].address;
    uint64_t second = objects[*(const uint32_t *)right].address;
    return (first > second) - (first < second);
}

/* Returns the bytes that it takes from its header on. */
static size_t give_shape(const struct bb_draft *draft, const struct bb_trace_object *recorded,
                         struct bb_planned_object *object) {
    const struct bb_heap heap = {.format.narrow = draft->plan.form.narrow};
    size_t recorded_slots_bytes = (size_t)recorded->slots * (size_t)draft->summary->slot_bytes;
    size_t other_bytes =
        recorded->size_bytes -
        bb_min(recorded->size_bytes, recorded_slots_bytes + sizeof(struct bb_object));
    object->slot_count =
        (uint32_t)bb_max(object->slot_count, bb_min(recorded->slots, recorded->size_bytes / 4));
    object->data_words = (uint32_t)(bb_min(other_bytes, MOST_DATA_BYTES) / sizeof(uint64_t));
    object->flags = recorded->shape == BB_TRACE_REFERENCE_ARRAY ? BB_OBJECT_ARRAY : 0;
    return bb_heap_placed_bytes(&heap,
                                (struct bb_shape){object->slot_count, 0, object->data_words});
}

static bool place(struct bb_segment *segment, const uint32_t *order, size_t count) {
    struct bb_draft *draft = segment->draft;
    uint64_t recorded_region_bytes = (uint64_t)draft->summary->region_bytes;
    uint64_t region = UINT64_MAX;
    size_t origin = 0; /* where the recorded region's first byte would be */
    for (size_t position = 0; position < count; position++) {
        const struct bb_trace_object *recorded = &segment->epoch->objects[order[position]];
        struct bb_draft_object *object = &segment->objects[order[position]];
        bool young = bb_trace_is_young(recorded->region);
        size_t *used_bytes = &draft->used_bytes[young];
        if (recorded->address / recorded_region_bytes != region) {
            region = recorded->address / recorded_region_bytes;
            origin = *used_bytes = bb_round_up(*used_bytes, (size_t)1 << draft->plan.region_shift);
        }
        size_t bytes = give_shape(draft, recorded, &object->planned);
        size_t lowest = *used_bytes + bb_heap_prefix_bytes(object->planned.slot_count);
        size_t offset = bb_max(origin + recorded->address % recorded_region_bytes, lowest);
        size_t skipped_bytes = (offset - lowest) / GAP_UNIT_BYTES * GAP_UNIT_BYTES;
        origin -= skipped_bytes;
        offset -= skipped_bytes;
        *used_bytes = offset + bytes;
        if (*used_bytes > generation_limit_bytes) {
            return false;
        }
        object->planned.operand =
            (uint32_t)(offset / sizeof(uint64_t) + 1) | (young ? BB_DRAFT_YOUNG : 0);
        /* To allocate resets a count, which is safe only if no other thread can hold the object. */
        object->planned.is_allocated &= !object->is_shared;
        draft->objects = bb_grow(draft->objects, draft->plan.object_count, sizeof *draft->objects);
        draft->objects[draft->plan.object_count++] = object->planned;
    }
    return true;
}

bool bb_segment_lay_out(struct bb_segment *segment) {
    survey(segment);
    uint32_t *order = bb_allocate(segment->epoch->object_count, sizeof *order);
    size_t count = 0;
    for (uint32_t number = 1; number < segment->epoch->object_count; number++) {
        order[count] = number;
        count += segment->objects[number].is_used;
    }
    qsort_r(order, count, sizeof *order, by_address, (void *)segment->epoch);
    bool fits = place(segment, order, count);
    free(order);
    return fits;
}
