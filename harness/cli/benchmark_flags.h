/* Google Benchmark's --benchmark_* flags. Most go to the library once they have been checked: it
 * would answer a bad value with its own usage text and exit status 0. The rest concern the timing
 * or the files, which are ours. docs/google-benchmark.md lists them all. */
#ifndef BB_HARNESS_CLI_BENCHMARK_FLAGS_H
#define BB_HARNESS_CLI_BENCHMARK_FLAGS_H

#include "harness/cli/option_table.h"

void bb_apply_benchmark_flag(struct bb_benchmark_flags *flags, struct bb_option option,
                             const char *value);

/* Hands the flags to the library, and points out any that will have no effect. */
void bb_start_benchmark_library(const struct bb_benchmark_flags *flags);

#endif
