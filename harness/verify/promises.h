/* Which of a barrier's promises a run gave nothing to check. */
#ifndef BB_HARNESS_VERIFY_PROMISES_H
#define BB_HARNESS_VERIFY_PROMISES_H

#include "harness/verify/verify.h"

/* Their names, as the manual has them, or empty text. */
struct bb_text bb_unchecked_promises(const struct bb_barrier *barrier,
                                     const struct bb_coverage *coverage);

#endif
