/* The promise of BB_UPDATES_INCREMENTALLY. */
#ifndef BB_HARNESS_VERIFY_INCREMENTAL_UPDATE_H
#define BB_HARNESS_VERIFY_INCREMENTAL_UPDATE_H

#include "support/text.h"

#include <barrierbench/collector.h>

/* For the pause in which a marking has ended. The roots must be marked, and no marked object may
 * point to an unmarked one; so all that is reachable is marked. Returns the fault, or empty text.
 */
struct bb_text bb_check_incremental_update(const struct bb_runtime *runtime);

#endif
