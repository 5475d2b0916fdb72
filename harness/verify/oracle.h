/* What should be true of the heap, worked out from the mutators' own records. It calls none of the
 * barriers' or collectors' code: it decodes slots and reads their bitmaps by itself. */
#ifndef BB_HARNESS_VERIFY_ORACLE_H
#define BB_HARNESS_VERIFY_ORACLE_H

#include "harness/verify/verify.h"

enum bb_record_kind {
    BB_STORED,
    BB_REPLACED,        /* by an atomic, which said what the slot held */
    BB_MAY_HAVE_STORED, /* a copy onto itself */
    /* A compare-and-set whose result is not known. */
    BB_STORED_UNLESS_RACED,
    BB_FAILED_UNLESS_RACED,
    /* The rest store nothing. Only a race can excuse the first two. */
    BB_FAILED_UNEXPECTEDLY,
    BB_FOUND_CHANGED, /* an operation read `value`, which the slot did not hold just before */
    BB_REVIVED,       /* a weak reference to `object` was read, and gave `value` */
};

struct bb_recorded_store {
    struct bb_object *object;
    size_t index;
    struct bb_object *value;
    enum bb_record_kind kind;
    struct bb_object *replaced;
    /* Of a copy. `value` is what this slot held just before, but another thread may change that. */
    struct bb_object *source;
    size_t source_index;
};

/* One thread's stores, oldest first. */
struct bb_journal {
    struct bb_recorded_store *stores;
    size_t count;
};

void bb_journal_add(struct bb_journal *journal, struct bb_recorded_store store);

/* Everything below needs a safepoint. A check that fails leaves its first complaint in
 * bb_oracle_complaint. */

struct bb_oracle *bb_oracle_create(struct bb_runtime *runtime, struct bb_coverage *coverage);
void bb_oracle_destroy(struct bb_oracle *oracle);
struct bb_text bb_oracle_complaint(const struct bb_oracle *oracle);

/* Each slot holds the last value that some thread gave it, whole, and each result was possible.
 * Empties the journals. */
void bb_oracle_check_stores(struct bb_oracle *oracle, struct bb_journal *journals, size_t count);

/* After that, and unless it failed: ends the epoch, checks what the collector found, and starts the
 * next epoch. After a thorough one, exactly the slots that needed it have been remembered. After a
 * marking, all that was in the snapshot or allocated since is live, and what was garbage is not. A
 * marking must begin and end within such a call. */
void bb_oracle_check_collection(struct bb_oracle *oracle, bool thorough, bool abandons_marking);

/* The unpinned objects that the pinned ones lead to. Valid until the next call to the oracle. */
size_t bb_oracle_reachable(struct bb_oracle *oracle, struct bb_object *const **objects);

#endif
