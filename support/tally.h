/* Reading the tallies that barriers fill. */
#ifndef BB_SUPPORT_TALLY_H
#define BB_SUPPORT_TALLY_H

#include <barrierbench/tally.h>

uint64_t bb_tally_exit_count(const struct bb_tally *tally, const char *name);
void bb_tally_merge(struct bb_tally *total, const struct bb_tally *part);

#endif
