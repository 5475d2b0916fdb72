/* The reclaimer's insides. barrierbench/counting.h says how it is used. */
#ifndef BB_RUNTIME_GC_RECLAIMER_H
#define BB_RUNTIME_GC_RECLAIMER_H

#include "runtime/heap/cells.h"

struct bb_trial_deletion {
    /* A word for each cell: its count, less the references from grey objects. */
    struct bb_side_table outside_counts;
    struct bb_object_list grey;
    struct bb_object_list rescued;
    struct bb_object_list aged; /* with --cycles concurrent: the last collection's candidates */
    enum {
        BB_DELETION_SEEDING,
        BB_DELETION_SUBTRACTING,
        BB_DELETION_RESCUING,
        BB_DELETION_UNLINKING,
        BB_DELETION_FREEING
    } phase;
    size_t cursor;
};

/* Padded, since each mutator appends to its own. */
struct bb_candidate_list {
    _Alignas(BB_SEPARATE_BYTES) struct bb_object_list list;
};

/* Every struct bb_reclaimer is the first member of one of these. */
struct bb_reclamation {
    struct bb_reclaimer reclaimer;
    struct bb_object_list zero_table;
    struct bb_object_list protected;
    struct bb_trial_deletion deletion;
    struct bb_candidate_list candidates[]; /* by thread, and last the collector's own */
};

BB_INLINE struct bb_reclamation *bb_reclamation_of(struct bb_reclaimer *reclaimer) {
    return (struct bb_reclamation *)reclaimer;
}

bool bb_trial_deletion_init(struct bb_reclaimer *reclaimer);

/* The reference in a slot as the counts know it, with its weight less one as the tag. */
BB_INLINE struct bb_local bb_counted_child(const struct bb_reclaimer *reclaimer,
                                           struct bb_object *object, size_t index) {
    return bb_unpack(reclaimer->view ? reclaimer->view(reclaimer->view_state, object, index)
                                     : bb_slot_load_bits(bb_slot_at(object, index, false), false));
}

#endif
