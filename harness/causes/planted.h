/* An artificial barrier with a cost of known cause planted in it, which the reruns must find. The
 * same kernel also runs with that cost switched off by its data, which tells its size. */
#ifndef BB_HARNESS_CAUSES_PLANTED_H
#define BB_HARNESS_CAUSES_PLANTED_H

#include "harness/causes/rerun.h"

struct bb_plant {
    const char *name;
    enum bb_cause cause;
    const char *workload;
    bool fits_l2; /* in place of the workload's usual working set */
};

enum {
    BB_PLANTS = 7
};

extern const struct bb_plant bb_plants[BB_PLANTS];

/* Makes a case of the plant's workload into that of the plant. */
void bb_plant_in(struct bb_case *item, size_t plant, bool is_switched_on);

/* Null for any other case. */
const struct bb_plant *bb_plant_of(const struct bb_case *item);

#endif
