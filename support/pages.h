/* All the memory of one runtime: mapped piece by piece, placed by the caller's policy, touched
 * before use, and unmapped together. barrierbench/heap.h has the calls that take it. A page
 * that an earlier commit backed stays where it is. */
#ifndef BB_SUPPORT_PAGES_H
#define BB_SUPPORT_PAGES_H

#include <barrierbench/heap.h>

/* Binds and touches whole, untouched pages for a thread. Returns null, or why it could not. */
typedef const char *bb_place_pages(void *context, void *address, size_t bytes,
                                   unsigned thread_index);

struct bb_pages {
    size_t page_bytes;     /* zero: the system's, which small mappings get in any case */
    bb_place_pages *place; /* null: touch only */
    void *context;
    const char *error; /* the first failure; memory that could not be placed is still usable */
    struct bb_mapping *mappings;
    uintptr_t lowest_address; /* optional: where bb_pages_reserve_low begins to look */
    /* Optional: the caller's own mapping, which narrow references can reach. Memory is then cut
     * from it and zeroed, and is neither placed nor unmapped. That suits a runtime which lives
     * briefly. */
    char *arena;
    size_t arena_bytes;
};

size_t bb_pages_page_bytes(const struct bb_pages *pages);

/* As bb_pages_reserve, where narrow references can reach. */
void *bb_pages_reserve_low(struct bb_pages *pages, size_t bytes, size_t alignment_bytes);

void bb_pages_touch(void *address, size_t bytes);
void bb_pages_release(struct bb_pages *pages);

#endif
