#include "harness/trace/unexplained.h"

#include "support/number_map.h"

/* Times are 1 more than an event's index, so 0 is never. */
struct holder {
    uint32_t thread; /* 1 more than the first to use it */
    uint32_t copied_time;
    bool is_shared;
    bool is_allocated;
};

void bb_count_unexplained(const struct bb_trace_epoch *epoch, int64_t *checked_accesses,
                          int64_t *unexplained_values) {
    struct holder *holders = bb_allocate(epoch->object_count, sizeof *holders);
    for (size_t index = 0; index < epoch->event_count; index++) {
        const struct bb_trace_event *event = &epoch->events[index];
        struct holder *holder = &holders[event->holder];
        holder->is_shared |= holder->thread && holder->thread != event->thread + 1U;
        holder->thread = event->thread + 1U;
    }

    /* For each slot, the time of its last access in the upper half, and its value in the lower. */
    struct bb_number_map slots = {0};
    for (uint32_t time = 1; time <= epoch->event_count; time++) {
        const struct bb_trace_event *event = &epoch->events[time - 1];
        struct holder *holder = &holders[event->holder];
        if (event->kind == BB_TRACE_ALLOCATION) {
            holder->is_allocated = true;
        } else if (bb_trace_is_copy(event->kind)) {
            holder->copied_time = time;
        } else if (!holder->is_shared) {
            uint64_t *slot =
                bb_number_map_at(&slots, (uint64_t)event->holder << 32 | event->offset_bytes);
            uint32_t found = bb_trace_is_load(event->kind) ? event->value : event->old_value;
            /* A slot that was never seen reads as null, which is right for a new object. */
            if (*slot >> 32 > holder->copied_time ||
                (holder->is_allocated && !holder->copied_time)) {
                ++*checked_accesses;
                *unexplained_values += found != (uint32_t)*slot;
            }
            *slot = (uint64_t)time << 32 | (event->flags & BB_TRACE_FAILED ? found : event->value);
        }
    }
    bb_number_map_clear(&slots);
    free(holders);
}
