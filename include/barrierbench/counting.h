/* What a reference-counting barrier declares, and the reclaimer that its collector half uses: the
 * zero-count table, the collection of garbage cycles, and the backup trace. */
#ifndef BB_COUNTING_H
#define BB_COUNTING_H

#include <barrierbench/cells.h>

/* How the reclaimer and `verify` reach a barrier's counts, at a safepoint. */
struct bb_counting {
    uint64_t (*read)(const struct bb_object *);
    void (*write)(struct bb_object *, uint64_t count);
    /* Optional: what else to reset when a collector frees an object. */
    void (*forget)(struct bb_runtime *, struct bb_object *);
    bool counts_locals;
    bool weighted;        /* a reference adds its tag plus one, not just one */
    uint64_t stuck_count; /* a count that reaches this stays; zero if there is none */
};

/* `read` and `write`, for a barrier whose count is the header's whole count word. */
uint64_t bb_read_count_word(const struct bb_object *object);
void bb_write_count_word(struct bb_object *object, uint64_t count);

/* Where a barrier packs tags, a slot holds the address with the reference's tag above it. */
enum {
    BB_PACKED_TAG_SHIFT = 48
};

BB_INLINE uint64_t bb_pack(struct bb_local local) {
    return (uintptr_t)local.object | local.tag << BB_PACKED_TAG_SHIFT;
}

BB_INLINE struct bb_local bb_unpack(uint64_t bits) {
    return (struct bb_local){
        (struct bb_object *)(bits & ((UINT64_C(1) << BB_PACKED_TAG_SHIFT) - 1)),
        bits >> BB_PACKED_TAG_SHIFT};
}

/* One thread uses it at a time. */
struct bb_reclaimer {
    struct bb_runtime *runtime;
    const struct bb_counting *counting;
    bool buffers_candidates; /* trial deletion is on */
    /* Optional: a slot's bits as the counts know them, where that is not what it holds now. */
    uint64_t (*view)(void *state, struct bb_object *, size_t index);
    void *view_state;
    uint64_t objects_visited; /* by any pass of any collection: work, without a clock */
};

/* Also becomes runtime->reclaimer, and gives each pinned object a count of one for its root. */
struct bb_reclaimer *bb_reclaimer_create(struct bb_runtime *runtime);

/* For a mutator under trial deletion, before a decrement that will not be the last. */
BB_SLOW_PATH void bb_buffer_candidate(struct bb_thread *thread, struct bb_object *object);

/* A collection of deferred counts is: increments, decrements and protections, in that order for any
 * one object; then bb_reclaimer_end_epoch. All of these ignore null. */

/* For unweighted counts in the count word. */
void bb_reclaimer_increment(struct bb_reclaimer *reclaimer, struct bb_object *object);
void bb_reclaimer_decrement(struct bb_reclaimer *reclaimer, struct bb_object *object);

/* Enters in the zero-count table an object that only locals may be holding. Never null. */
void bb_reclaimer_suspect(struct bb_reclaimer *reclaimer, struct bb_object *object);

/* Keeps an object through this collection, whatever its count, and suspects it in the next. */
void bb_reclaimer_protect(struct bb_reclaimer *reclaimer, struct bb_object *object);
void bb_reclaimer_protect_locals(struct bb_reclaimer *reclaimer);

/* At a safepoint: frees all that is dead. It takes a struct bb_reclaimer, and so is a hook. */
void bb_reclaimer_end_epoch(void *reclaimer, bool thorough);

/* The same in parts, for a concurrent collector. The first two return true when they are done. */

/* Frees unprotected objects whose count is zero, and what only they held. */
bool bb_reclaim(struct bb_reclaimer *reclaimer, size_t object_limit);

/* Frees the garbage cycles that the candidates lead to. */
bool bb_delete_by_trial(struct bb_reclaimer *reclaimer, size_t object_limit);

/* Lifts the protections. */
void bb_reclaimer_finish(struct bb_reclaimer *reclaimer);

/* The backup trace frees every dead object and recounts the live ones, which also unsticks counts.
 * It needs a safepoint at which the counts are up to date. */
bool bb_reclaimer_wants_trace(const struct bb_reclaimer *reclaimer, bool thorough);
void bb_reclaimer_trace(struct bb_reclaimer *reclaimer);

#endif
