#include "harness/machine/page_aliasing.h"

#include "support/clock.h"
#include "support/memory.h"

#include <sys/mman.h>
#include <unistd.h>

enum {
    LARGEST_RANGE_BYTES = 32 << 10,
    PAGES_PER_THREAD = 28, /* beyond this, nearly every page collides with one of them */
    TRADES_PER_PAGE = 16,
    PROBE_PAIRS = 64,
    PROBE_ATTEMPTS = 3,
};

/* Each store's address waits for the load before it. The loads read elsewhere, so they run ahead,
 * unless the core takes them to read what was stored. */
static __attribute__((noinline)) int64_t probe_ns(volatile uint64_t *stored,
                                                  const volatile uint64_t *loaded) {
    uint64_t zero = 0;
    __asm__("" : "+r"(zero));
    int64_t fastest_ns = INT64_MAX;
    for (int attempt = 0; attempt < PROBE_ATTEMPTS; attempt++) {
        int64_t start_ns = bb_now_ns();
        uint64_t index = 0;
        for (int pair = 0; pair < PROBE_PAIRS; pair++) {
            stored[index] = 0;
            index = *loaded & zero;
        }
        int64_t elapsed_ns = bb_now_ns() - start_ns;
        fastest_ns = elapsed_ns < fastest_ns ? elapsed_ns : fastest_ns;
    }
    return fastest_ns;
}

/* Any two pages are a little slower at equal offsets. A confused pair is far slower, and no faster
 * than a load that really does read the store. */
static bool are_confused(char *fresh, const char *other) {
    uint64_t *stored = (uint64_t *)fresh;
    int64_t same_offset_ns = probe_ns(stored, (const uint64_t *)other);
    return same_offset_ns > 2 * probe_ns(stored, (const uint64_t *)(other + BB_SEPARATE_BYTES)) &&
           same_offset_ns > probe_ns(stored, stored);
}

static bool collides(const struct bb_page_separator *separator, char *page, unsigned thread_index) {
    for (size_t index = 0; index < separator->count; index++) {
        const struct bb_separated_page *other = &separator->pages[index];
        if (other->thread_index == thread_index && are_confused(page, other->address)) {
            return true;
        }
    }
    return false;
}

/* The mapping stays, with its NUMA policy; only the page behind it moves away. */
static bool trade(struct bb_page_separator *separator, char *page, size_t page_bytes) {
    void *shelf = bb_pages_reserve(&separator->rejects, page_bytes, 1);
    bool moved =
        shelf && mremap(page, page_bytes, page_bytes,
                        MREMAP_MAYMOVE | MREMAP_FIXED | MREMAP_DONTUNMAP, shelf) != MAP_FAILED;
    bb_pages_touch(page, page_bytes);
    return moved;
}

void bb_separate_pages(struct bb_page_separator *separator, char *address, size_t bytes,
                       unsigned thread_index) {
    size_t page_bytes = (size_t)getpagesize();
    size_t own_pages = 0;
    for (size_t index = 0; index < separator->count; index++) {
        own_pages += separator->pages[index].thread_index == thread_index;
    }
    for (char *page = address;
         bytes <= LARGEST_RANGE_BYTES && page < address + bytes && own_pages < PAGES_PER_THREAD;
         page += page_bytes, own_pages++) {
        for (int trades = 0; trades < TRADES_PER_PAGE && collides(separator, page, thread_index) &&
                             trade(separator, page, page_bytes);
             trades++) {
        }
        separator->pages = bb_grow(separator->pages, separator->count, sizeof *separator->pages);
        separator->pages[separator->count++] = (struct bb_separated_page){page, thread_index};
    }
}

void bb_page_separator_release(struct bb_page_separator *separator) {
    bb_pages_release(&separator->rejects);
    free(separator->pages);
    *separator = (struct bb_page_separator){0};
}
