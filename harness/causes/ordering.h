/* Takes the fences and the atomicity out of machine code, for a process that will never need them
 * again. It covers a function and all that this calls directly, in any file that has symbols. */
#ifndef BB_HARNESS_CAUSES_ORDERING_H
#define BB_HARNESS_CAUSES_ORDERING_H

#include "harness/measure/moved_kernel.h"

/* Instructions in the code, whether or not they run. */
struct bb_code_survey {
    bool is_readable; /* otherwise the counts mean nothing */
    size_t fences;
    size_t atomics;
    size_t branches; /* conditional ones */
};

struct bb_code_survey bb_survey_code(const void *function);

enum bb_weakening {
    BB_WEAKEN_FENCES,
    BB_WEAKEN_ATOMICS_TOO, /* only where no other thread uses the same data */
};

/* These return null, or why they could not. */

/* Patches the function and its callees where they are. */
const char *bb_weaken_function(const void *function, enum bb_weakening weakening);

/* Patches the copies of a kernel, and its callees. */
const char *bb_weaken_copies(const struct bb_kernel *kernel, const struct bb_moved_kernel *moved,
                             enum bb_weakening weakening);

#endif
