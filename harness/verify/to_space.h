/* The promise of BB_KEEPS_TO_SPACE. */
#ifndef BB_HARNESS_VERIFY_TO_SPACE_H
#define BB_HARNESS_VERIFY_TO_SPACE_H

#include "harness/verify/verify.h"

/* Threads load, store, copy, compare and exchange while their objects move. Returns the fault, or
 * empty text. */
struct bb_text bb_check_to_space(const struct bb_scenario_plan *plan, uint64_t seed,
                                 struct bb_coverage *coverage);

#endif
