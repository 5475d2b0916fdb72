/* Turns a script that fails into the shortest one that can be found, and tells it. */
#ifndef BB_HARNESS_VERIFY_SHRINK_H
#define BB_HARNESS_VERIFY_SHRINK_H

#include "harness/verify/script.h"
#include "harness/verify/story.h"

#include <signal.h>

struct bb_failure {
    struct bb_scenario_script script;
    struct bb_text complaint; /* empty if the script passed when it was played again */
    struct bb_story story;
};

/* `failure` is in shared memory, and has its script. Each attempt has a process of its own. */
void bb_shrink(const struct bb_scenario_plan *plan, struct bb_failure *failure,
               const volatile sig_atomic_t *stop);

#endif
