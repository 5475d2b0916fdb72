/* Numbers a heap's objects, so that an oracle can keep a record beside each. */
#ifndef BB_HARNESS_VERIFY_CENSUS_H
#define BB_HARNESS_VERIFY_CENSUS_H

#include "runtime/heap/heap.h"

struct bb_census {
    const struct bb_heap *heap;
    struct bb_object **objects; /* all heap->object_count of them, in address order */
    size_t *first_granule;      /* by region: where its part of `numbers` begins */
    uint32_t *numbers;
};

struct bb_census bb_census_take(const struct bb_heap *heap);
void bb_census_release(struct bb_census *census);

/* Its index in `objects`. */
size_t bb_census_number(const struct bb_census *census, const struct bb_object *object);

#endif
