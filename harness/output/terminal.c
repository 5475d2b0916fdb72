#include "harness/output/terminal.h"

#include "harness/measure/statistics.h"
#include "support/clock.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

void bb_print_wrapped(FILE *stream, const char *lead, int indent, const char *text) {
    int column = fprintf(stream, "%s", lead);
    bool line_has_word = false;
    for (text += strspn(text, " "); *text; text += strspn(text, " ")) {
        int length = (int)strcspn(text, " ");
        if (line_has_word && column + 1 + length > BB_TERMINAL_COLUMNS) {
            column = fprintf(stream, "\n%*s", indent, "") - 1;
            line_has_word = false;
        }
        column += fprintf(stream, "%s%.*s", line_has_word ? " " : "", length, text);
        line_has_word = true;
        text += length;
    }
    fputc('\n', stream);
}

struct bb_text bb_figure_text(double number, int decimals) {
    if (isnan(number)) {
        return bb_format("-");
    }
    for (int limit = 100; decimals > 0 && fabs(number) >= limit; limit *= 10) {
        decimals--;
    }
    /* Adding zero turns a rounded "-0.00" into "0.00". */
    double scale = pow(10, decimals);
    return bb_format("%.*f", decimals, round(number * scale) / scale + 0.0);
}

const char bb_no_figure[] = "no figure";

bool bb_has_figure(const struct bb_estimate *estimate) {
    return isfinite(estimate->difference) && isfinite(estimate->half_width);
}

struct bb_text bb_interval_text(const struct bb_estimate *estimate) {
    if (!bb_has_figure(estimate)) {
        return bb_format("%13s%3s", bb_no_figure, "");
    }
    return bb_format("%8s ±%-6s", bb_figure_text(estimate->difference, 2).chars,
                     bb_figure_text(bb_rounded_half_width(estimate->half_width, 2), 2).chars);
}

void bb_print_provenance(FILE *stream, const struct bb_provenance *provenance) {
    bb_print_wrapped(stream, "", 0,
                     bb_format("%s, %s, seed %" PRIu64, provenance->cpu_model.chars, bb_compiler,
                               provenance->seed)
                         .chars);
}

void bb_show_progress(size_t finished, size_t total, double partly_done, const char *name) {
    enum {
        BAR_COLUMNS = 24,
        INTERVAL_NS = 100000000
    };
    static int64_t last_ns;
    if (!isatty(STDERR_FILENO) || bb_now_ns() - last_ns < INTERVAL_NS) {
        return;
    }
    last_ns = bb_now_ns();
    struct winsize window = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    char bar[BAR_COLUMNS + 1] = "";
    memset(bar, '#',
           (size_t)(BAR_COLUMNS * fmin(((double)finished + partly_done) / (double)total, 1)));
    struct bb_text line = bb_format("[%-*s] %zu/%zu %s", BAR_COLUMNS, bar, finished, total, name);
    fprintf(stderr, "\r%.*s\033[K", (window.ws_col ? window.ws_col : 80) - 1, line.chars);
}

void bb_clear_progress(void) {
    if (isatty(STDERR_FILENO)) {
        fputs("\r\033[K", stderr);
    }
}
