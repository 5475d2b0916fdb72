/* Google Benchmark, for C. */
#ifndef BB_HARNESS_SHIM_SHIM_H
#define BB_HARNESS_SHIM_SHIM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

enum bb_shim_format {
    BB_SHIM_NO_REPORT,
    BB_SHIM_CONSOLE,
    BB_SHIM_JSON
};

struct bb_shim_options {
    const char *const *flags; /* --benchmark_* flags other than those for output */
    size_t flag_count;
    enum bb_shim_format display_format; /* on standard output */
    enum bb_shim_format file_format;
    FILE *file;
};

struct bb_shim_run;

/* Called once by each thread, for each repetition. */
typedef void bb_shim_body(void *context, struct bb_shim_run *run);

/* Returns the first flag that Google Benchmark rejects, or null. */
const char *bb_shim_start(const struct bb_shim_options *options);
void bb_shim_add_context(const char *key, const char *value);

void bb_shim_register(const char *name, unsigned threads, bb_shim_body *body, void *context);

/* Each runs the registered benchmarks that pass the filter, and then forgets them all. The first
 * returns how many passed; under --benchmark_list_tests it prints their names instead. */
size_t bb_shim_run_silently(void);
void bb_shim_run_and_report(void);

unsigned bb_shim_thread(const struct bb_shim_run *run);

/* For thread 0. The report's times are seconds / operations, whatever the library's version would
 * have made of the threads. */
void bb_shim_set_totals(struct bb_shim_run *run, double operations, double seconds);
void bb_shim_set_counter(struct bb_shim_run *run, const char *name, double value);
void bb_shim_set_label(struct bb_shim_run *run, const char *label);

#ifdef __cplusplus
}
#endif

#endif
