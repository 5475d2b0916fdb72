/* Finding the dirty cards of a mostly clean table. One operation is 256 cards. */
#include "barriers/card/card_values.h"
#include "harness/bulk/bulk.h"
#include "runtime/geometry.h"
#include "support/memory.h"
#include "support/random.h"
#include <barrierbench/bulk.h>

enum {
    OPERATION_CARDS = 256,
    CARDS_PER_DIRTY_CARD = 4096,
    REGION_CARDS = 1 << (BB_DEFAULT_REGION_SHIFT - BB_DEFAULT_CARD_SHIFT),
    SLICE_CARDS = 256 << 10
};

struct scan {
    const struct bb_bulk_case *item;
    uint8_t *cards;
    size_t cursor; /* of both sides, so that neither finds what the other has just fetched */
    size_t found;
};

static void *open_scan(const void *spec, const struct bb_topology *topology, struct bb_draw draw,
                       struct bb_pace *pace, struct bb_text *obstacle) {
    (void)topology;
    (void)obstacle;
    const struct bb_bulk_case *item = spec;
    struct scan *scan = bb_allocate(1, sizeof *scan);
    *scan = (struct scan){.item = item, .cards = bb_allocate(item->table_bytes, 1)};
    memset(scan->cards, BB_CARD_CLEAN, item->table_bytes);
    struct bb_random random = bb_random_for(draw.seed, 0);
    for (size_t first = 0; first < item->table_bytes; first += CARDS_PER_DIRTY_CARD) {
        scan->cards[first + bb_random_below(&random, CARDS_PER_DIRTY_CARD)] = BB_CARD_DIRTY;
    }
    *pace = (struct bb_pace){.slice_operations = SLICE_CARDS / OPERATION_CARDS,
                             .slices_per_epoch = 1,
                             .pass_operations = item->table_bytes / OPERATION_CARDS};
    return scan;
}

static uint8_t *find(const struct scan *scan, enum bb_side side, uint8_t *from, uint8_t *end) {
    if (side == BB_BASELINE && scan->item->against_memchr) {
        uint8_t *card = memchr(from, BB_CARD_DIRTY, (size_t)(end - from));
        return card ? card : end;
    }
    /* Region by region, as the collector goes. */
    while (from < end) {
        uint8_t *region_end = from + (REGION_CARDS - (size_t)(from - scan->cards) % REGION_CARDS);
        from = bb_find_other_byte(from, region_end, BB_CARD_CLEAN, side == BB_BARRIER);
        if (from < region_end) {
            break;
        }
    }
    return from;
}

static size_t run_scan(void *state, enum bb_side side, unsigned thread, size_t operations) {
    (void)thread;
    struct scan *scan = state;
    size_t table_bytes = scan->item->table_bytes;
    for (size_t left = operations * OPERATION_CARDS; left > 0;) {
        size_t count = bb_min(left, table_bytes - scan->cursor);
        uint8_t *end = scan->cards + scan->cursor + count;
        for (uint8_t *card = end - count; (card = find(scan, side, card, end)) < end; card++) {
            scan->found++;
        }
        scan->cursor = (scan->cursor + count) % table_bytes;
        left -= count;
    }
    return operations;
}

static void close_scan(void *state) {
    struct scan *scan = state;
    free(scan->cards);
    free(scan);
}

const struct bb_subject bb_card_scan_subject = {
    .open = open_scan, .run = run_scan, .close = close_scan};
