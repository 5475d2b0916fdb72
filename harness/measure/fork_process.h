/* Starts the process of a fork, sends it its job, and receives what it measured.
 *
 * Some things that move a figure are fixed for the life of a process: the addresses of its code,
 * stack and heaps, and what the branch predictor has learnt from earlier cases. Each fork executes
 * the binary anew, so it draws all of those afresh, as a rerun would, and the interval covers them.
 */
#ifndef BB_HARNESS_MEASURE_FORK_PROCESS_H
#define BB_HARNESS_MEASURE_FORK_PROCESS_H

#include "harness/measure/fork.h"

#include <signal.h>

/* Starts `barrierbench fork PLUG-IN...`, and waits for it. A process that crashes, exits or hangs
 * makes the fork failed. False if `interrupted` was set meanwhile; the fork has then measured
 * nothing. */
bool bb_fork_and_wait(struct bb_fork *fork, const volatile sig_atomic_t *interrupted);

/* The child's side, once it has loaded the plug-ins. Returns its exit status. */
int bb_serve_fork(void);

#endif
