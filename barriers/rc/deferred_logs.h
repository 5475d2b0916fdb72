/* The two queues in which barriers with uncounted locals leave work for their collector halves. */
#ifndef BB_BARRIERS_RC_DEFERRED_LOGS_H
#define BB_BARRIERS_RC_DEFERRED_LOGS_H

#include <barrierbench/counting.h>
#include <barrierbench/steps.h>

/* A collector's state begins with this, so that the functions below can serve as its own. */
struct bb_deferred_logs {
    struct bb_reclaimer *reclaimer;
    struct bb_queue_set *first;  /* behind thread->log_queue; always active */
    struct bb_queue_set *second; /* behind thread->satb_queue; starts inactive */
};

/* No mutator can apply its own entries, so each set has room for the most that can build up: that
 * many entries for each store of an epoch, beside one for each allocation in the first. */
bool bb_deferred_logs_init(struct bb_deferred_logs *logs, struct bb_runtime *runtime,
                           size_t first_per_store, size_t second_per_store);

void bb_deferred_logs_attach(void *logs, struct bb_thread *thread);
void bb_deferred_logs_detach(void *logs, struct bb_thread *thread);

#define BB_DEFERRED_COUNTS \
    "after a collection, each count equals the slots that refer to its object"

#endif
