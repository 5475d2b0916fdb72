/* A plan while it is being made. Until every segment is laid out, nobody knows where the young
 * generation will begin, so the operand of a young object or slot has BB_DRAFT_YOUNG set. */
#ifndef BB_HARNESS_REPLAY_DRAFT_H
#define BB_HARNESS_REPLAY_DRAFT_H

#include "harness/replay/plan.h"
#include "support/number_map.h"

#define BB_DRAFT_YOUNG (UINT32_C(1) << 31)

struct bb_draft {
    struct bb_replay_plan plan;
    const struct bb_trace_summary *summary;
    struct bb_planned_object *objects;
    struct bb_step *steps;
    uint32_t *step_sites; /* as the trace numbers them, plus one; zero for a step that has none */
    uint32_t *loads;
    size_t used_bytes[2]; /* of the old generation and of the young */
    double work_shares;   /* of the timed slices */
};

/* What a segment needs to know of a recorded object. */
struct bb_draft_object {
    struct bb_planned_object planned;
    bool is_used;
    bool is_shared; /* between the replay's threads */
    uint32_t fields_seen;
};

/* What it needs to know of a slot. */
struct bb_draft_slot {
    uint32_t object;
    uint32_t index;
    uint32_t first_value; /* what it held when the segment began */
    uint8_t writer;       /* the last thread to write it, plus one */
    bool has_two_writers;
    bool is_copied_to;
};

/* Objects are named by their index in the epoch. */
struct bb_segment {
    struct bb_draft *draft;
    const struct bb_trace_epoch *epoch;
    size_t event_count;
    const uint8_t *replay_threads; /* by recorded thread */
    struct bb_draft_object *objects;
    struct bb_draft_slot *slots;
    size_t slot_count;
    struct bb_number_map slot_numbers;
    uint32_t *event_slots; /* for each event, the index of the slot in its holder */
};

/* Finds the objects and slots that the events use, and gives the objects their addresses. False if
 * they would take the heap past what an operand can address. */
bool bb_segment_lay_out(struct bb_segment *segment);

/* The slot that a load or a single store uses, once the segment is laid out. */
const struct bb_draft_slot *bb_segment_slot(const struct bb_segment *segment,
                                            const struct bb_trace_event *event);

/* Adds the steps of every thread to the draft. */
void bb_segment_add_steps(const struct bb_segment *segment, struct bb_planned_segment *planned);

/* The index of an array's element that lies at this offset. */
BB_INLINE uint32_t bb_element_index(const struct bb_trace_summary *summary, uint32_t offset_bytes) {
    return (uint32_t)(((int64_t)offset_bytes - summary->array_header_bytes) / summary->slot_bytes);
}

#endif
