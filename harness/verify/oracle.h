/* What should be true of the heap, worked out from the mutators' own records. It calls none of the
 * barriers' or collectors' code: it decodes slots and reads their bitmaps by itself. */
#ifndef BB_HARNESS_VERIFY_ORACLE_H
#define BB_HARNESS_VERIFY_ORACLE_H

#include "harness/verify/verify.h"

struct bb_recorded_store {
    struct bb_object *object;
    size_t index;
    struct bb_object *value;
};

/* One thread's stores, oldest first. */
struct bb_journal {
    struct bb_recorded_store *stores;
    size_t count;
};

/* Everything here needs a safepoint. A check that fails leaves its first complaint in
 * bb_oracle_complaint. */

struct bb_oracle *bb_oracle_create(struct bb_runtime *runtime, struct bb_coverage *coverage);
void bb_oracle_destroy(struct bb_oracle *oracle);
struct bb_text bb_oracle_complaint(const struct bb_oracle *oracle);

/* Each slot holds the last value that some thread gave it. Empties the journals. */
void bb_oracle_check_stores(struct bb_oracle *oracle, struct bb_journal *journals, size_t count);

/* Since the last call, exactly the slots that needed it reached the remembered set. Clears it. */
void bb_oracle_check_remembered(struct bb_oracle *oracle);

void bb_oracle_take_snapshot(struct bb_oracle *oracle);

/* All that was in the snapshot or allocated since is live, and what was garbage then is not. */
void bb_oracle_check_marks(struct bb_oracle *oracle);

/* The unpinned objects that the pinned ones lead to. Valid until the next call to the oracle. */
size_t bb_oracle_reachable(struct bb_oracle *oracle, struct bb_object *const **objects);

#endif
