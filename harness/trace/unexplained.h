/* Finds the stores that a recorder missed by what they leave behind: a load or store finds a value
 * in a slot other than the one that the trace last showed there. It judges only the objects that
 * one thread has to itself, since the order of different threads' events is approximate. */
#ifndef BB_HARNESS_TRACE_UNEXPLAINED_H
#define BB_HARNESS_TRACE_UNEXPLAINED_H

#include "harness/trace/trace.h"

/* Adds to both counts. */
void bb_count_unexplained(const struct bb_trace_epoch *epoch, int64_t *checked_accesses,
                          int64_t *unexplained_values);

#endif
