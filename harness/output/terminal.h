/* What every table and message for a person shares. */
#ifndef BB_HARNESS_OUTPUT_TERMINAL_H
#define BB_HARNESS_OUTPUT_TERMINAL_H

#include "harness/measure/schedule.h"
#include "harness/output/provenance.h"

enum {
    BB_TERMINAL_COLUMNS = 100
};

/* Prints `lead`, then the text, broken at spaces and continued at `indent`. */
void bb_print_wrapped(FILE *stream, const char *lead, int indent, const char *text);

/* `decimals` places, fewer for a large number; "-" for NaN. */
struct bb_text bb_figure_text(double number, int decimals);

/* A difference with no interval is never shown. A table has these words in its place. */
bool bb_has_figure(const struct bb_estimate *estimate);
extern const char bb_no_figure[];

/* "1.23 ±0.04", or those words, in 16 columns. */
struct bb_text bb_interval_text(const struct bb_estimate *estimate);

void bb_print_provenance(FILE *stream, const struct bb_provenance *provenance);

/* A bar on standard error, if that is a terminal. */
bb_progress bb_show_progress;
void bb_clear_progress(void);

#endif
