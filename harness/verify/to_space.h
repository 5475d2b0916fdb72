/* The promise of BB_KEEPS_TO_SPACE. Threads load, store, copy, compare and exchange, and read weak
 * references, while their objects move. Each check returns the fault, or empty text. */
#ifndef BB_HARNESS_VERIFY_TO_SPACE_H
#define BB_HARNESS_VERIFY_TO_SPACE_H

#include "harness/verify/verify.h"

/* On real threads. */
struct bb_text bb_check_to_space(const struct bb_scenario_plan *plan, uint64_t seed,
                                 struct bb_coverage *coverage);

struct bb_to_space_size {
    size_t longest_copy;
    double raced_share; /* of the visits to an object: one thread is interrupted within each */
};

/* Under the scheduler, where the seed fixes everything. */
struct bb_text bb_check_to_space_in_turns(const struct bb_scenario_plan *plan, uint64_t seed,
                                          struct bb_to_space_size size,
                                          struct bb_coverage *coverage);

#endif
