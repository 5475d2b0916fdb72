/* Where cards and logs end up: one bit for each slot found to hold an interesting reference. */
#ifndef BB_RUNTIME_HEAP_REMEMBERED_SET_H
#define BB_RUNTIME_HEAP_REMEMBERED_SET_H

#include "runtime/heap/side_table.h"

struct bb_remembered_set {
    const struct bb_heap *heap;
    /* References from an old region to any other; otherwise only those to the young. */
    bool cross_region;
    struct bb_side_table slots;
};

bool bb_remembered_set_init(struct bb_remembered_set *set, const struct bb_heap *heap,
                            bool cross_region);

/* Records the interesting ones of `count` slots in one object. True if any points to a young
 * object. Any thread may call it. */
bool bb_remembered_set_scan(struct bb_remembered_set *set, struct bb_slot *first, size_t count);

#endif
