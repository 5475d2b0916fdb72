/* V8's page headers and slot sets.
 *
 * Our objects may lie across the start of a page, so the headers are in a range of their own, as
 * far apart as the pages are. They therefore compete for one cache set, as V8's do. */
#ifndef BB_BARRIERS_V8_PAGES_H
#define BB_BARRIERS_V8_PAGES_H

#include <barrierbench/collector.h>

enum {
    BB_V8_PAGE_SHIFT = 18,
    BB_V8_BUCKET_CELLS = 32,
    BB_V8_CELL_SLOTS = 32,
    BB_V8_BUCKET_SLOTS = BB_V8_BUCKET_CELLS * BB_V8_CELL_SLOTS
};

enum bb_v8_page_flag {
    BB_V8_TO_HERE = 1 << 1,   /* pointers to this page are interesting */
    BB_V8_FROM_HERE = 1 << 2, /* and those from it */
    BB_V8_YOUNG = 1 << 3
};

/* Indices of constants.own. */
enum {
    BB_V8_HEADER_OFFSET, /* from a page to its header */
    BB_V8_MARKER
};

/* A bit for each word from the start of the page to the end of its last object. */
struct bb_v8_bucket {
    uint32_t cells[BB_V8_BUCKET_CELLS];
};

struct bb_v8_page {
    uint8_t flags;
    size_t bucket_count;
    /* By thread, as if each were an isolate, so that bits can be set without an atomic. A set and
     * each of its buckets are null until they are needed. */
    struct bb_v8_bucket **slot_sets[];
};

BB_INLINE uintptr_t bb_v8_page_start(const void *address) {
    return (uintptr_t)address & -((uintptr_t)1 << BB_V8_PAGE_SHIFT);
}

BB_INLINE struct bb_v8_page *bb_v8_page_of(uintptr_t header_offset, const void *address) {
    return (struct bb_v8_page *)(bb_v8_page_start(address) + header_offset);
}

/* Makes the thread's bucket of this index, and the slot set too if there is none. */
void bb_v8_add_bucket(struct bb_thread *thread, struct bb_v8_page *page, size_t index);

extern const struct bb_collector bb_v8_collector;

#endif
