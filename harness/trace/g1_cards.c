#include "harness/trace/g1_cards.h"

#include "harness/trace/format.h"

struct bb_card_range {
    uint64_t first;
    uint64_t end;
};

bool bb_crosses_regions(const struct bb_trace_summary *summary, const struct bb_trace_epoch *epoch,
                        const struct bb_trace_event *store) {
    uint64_t slot = epoch->objects[store->holder].address + store->offset_bytes;
    return store->value &&
           (slot ^ epoch->objects[store->value].address) >= (uint64_t)summary->region_bytes;
}

static int compare_ranges(const void *left, const void *right) {
    const struct bb_card_range *ranges[] = {left, right};
    return (ranges[0]->first > ranges[1]->first) - (ranges[0]->first < ranges[1]->first);
}

/* Returns the number of cards that were dirty. */
static int64_t clean(struct bb_g1_cards *cards) {
    if (cards->mark_count > 0) {
        qsort(cards->marks, cards->mark_count, sizeof *cards->marks, compare_ranges);
    }
    int64_t count = 0;
    uint64_t end = 0;
    for (size_t index = 0; index < cards->mark_count; index++) {
        struct bb_card_range mark = cards->marks[index];
        if (mark.end > end) {
            count += (int64_t)(mark.end - bb_max(mark.first, end));
            end = mark.end;
        }
    }
    cards->mark_count = 0;
    cards->dirtied += count;
    return count;
}

static void mark(struct bb_g1_cards *cards, uint64_t address, uint64_t size_bytes) {
    /* To bound memory, in a trace with many epochs and no collection. */
    if (cards->mark_count == BB_TRACE_EPOCH_SIZE_LIMIT) {
        clean(cards);
    }
    cards->marks = bb_grow(cards->marks, cards->mark_count, sizeof *cards->marks);
    cards->marks[cards->mark_count++] = (struct bb_card_range){
        address / BB_G1_CARD_BYTES, bb_divide_up(address + size_bytes, BB_G1_CARD_BYTES)};
}

void bb_g1_cards_run_epoch(struct bb_g1_cards *cards, const struct bb_trace_summary *summary,
                           const struct bb_trace_epoch *epoch) {
    if (epoch->start != BB_TRACE_PAUSED) {
        int64_t count = clean(cards);
        cards->collected += epoch->start == BB_TRACE_COLLECTED ? count : 0;
    }
    for (size_t index = 0; index < epoch->event_count; index++) {
        const struct bb_trace_event *event = &epoch->events[index];
        const struct bb_trace_object *holder = &epoch->objects[event->holder];
        uint64_t slot = holder->address + event->offset_bytes;
        if (bb_trace_is_young(holder->region)) {
            continue;
        }
        /* A copy dirties its whole range, whatever the values. */
        if (event->kind == BB_TRACE_COPY && epoch->copies[event->copy].length > 0) {
            mark(cards, slot, epoch->copies[event->copy].length * (uint64_t)summary->slot_bytes);
        } else if (bb_trace_is_store(event->kind) && bb_crosses_regions(summary, epoch, event)) {
            mark(cards, slot, 1);
        }
    }
}

void bb_g1_cards_finish(struct bb_g1_cards *cards) {
    clean(cards);
    free(cards->marks);
    cards->marks = NULL;
}
