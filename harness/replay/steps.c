/* Turns one thread's recorded events into steps, leaving out what a compiler would. */
#include "harness/replay/draft.h"

enum {
    MOST_LOADS_IN_STEP = 200,
    /* A compiler keeps a value in a register rather than load it again this soon. */
    REMEMBERED_SLOTS = 8
};

struct pending_load {
    uint32_t operand;
    uint32_t holder;
    uint32_t value;
};

struct writer {
    const struct bb_segment *segment;
    struct bb_draft *draft;
    unsigned thread;
    struct pending_load loads[MOST_LOADS_IN_STEP]; /* since the last step */
    size_t load_count;
    uint32_t chain_end; /* the object that the last chain of loads led to */
    uint32_t recent_slots[REMEMBERED_SLOTS];
    size_t accesses;
    size_t stores; /* since the last collection, with each copied element as one */
    size_t allocations;
    size_t work_shares;
};

static uint32_t operand_of(const struct writer *writer, uint32_t object) {
    return writer->segment->objects[object].planned.operand;
}

static uint32_t slot_operand(const struct writer *writer, uint32_t holder, uint32_t index) {
    uint32_t operand = operand_of(writer, holder);
    size_t offset_bytes = ((operand & ~BB_DRAFT_YOUNG) - 1) * sizeof(uint64_t) +
                          sizeof(struct bb_object) +
                          index * bb_slot_bytes(writer->draft->plan.form.narrow);
    return (uint32_t)(offset_bytes / 4) | (operand & BB_DRAFT_YOUNG);
}

static void append_step(struct bb_draft *draft, struct bb_step step, uint32_t site_plus_one) {
    size_t count = draft->plan.step_count++;
    draft->steps = bb_grow(draft->steps, count, sizeof step);
    draft->step_sites = bb_grow(draft->step_sites, count, sizeof *draft->step_sites);
    draft->steps[count] = step;
    draft->step_sites[count] = site_plus_one;
}

static void append_load(struct bb_draft *draft, uint32_t operand) {
    draft->loads = bb_grow(draft->loads, draft->plan.load_count, sizeof operand);
    draft->loads[draft->plan.load_count++] = operand;
}

/* Flags the loads that lead to an object: the last to give it, the last before that to give its
 * holder, and so on. Returns how many. */
static size_t find_chain(const struct writer *writer, uint32_t object, bool *is_chained) {
    size_t length = 0;
    for (size_t index = writer->load_count; index-- > 0;) {
        is_chained[index] = writer->loads[index].value == object;
        object = is_chained[index] ? writer->loads[index].holder : object;
        length += is_chained[index];
    }
    return length;
}

/* The step gets the loads since the last one. Its chain is the one that leads to its holder, or if
 * there is none, to the last value loaded. */
static void add_step(struct writer *writer, struct bb_step step,
                     const struct bb_trace_event *event) {
    bool is_chained[MOST_LOADS_IN_STEP];
    size_t count = writer->load_count;
    size_t chained = find_chain(writer, event->holder, is_chained);
    bool leads_to_holder = chained > 0 || event->holder == writer->chain_end;
    if (chained == 0 && count > 0) {
        chained = find_chain(writer, writer->loads[count - 1].value, is_chained);
    }
    for (size_t index = 0; index < count; index++) {
        if (!is_chained[index]) {
            append_load(writer->draft, writer->loads[index].operand);
        }
    }
    step.starts_chain = !leads_to_holder && step.kind != BB_STEP_ALLOCATE;
    for (size_t index = 0, seen = 0; index < count; index++) {
        if (is_chained[index]) {
            step.starts_chain =
                seen++ == 0 ? writer->loads[index].holder != writer->chain_end : step.starts_chain;
            writer->chain_end = writer->loads[index].value;
            append_load(writer->draft, writer->loads[index].operand);
        }
    }
    step.loose_loads = (uint8_t)(count - chained);
    step.chained_loads = (uint8_t)chained;
    step.work_shares = (uint8_t)(count + 1);
    writer->work_shares += step.work_shares;
    writer->load_count = 0;
    append_step(writer->draft, step, event->site + 1);
}

/* True if it was among the last few that the thread used. */
static bool note_slot(struct writer *writer, uint32_t operand) {
    for (size_t index = 0; index < REMEMBERED_SLOTS; index++) {
        if (writer->recent_slots[index] == operand) {
            return true;
        }
    }
    writer->recent_slots[writer->accesses++ % REMEMBERED_SLOTS] = operand;
    return false;
}

static void add_load(struct writer *writer, const struct bb_trace_event *event, uint32_t index) {
    uint32_t operand = slot_operand(writer, event->holder, index);
    if ((event->flags & BB_TRACE_CONSTANT) ||
        (note_slot(writer, operand) && !(event->flags & BB_TRACE_VOLATILE))) {
        return;
    }
    writer->loads[writer->load_count++] =
        (struct pending_load){operand, event->holder, event->value};
    if (writer->load_count == MOST_LOADS_IN_STEP) {
        add_step(writer, (struct bb_step){.kind = BB_STEP_LOADS}, event);
    }
}

static bool has_fresh_holder(const struct writer *writer, const struct bb_trace_event *event) {
    return (event->flags & BB_TRACE_FRESH_HOLDER) &&
           (operand_of(writer, event->holder) & BB_DRAFT_YOUNG);
}

static bool is_forbidden_race(const struct writer *writer, const struct bb_trace_event *event) {
    return writer->draft->plan.form.forbids_slot_races &&
           bb_segment_slot(writer->segment, event)->has_two_writers;
}

/* A volatile store has a fence on both sides of a case, and becomes an exchange. So does a store
 * that a program would need a lock for, under this barrier. */
static void add_store(struct writer *writer, const struct bb_trace_event *event,
                      struct bb_step step) {
    step.value = operand_of(writer, event->value);
    note_slot(writer, slot_operand(writer, event->holder, step.index));
    writer->stores++;
    if (event->kind >= BB_TRACE_CAS || (event->flags & BB_TRACE_VOLATILE) ||
        is_forbidden_race(writer, event)) {
        /* The trace lacks what a failed one expected. The holder is as good as any wrong guess. */
        uint32_t wrong = event->old_value == event->holder ? 0 : event->holder;
        uint32_t expected = event->flags & BB_TRACE_FAILED ? wrong : event->old_value;
        step.kind = BB_STEP_ATOMIC;
        add_step(writer, step, event);
        append_step(writer->draft,
                    (struct bb_step){.index = event->kind != BB_TRACE_CAS,
                                     .value = operand_of(writer, expected)},
                    0);
        return;
    }
    if (has_fresh_holder(writer, event) && !event->old_value) {
        step.kind = BB_STEP_INITIALISE;
    } else if ((event->flags & BB_TRACE_CONSTANT) && !event->value) {
        step.kind = BB_STEP_NULL_STORE;
    } else {
        step.kind = step.is_element ? BB_STEP_ELEMENT_STORE : BB_STEP_FIELD_STORE;
    }
    add_step(writer, step, event);
}

static void add_event(struct writer *writer, size_t number) {
    const struct bb_segment *segment = writer->segment;
    const struct bb_trace_event *event = &segment->epoch->events[number];
    const struct bb_planned_object *holder = &segment->objects[event->holder].planned;
    struct bb_step step = {.is_element = holder->flags & BB_OBJECT_ARRAY,
                           .object = holder->operand,
                           .index = segment->event_slots[number]};
    if (bb_trace_is_load(event->kind)) {
        add_load(writer, event, step.index);
    } else if (bb_trace_is_store(event->kind)) {
        add_store(writer, event, step);
    } else if (event->kind == BB_TRACE_ALLOCATION && holder->is_allocated &&
               segment->epoch->objects[event->holder].is_new) {
        size_t slots_bytes = holder->slot_count * bb_slot_bytes(writer->draft->plan.form.narrow);
        step.kind = BB_STEP_ALLOCATE;
        step.index = (uint32_t)bb_divide_up(slots_bytes, sizeof(uint64_t)) + holder->data_words;
        writer->allocations++;
        add_step(writer, step, event);
    } else if (event->kind == BB_TRACE_COPY && segment->epoch->copies[event->copy].length > 0) {
        const struct bb_trace_copy *copy = &segment->epoch->copies[event->copy];
        bool is_fresh = has_fresh_holder(writer, event) && event->holder != event->value &&
                        !copy->overwritten_values;
        step.kind = is_fresh ? BB_STEP_FRESH_COPY : BB_STEP_COPY;
        step.value = copy->length;
        writer->stores += copy->length;
        add_step(writer, step, event);
        append_step(writer->draft,
                    (struct bb_step){.object = operand_of(writer, event->value),
                                     .index = bb_element_index(writer->draft->summary,
                                                               copy->source_offset_bytes)},
                    0);
    }
}

static void end_run(struct writer *writer) {
    append_step(writer->draft,
                (struct bb_step){.kind = BB_STEP_END, .index = BB_REPLAY_SLICE_STORES}, 0);
}

static void end_epoch(struct writer *writer) {
    struct bb_replay_plan *plan = &writer->draft->plan;
    plan->epoch_stores = bb_max(plan->epoch_stores, writer->stores);
    plan->epoch_allocations = bb_max(plan->epoch_allocations, writer->allocations);
    writer->stores = 0;
}

/* Gives the first values back to the slots that the segment writes, or to those that it does not.
 * A slot's writer does that, or a barrier would see references change threads where none did. */
static void add_restoring_run(struct writer *writer, bool written) {
    const struct bb_segment *segment = writer->segment;
    for (const struct bb_draft_slot *slot = segment->slots;
         slot < segment->slots + segment->slot_count; slot++) {
        const struct bb_planned_object *holder = &segment->objects[slot->object].planned;
        if (written ? slot->writer == writer->thread + 1
                    : !slot->writer && slot->first_value && holder->maker == writer->thread) {
            struct bb_step step = {.kind = holder->flags & BB_OBJECT_ARRAY ? BB_STEP_ELEMENT_STORE
                                                                           : BB_STEP_FIELD_STORE,
                                   .object = holder->operand,
                                   .index = slot->index,
                                   .value = operand_of(writer, slot->first_value)};
            append_step(writer->draft, step, 0);
            writer->stores++;
        }
    }
    end_run(writer);
    end_epoch(writer);
}

/* A slice ends after so many stores by all threads together, so the threads keep their order. */
static void add_slices(struct writer *writer, const struct bb_planned_segment *planned) {
    const struct bb_segment *segment = writer->segment;
    size_t slice_stores = (size_t)BB_REPLAY_SLICE_STORES * writer->draft->plan.form.threads;
    size_t stores = 0;
    for (size_t number = 0; number < segment->event_count; number++) {
        const struct bb_trace_event *event = &segment->epoch->events[number];
        if (segment->replay_threads[event->thread] == writer->thread) {
            add_event(writer, number);
        }
        if (bb_trace_is_store(event->kind) && ++stores % slice_stores == 0) {
            end_run(writer);
            writer->work_shares =
                stores / slice_stores <= planned->warming_slices ? 0 : writer->work_shares;
        }
    }
    writer->draft->work_shares += (double)writer->work_shares;
    end_epoch(writer);
}

void bb_segment_add_steps(const struct bb_segment *segment, struct bb_planned_segment *planned) {
    struct bb_draft *draft = segment->draft;
    for (unsigned thread = 0; thread < draft->plan.form.threads; thread++) {
        struct writer writer = {.segment = segment, .draft = draft, .thread = thread};
        planned->threads[thread].loads = draft->plan.load_count;
        planned->threads[thread].filling = draft->plan.step_count;
        add_restoring_run(&writer, false);
        planned->threads[thread].rewinding = draft->plan.step_count;
        add_restoring_run(&writer, true);
        planned->threads[thread].running = draft->plan.step_count;
        add_slices(&writer, planned);
    }
}
