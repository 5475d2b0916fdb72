/* One run of the user's command, with the agent in its JVM. */
#ifndef BB_HARNESS_RECORD_JVM_RUN_H
#define BB_HARNESS_RECORD_JVM_RUN_H

#include "harness/record/spool.h"

struct bb_jvm_run {
    int descriptor; /* of the spool's file, which has no name and so is never left behind */
    struct bb_spool *spool;
    int wait_status;
    bool was_interrupted;
};

/* Waits for the command. When only timing, its output is discarded, and it has no input unless
 * `keeps_input`. Exits if it cannot be started. */
void bb_run_jvm(struct bb_jvm_run *run, char *const *command, const char *agent_library,
                const struct bb_spool_settings *settings, bool keeps_input);

void bb_end_jvm_run(struct bb_jvm_run *run);

#endif
