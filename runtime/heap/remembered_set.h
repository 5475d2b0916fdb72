/* Where cards and logs end up: one bit for each slot found to hold an interesting reference. */
#ifndef BB_RUNTIME_HEAP_REMEMBERED_SET_H
#define BB_RUNTIME_HEAP_REMEMBERED_SET_H

#include <barrierbench/collector.h>

struct bb_remembered_set {
    /* References that leave their region are interesting, and not only those to younger objects. */
    bool cross_region;
    struct bb_side_table slots;
};

/* Becomes runtime->remembered. */
bool bb_remembered_set_create(struct bb_runtime *runtime, bool cross_region);

#endif
