/* RFC 4180. Every cell is given with its column's name, so the function that writes a row also
 * writes the header, and the two cannot drift apart. */
#ifndef BB_HARNESS_OUTPUT_CSV_H
#define BB_HARNESS_OUTPUT_CSV_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct bb_csv {
    FILE *stream;
    bool is_header; /* until the first row ends */
    bool mid_row;
};

static inline struct bb_csv bb_csv_begin(FILE *stream) {
    return (struct bb_csv){.stream = stream, .is_header = true};
}

/* Text that a spreadsheet would run as a formula gets an apostrophe in front. */
void bb_csv_text(struct bb_csv *csv, const char *column, const char *text);

/* NaN and infinity are empty cells. */
void bb_csv_number(struct bb_csv *csv, const char *column, double number);

/* A negative number is an empty cell. */
void bb_csv_integer(struct bb_csv *csv, const char *column, int64_t number);

/* True if that was the header, so that the same cells must now be given again. */
bool bb_csv_end_row(struct bb_csv *csv);

#endif
