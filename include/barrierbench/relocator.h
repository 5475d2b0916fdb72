/* A ready-made relocator, for a barrier with BB_KEEPS_TO_SPACE. A relocation lasts one epoch. Its
 * first pause chooses a collection set and moves what the locals hold. Mutators and the collector
 * then race to copy the other objects, and its last pause updates every slot and frees the set.
 *
 * Only the old cells of an allocating workload can move. Other workloads name their objects by
 * address, so there the collection set is empty, though the barrier is armed all the same. */
#ifndef BB_RELOCATOR_H
#define BB_RELOCATOR_H

#include <barrierbench/collector.h>

enum {
    BB_COLLECTION_SET_SHIFT = 18
};

/* Such a barrier's first option must be this one. */
#define BB_RELOCATION_OPTION \
    { "relocate-every", "epochs from one relocation to the next; 0 for none", 0, 0, 1 << 20 }

struct bb_relocator {
    bool relocating; /* changes only at a safepoint, as the next does */
    /* Not zero at (address >> BB_COLLECTION_SET_SHIFT) if that address is in the collection set.
     * The table begins at address zero, so that null needs no test. */
    uint8_t *collection_set;
};

BB_INLINE bool bb_is_in_collection_set(const uint8_t *collection_set, const void *address) {
    return collection_set[(uintptr_t)address >> BB_COLLECTION_SET_SHIFT];
}

/* Also becomes runtime->relocator. */
struct bb_relocator *bb_relocator_create(struct bb_runtime *runtime);

/* For `start_epoch`, before it starts a marking, which it must not do if this returns true. A
 * relocation that is due waits for a marking to end, and with marking on, no two come in a row. */
bool bb_relocator_start_if_due(struct bb_relocator *relocator);

/* For a load barrier, given an object in the collection set: its one copy, which this makes if no
 * thread has yet. The header's first word is the forwarding address, installed by a CAS. */
BB_SLOW_PATH struct bb_object *bb_relocate(struct bb_thread *thread, struct bb_object *object);

/* The same for any object, or null. */
BB_INLINE struct bb_object *bb_current_copy(struct bb_thread *thread, struct bb_object *object) {
    return BB_UNLIKELY(bb_is_in_collection_set(thread->runtime->relocator->collection_set, object))
               ? bb_relocate(thread, object)
               : object;
}

/* For `work`: copies some objects. False if none was left. */
bool bb_relocator_work(struct bb_relocator *relocator);

/* For `end_epoch`, before anything else reads the heap. A slot keeps its low tag. */
void bb_relocator_finish(struct bb_relocator *relocator);

#endif
