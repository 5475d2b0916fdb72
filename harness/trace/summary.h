/* A trace's summary: its text in the file, and the figures that follow from it. */
#ifndef BB_HARNESS_TRACE_SUMMARY_H
#define BB_HARNESS_TRACE_SUMMARY_H

#include "harness/trace/trace.h"
#include "support/text.h"

#include <stdio.h>

/* "field_stores" and so on. */
extern const char *const bb_trace_total_names[BB_TRACE_TOTALS];

/* With every number unknown. */
struct bb_trace_summary bb_trace_empty_summary(void);

void bb_trace_print_summary(FILE *stream, const struct bb_trace_summary *summary);

/* Overwrites `text`. Returns what is wrong with it, or empty text. */
struct bb_text bb_trace_parse_summary(char *text, struct bb_trace_summary *summary);

/* The sum of the totals from `first` to `last`, or BB_TRACE_UNKNOWN. */
int64_t bb_trace_sum(const int64_t *totals, unsigned first, unsigned last);

int64_t bb_trace_stores_after_warm_up(const struct bb_trace_summary *summary);

/* Those totals after warm-up, of all threads, for each microsecond of `mutator_ns` in which the
 * program was not kept from running. NaN if it was not timed. */
double bb_trace_rate_per_us(const struct bb_trace_summary *summary, unsigned first, unsigned last);

/* That rate for the single stores. */
double bb_trace_stores_per_us(const struct bb_trace_summary *summary);

/* The same for each microsecond of `mutator_cpu_ns`: the rate of one running thread. */
double bb_trace_stores_per_cpu_us(const struct bb_trace_summary *summary);

/* Whether the timed threads waited so long for a CPU that the rates are still too low. */
bool bb_trace_was_starved(const struct bb_trace_summary *summary);

#endif
