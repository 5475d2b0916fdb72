/* Keeps a small heap off physical pages that the CPU confuses with each other.
 *
 * Some cores (Ice Lake is one) match a load with earlier stores by its offset in the page and a few
 * bits of the physical page. About one pair of pages in forty agrees in those bits. If the stream
 * and the objects are such a pair, the core stops letting loads overtake stores, and a one-cycle
 * loop takes two for as long as it has those pages. A probe that knows nothing of barriers finds
 * such pairs, and one page of each is traded for another. */
#ifndef BB_HARNESS_MACHINE_PAGE_ALIASING_H
#define BB_HARNESS_MACHINE_PAGE_ALIASING_H

#include "support/pages.h"

struct bb_separated_page {
    char *address;
    unsigned thread_index;
};

/* Starts zeroed. */
struct bb_page_separator {
    struct bb_separated_page *pages;
    size_t count;
    struct bb_pages rejects; /* held, or the system would hand them straight back */
};

/* For pages that were just touched and hold only zeros. Large ranges are left as they are: they
 * have so many pages that a few bad pairs hardly matter. */
void bb_separate_pages(struct bb_page_separator *separator, char *address, size_t bytes,
                       unsigned thread_index);

/* Leaves it as it started. */
void bb_page_separator_release(struct bb_page_separator *separator);

#endif
