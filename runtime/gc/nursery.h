/* Empties the nurseries by copying their survivors into old cells. All of it needs a safepoint. */
#ifndef BB_RUNTIME_GC_NURSERY_H
#define BB_RUNTIME_GC_NURSERY_H

#include "runtime/heap/cells.h"

/* Promotes what an old slot or object refers to, and points its slots at the copies. */
void bb_nursery_forward_slot(struct bb_runtime *runtime, struct bb_slot *slot);
void bb_nursery_forward_slots(struct bb_runtime *runtime, struct bb_object *object);

/* Promotes all that the locals and the promoted objects lead to, and frees the rest. Leaves the
 * copies in cells->promoted, which the caller empties. */
void bb_nursery_finish(struct bb_runtime *runtime);

/* The collection that ends a tracing barrier's epoch. The nursery's roots come from the barrier's
 * remembered set, or from a trace of the whole heap if it keeps none. The old generation is marked
 * and swept when it runs short. */
void bb_collect_generations(struct bb_runtime *runtime);

#endif
