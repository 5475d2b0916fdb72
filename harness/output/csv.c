#include "harness/output/csv.h"

#include "support/text.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static void write_cell(struct bb_csv *csv, const char *column, const char *text, bool is_number) {
    if (csv->is_header) {
        text = column;
        is_number = false;
    }
    bool quoted = text[strcspn(text, ",\"\r\n")] != '\0';
    bool looks_like_formula = !is_number && text[0] != '\0' && strchr("=+-@\t\r", text[0]);
    fprintf(csv->stream, "%s%s%s", csv->mid_row ? "," : "", quoted ? "\"" : "",
            looks_like_formula ? "'" : "");
    for (; *text; text++) {
        if (*text == '"') {
            fputc('"', csv->stream);
        }
        fputc(*text, csv->stream);
    }
    fputs(quoted ? "\"" : "", csv->stream);
    csv->mid_row = true;
}

void bb_csv_text(struct bb_csv *csv, const char *column, const char *text) {
    write_cell(csv, column, text ? text : "", false);
}

void bb_csv_number(struct bb_csv *csv, const char *column, double number) {
    write_cell(csv, column, isfinite(number) ? bb_format("%.10g", number).chars : "", true);
}

void bb_csv_integer(struct bb_csv *csv, const char *column, int64_t number) {
    write_cell(csv, column, number >= 0 ? bb_format("%" PRId64, number).chars : "", true);
}

bool bb_csv_end_row(struct bb_csv *csv) {
    bool was_header = csv->is_header;
    fputs("\r\n", csv->stream);
    csv->mid_row = false;
    csv->is_header = false;
    return was_header;
}
