/* What the counting barriers' collector halves share: the zero-count table, the candidates for
 * cycle collection, and the backup trace. One thread uses it at a time. */
#ifndef BB_RUNTIME_GC_RECLAIMER_H
#define BB_RUNTIME_GC_RECLAIMER_H

#include "kernels/locals.h"

struct bb_trial_deletion {
    struct bb_side_table
        outside_counts; /* a word for each cell: its count, less the grey references */
    struct bb_object_list grey;
    struct bb_object_list rescued;
    struct bb_object_list aged; /* with --cycles concurrent: the last collection's candidates */
    enum {
        BB_TRIAL_SEEDING,
        BB_TRIAL_SUBTRACTING,
        BB_TRIAL_RESCUING,
        BB_TRIAL_UNLINKING,
        BB_TRIAL_FREEING
    } phase;
    size_t cursor;
};

/* Padded, since each mutator appends to its own. */
struct bb_candidate_list {
    _Alignas(BB_SEPARATE_BYTES) struct bb_object_list list;
};

struct bb_reclaimer {
    struct bb_runtime *runtime;
    const struct bb_counting *counting;
    /* Optional: a slot's bits as the counts know them, where that is not what it holds now. */
    uint64_t (*view)(void *state, struct bb_object *, size_t index);
    void *view_state;
    bool buffers_candidates;
    struct bb_object_list zero_table;
    struct bb_object_list protected;
    struct bb_trial_deletion trial;
    uint64_t objects_visited; /* by any pass of any collection: work, without a clock */
    struct bb_candidate_list candidates[]; /* by thread, and last the collector's own */
};

/* Also becomes runtime->reclaimer, and gives each pinned object a count of one for its root. */
struct bb_reclaimer *bb_reclaimer_create(struct bb_runtime *runtime);

/* For barriers whose count is the header's whole count word. */
uint64_t bb_read_count_word(const struct bb_object *object);
void bb_write_count_word(struct bb_object *object, uint64_t count);

/* For a mutator, before a decrement that will not be the last. */
BB_SLOW_PATH void bb_buffer_candidate(struct bb_thread *thread, struct bb_object *object);

/* A collection of deferred counts is: increments, decrements and protections, in that order for any
 * one object; bb_reclaim and then bb_delete_by_trial, until each is done; bb_reclaimer_finish. */

/* Each ignores null. They are for unweighted counts in the count word. An increment shows that its
 * object was alive, and so withdraws it if it is an aged candidate. */
void bb_reclaimer_increment(struct bb_reclaimer *reclaimer, struct bb_object *object);
void bb_reclaimer_decrement(struct bb_reclaimer *reclaimer, struct bb_object *object);

/* A new object, which only locals may ever have held. */
void bb_reclaimer_suspect(struct bb_reclaimer *reclaimer, struct bb_object *object);

/* Keeps an object through this collection, whatever its count, and suspects it in the next. */
void bb_reclaimer_protect(struct bb_reclaimer *reclaimer, struct bb_object *object);
void bb_reclaimer_protect_locals(struct bb_reclaimer *reclaimer);

/* Frees unprotected objects whose count is zero, and what only they held. True when none is left.
 */
bool bb_reclaim(struct bb_reclaimer *reclaimer, size_t object_limit);

/* Frees the garbage cycles that the candidates lead to. True when it has finished. */
bool bb_delete_by_trial(struct bb_reclaimer *reclaimer, size_t object_limit);
bool bb_trial_deletion_init(struct bb_reclaimer *reclaimer);

void bb_reclaimer_finish(struct bb_reclaimer *reclaimer);

/* The backup trace frees every dead object and recounts the live ones, which also unsticks counts.
 * It needs a safepoint at which the counts are up to date. */
bool bb_reclaimer_wants_trace(const struct bb_reclaimer *reclaimer, bool thorough);
void bb_reclaimer_trace(struct bb_reclaimer *reclaimer);

/* All of the above from bb_reclaim on, at a safepoint. `reclaimer` is a struct bb_reclaimer. */
void bb_reclaimer_end_epoch(void *reclaimer, bool thorough);

/* The reference in a slot as the counts know it, with its weight less one as the tag. */
BB_INLINE struct bb_local bb_counted_child(const struct bb_reclaimer *reclaimer,
                                           struct bb_object *object, size_t index) {
    return bb_unpack(reclaimer->view ? reclaimer->view(reclaimer->view_state, object, index)
                                     : bb_slot_load_bits(bb_slot_at(object, index, false), false));
}

#endif
