/* A trace's profile, as one screen and as a CSV of keys and values. */
#ifndef BB_HARNESS_OUTPUT_PROFILE_OUTPUT_H
#define BB_HARNESS_OUTPUT_PROFILE_OUTPUT_H

#include "harness/trace/profile.h"

#include <stdio.h>

void bb_print_profile(FILE *stream, const struct bb_trace *trace, const struct bb_profile *profile);
void bb_write_profile_csv(FILE *stream, const struct bb_trace *trace,
                          const struct bb_profile *profile);

/* What the two have in common. A share is NaN if it cannot be known. */
double bb_profile_percent(int64_t part, int64_t whole);
/* How many of the hottest sites make up that share of the stores. */
int64_t bb_profile_sites_for(const struct bb_profile *profile, int percent);

#endif
