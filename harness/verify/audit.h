/* The oracle for a heap of cells, worked out from the heap alone. It calls none of the collectors'
 * code; of a barrier it asks only how to read a count. */
#ifndef BB_HARNESS_VERIFY_AUDIT_H
#define BB_HARNESS_VERIFY_AUDIT_H

#include "harness/verify/verify.h"

struct bb_audit {
    struct bb_text complaint; /* the first; empty if all is well */
    size_t live;              /* cells */
    size_t garbage;           /* cells that are unreachable and not freed */
    uint64_t shape;    /* the same for two reachable graphs that differ only in their addresses */
    uint64_t identity; /* and that also hold the very same objects */
};

/* At a safepoint. Nothing reachable may have been freed, and each weak reference must lead to its
 * target if that lives. After a thorough collection by a counting barrier, `is_quiescent` adds:
 * each count is its object's in-degree, no acyclic garbage is left, and with a cycle collector no
 * garbage at all. */
struct bb_audit bb_audit_heap(struct bb_runtime *runtime, bool is_quiescent,
                              struct bb_coverage *coverage);

#endif
