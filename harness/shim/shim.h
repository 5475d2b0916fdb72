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

enum {
    BB_SHIM_FLAG_LIMIT = 32
};

struct bb_shim_options {
    const char *flags[BB_SHIM_FLAG_LIMIT]; /* for the library to parse */
    size_t flag_count;
    int repetitions;
    enum bb_shim_format display_format; /* on standard output */
    enum bb_shim_format file_format;    /* JSON unless it is BB_SHIM_CONSOLE */
    bool tabular;                       /* a console file has a column for each counter */
};

struct bb_shim_run;

/* Called once by each thread, for each repetition. */
typedef void bb_shim_body(void *context, struct bb_shim_run *run);

/* Returns the first flag that Google Benchmark rejects, or null. */
const char *bb_shim_start(const struct bb_shim_options *options);
void bb_shim_add_context(const char *key, const char *value);

void bb_shim_register(const char *name, unsigned threads, bb_shim_body *body, void *context);

/* Runs the registered benchmarks that pass the filter, keeps their results, and unregisters them
 * all. Returns how many passed. Under --benchmark_list_tests it prints their names instead. */
size_t bb_shim_run_registered(void);

/* These write the results of the last bb_shim_run_registered, with the library's own reporters. */
void bb_shim_display(void);
void bb_shim_write_file(FILE *file, const void *unused);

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
