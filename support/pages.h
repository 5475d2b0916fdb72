/* All the memory of one runtime: mapped piece by piece, placed by the caller's policy, touched
 * before use, and unmapped together. */
#ifndef BB_SUPPORT_PAGES_H
#define BB_SUPPORT_PAGES_H

#include "barrierbench/compiler.h"

/* Binds and touches whole, untouched pages for a thread. Returns null, or why it could not. */
typedef const char *bb_place_pages(void *context, void *address, size_t bytes,
                                   unsigned thread_index);

struct bb_pages {
    size_t page_bytes;     /* zero: the system's, which small mappings get in any case */
    bb_place_pages *place; /* null: touch only */
    void *context;
    const char *error; /* the first failure; memory that could not be placed is still usable */
    struct bb_mapping *mappings;
};

size_t bb_pages_page_bytes(const struct bb_pages *pages);

/* Zeroed address space that is not yet backed, or null. */
void *bb_pages_reserve(struct bb_pages *pages, size_t bytes, size_t alignment_bytes);

/* As bb_pages_reserve, where narrow references can reach. */
void *bb_pages_reserve_low(struct bb_pages *pages, size_t bytes, size_t alignment_bytes);

/* Backs part of a reservation. A page that an earlier call backed stays where it is. */
void bb_pages_commit(struct bb_pages *pages, void *address, size_t bytes, unsigned thread_index);

/* Reserves and commits. */
void *bb_pages_allocate(struct bb_pages *pages, size_t bytes, unsigned thread_index);

/* Keeps the first error, and returns null for the caller to pass on. */
void *bb_pages_fail(struct bb_pages *pages, const char *error);

void bb_pages_touch(void *address, size_t bytes);
void bb_pages_release(struct bb_pages *pages);

#endif
