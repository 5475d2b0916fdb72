/* Runs a visit in a fresh process of this program.
 *
 * Much of a figure's luck is fixed for the life of a process: the addresses of its code, stack and
 * heaps, and what the branch predictor has learnt from the cases before. A process for each visit
 * draws all of that afresh, as a rerun would, and so puts it into the interval. */
#ifndef BB_HARNESS_MEASURE_VISIT_PROCESS_H
#define BB_HARNESS_MEASURE_VISIT_PROCESS_H

#include "harness/measure/visit.h"

#include <signal.h>

/* Starts `barrierbench visit PLUG-IN...`, and waits for it. A process that crashes makes the visit
 * failed. False if `interrupted` was set meanwhile; the visit has then measured nothing. */
bool bb_visit_in_process(struct bb_visit *visit, const volatile sig_atomic_t *interrupted);

/* That process's side, once it has loaded the plug-ins. Returns its exit status. */
int bb_serve_visit(void);

#endif
