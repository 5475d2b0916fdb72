#ifndef BB_HARNESS_MACHINE_MEMORY_FACTS_H
#define BB_HARNESS_MACHINE_MEMORY_FACTS_H

#include "support/text.h"

/* The least of what the system, the control group and the address-space limit still allow. */
uint64_t bb_available_memory_bytes(void);

/* The size of a transparent huge page, or zero if they are off. */
size_t bb_huge_page_bytes(void);

struct bb_resident {
    int64_t anonymous_bytes;
    int64_t huge_bytes; /* the part that is in huge pages */
};

struct bb_resident bb_resident_memory(void);

#endif
