/* A plain build leaves out the rarely used kernels (kernels/define.h). A command that needs one
 * starts again in the complete executable, which is built in the same tree when first needed. */
#ifndef BB_HARNESS_CLI_COMPLETE_BUILD_H
#define BB_HARNESS_CLI_COMPLETE_BUILD_H

#include "harness/cli/options.h"

/* Whether this executable lacks the case's kernel; and whether it lacks any of the barrier's. */
bool bb_case_needs_complete_build(const struct bb_case *item);
bool bb_barrier_needs_complete_build(const struct bb_barrier *barrier);

/* Call it before anything is written. */
_Noreturn void bb_restart_in_complete_build(const struct bb_options *options);

/* `barrierbench complete` prints the path of an executable that has every kernel. */
int bb_command_complete(struct bb_options *options);

#endif
