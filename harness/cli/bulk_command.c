#include "harness/bulk/bulk.h"
#include "harness/cli/commands.h"
#include "support/memory.h"

int bb_command_bulk(struct bb_options *options) {
    struct bb_experiment *experiments = bb_allocate(bb_bulk_case_count, sizeof *experiments);
    for (size_t index = 0; index < bb_bulk_case_count; index++) {
        experiments[index] = bb_bulk_experiment(&bb_bulk_cases[index], &options->topology);
    }
    int status = bb_measure(options, &(struct bb_measurement){.experiments = experiments,
                                                              .count = bb_bulk_case_count,
                                                              .case_columns = bb_bulk_case_columns,
                                                              .print_table = bb_print_bulk_table});
    free(experiments);
    return status;
}
