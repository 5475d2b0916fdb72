#include "support/pages.h"

#include <barrierbench/object.h>

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct bb_mapping {
    void *address;
    size_t bytes;
    size_t page_bytes;
    struct bb_mapping *next;
};

enum {
    SMALL_PARTS_OF_A_HUGE_PAGE = 64,
    LARGEST_ZEROED_BYTES = 512 << 10, /* of more, little is used, so only that is cleared */
    MOST_KEPT_PAGES = 256,
    MOST_SURVEYED_PAGES = 1 << 15
};

static const uintptr_t narrow_search_step_bytes = (uintptr_t)64 << 20;
static const uintptr_t narrow_limit = (uintptr_t)1 << (32 + BB_NARROW_SHIFT);

size_t bb_pages_page_bytes(const struct bb_pages *pages) {
    return pages->page_bytes ? pages->page_bytes : (size_t)getpagesize();
}

void *bb_pages_fail(struct bb_pages *pages, const char *error) {
    if (!pages->error) {
        pages->error = error;
    }
    return NULL;
}

static void *map(void *hint, size_t bytes) {
    return mmap(hint, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
                -1, 0);
}

/* A huge page may be 512 MiB, and a runtime has dozens of small records and lists. */
static size_t page_bytes_for(const struct bb_pages *pages, size_t bytes) {
    bool is_small = bytes <= bb_pages_page_bytes(pages) / SMALL_PARTS_OF_A_HUGE_PAGE;
    return is_small ? (size_t)getpagesize() : bb_pages_page_bytes(pages);
}

static size_t page_bytes_at(const struct bb_pages *pages, const void *address) {
    const struct bb_mapping *mapping = pages->mappings;
    while (mapping && (uintptr_t)address - (uintptr_t)mapping->address >= mapping->bytes) {
        mapping = mapping->next;
    }
    return mapping ? mapping->page_bytes : bb_pages_page_bytes(pages);
}

/* Remembers the mapping, and returns its first aligned address. */
static void *adopt(struct bb_pages *pages, void *address, size_t bytes, size_t page_bytes,
                   size_t alignment_bytes) {
    if (address == MAP_FAILED) {
        return bb_pages_fail(pages, "the system refused to map more memory");
    }
    struct bb_mapping *mapping = malloc(sizeof *mapping);
    if (!mapping) {
        munmap(address, bytes);
        return bb_pages_fail(pages, "out of memory");
    }
    *mapping = (struct bb_mapping){address, bytes, page_bytes, pages->mappings};
    pages->mappings = mapping;
    /* Say which page size is meant, so that the system's default does not choose. */
    bool huge = page_bytes > (size_t)getpagesize();
    madvise(address, bytes, huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    return (void *)bb_round_up((uintptr_t)address, alignment_bytes);
}

/* Clears the pages that are in memory, which is quicker than faulting them in again. False if there
 * are too many. */
static bool clear_sparse(char *address, size_t bytes) {
    size_t page_bytes = (size_t)getpagesize();
    size_t count = bytes / page_bytes;
    unsigned char resident[MOST_SURVEYED_PAGES];
    if (count > MOST_SURVEYED_PAGES || mincore(address, bytes, resident) != 0) {
        return false;
    }
    for (size_t page = 0, kept = 0; kept < MOST_KEPT_PAGES; page++, kept++) {
        const unsigned char *next = memchr(resident + page, 1, count - page);
        size_t gap = (next ? (size_t)(next - resident) : count) - page;
        /* A page that is not in memory may be in swap. */
        if (gap > 0) {
            madvise(address + page * page_bytes, gap * page_bytes, MADV_DONTNEED);
        }
        if (!next) {
            return true;
        }
        page += gap;
        memset(address + page * page_bytes, 0, page_bytes);
    }
    return false;
}

static void *cut_from_arena(struct bb_pages *pages, size_t bytes, size_t alignment_bytes) {
    bool is_large = bytes > LARGEST_ZEROED_BYTES;
    size_t unit_bytes = is_large ? (size_t)getpagesize() : BB_SEPARATE_BYTES;
    char *address =
        (char *)bb_round_up((uintptr_t)pages->arena, bb_max(alignment_bytes, unit_bytes));
    bytes = bb_round_up(bytes, unit_bytes);
    size_t taken_bytes = (size_t)(address - pages->arena) + bytes;
    if (taken_bytes > pages->arena_bytes) {
        return bb_pages_fail(pages, "out of memory");
    }
    pages->arena += taken_bytes;
    pages->arena_bytes -= taken_bytes;
    if (!is_large) {
        return memset(address, 0, bytes);
    }
    if (clear_sparse(address, bytes)) {
        return address;
    }
    if (mmap(address, bytes, PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0) == MAP_FAILED) {
        return bb_pages_fail(pages, "the system refused to map more memory");
    }
    madvise(address, bytes, MADV_NOHUGEPAGE);
    return address;
}

void *bb_pages_reserve(struct bb_pages *pages, size_t bytes, size_t alignment_bytes) {
    if (pages->arena) {
        return cut_from_arena(pages, bytes, alignment_bytes);
    }
    size_t page_bytes = page_bytes_for(pages, bytes);
    alignment_bytes = bb_max(alignment_bytes, page_bytes);
    bytes = bb_round_up(bytes, alignment_bytes) + alignment_bytes;
    return adopt(pages, map(NULL, bytes), bytes, page_bytes, alignment_bytes);
}

void *bb_pages_reserve_low(struct bb_pages *pages, size_t bytes, size_t alignment_bytes) {
    if (pages->arena) {
        return cut_from_arena(pages, bytes, alignment_bytes);
    }
    size_t page_bytes = page_bytes_for(pages, bytes);
    alignment_bytes = bb_max(alignment_bytes, page_bytes);
    bytes = bb_round_up(bytes, alignment_bytes);
    uintptr_t step_bytes = bb_max(narrow_search_step_bytes, alignment_bytes);
    for (uintptr_t hint = bb_max(step_bytes, pages->lowest_address); hint + bytes <= narrow_limit;
         hint += step_bytes) {
        void *address = map((void *)hint, bytes);
        if (address == (void *)hint || address == MAP_FAILED) {
            return adopt(pages, address, bytes, page_bytes, alignment_bytes);
        }
        munmap(address, bytes);
    }
    return bb_pages_fail(pages, "the heap does not fit below 32 GiB, as narrow references need");
}

void bb_pages_touch(void *address, size_t bytes) {
    size_t page_bytes = (size_t)getpagesize();
    for (size_t offset = 0; offset < bytes; offset += page_bytes) {
        ((volatile char *)address)[offset] = 0;
    }
}

static bool is_backed(uintptr_t page) {
    unsigned char state = 0;
    return mincore((void *)page, 1, &state) == 0 && (state & 1);
}

void bb_pages_commit(struct bb_pages *pages, void *address, size_t bytes, unsigned thread_index) {
    if (pages->arena) {
        return;
    }
    size_t page_bytes = page_bytes_at(pages, address);
    uintptr_t start = (uintptr_t)address / page_bytes * page_bytes;
    uintptr_t end = bb_round_up((uintptr_t)address + bytes, page_bytes);
    /* Callers' ranges do not overlap, so only the pages at the two ends can be shared. */
    if (start < end && is_backed(start)) {
        start += page_bytes;
    }
    if (start < end && is_backed(end - page_bytes)) {
        end -= page_bytes;
    }
    if (start == end) {
        return;
    }
    if (!pages->place) {
        bb_pages_touch((void *)start, end - start);
        return;
    }
    const char *error = pages->place(pages->context, (void *)start, end - start, thread_index);
    if (error) {
        bb_pages_fail(pages, error);
    }
}

void *bb_pages_allocate(struct bb_pages *pages, size_t bytes, unsigned thread_index) {
    void *address = bb_pages_reserve(pages, bytes, 1);
    if (address) {
        bb_pages_commit(pages, address, bytes, thread_index);
    }
    return address;
}

void bb_pages_release(struct bb_pages *pages) {
    while (pages->mappings) {
        struct bb_mapping *mapping = pages->mappings;
        pages->mappings = mapping->next;
        munmap(mapping->address, mapping->bytes);
        free(mapping);
    }
}
