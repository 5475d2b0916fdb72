#include "harness/atomics/atomics.h"
#include "harness/cli/commands.h"
#include "harness/cli/values.h"
#include "support/memory.h"

/* The matrix grows as the square, so by default it takes a few CPUs from across the machine. */
enum {
    DEFAULT_MATRIX_CPUS = 8,
    MATRIX_CPU_LIMIT = 64
};

static const struct bb_atomic_case core_to_core = {NULL, BB_LATENCY, BB_TRULY_SHARED};

int bb_command_atomics(struct bb_options *options) {
    const struct bb_topology *topology = &options->topology;
    size_t cpus = options->cpus_were_chosen ? topology->cpu_count
                                            : bb_min(topology->cpu_count, DEFAULT_MATRIX_CPUS);
    if (cpus > MATRIX_CPU_LIMIT) {
        bb_refuse("--cpus: the core-to-core matrix takes at most %d CPUs; name fewer",
                  MATRIX_CPU_LIMIT);
    }
    size_t case_count = bb_atomic_operation_count * BB_ATOMIC_SETTINGS * BB_ATOMIC_PATTERNS;
    size_t pair_count = cpus * (cpus - 1) / 2;
    struct bb_atomic_case *cases = bb_allocate(case_count, sizeof *cases);
    struct bb_topology *pairs = bb_allocate(pair_count, sizeof *pairs);
    struct bb_experiment *experiments = bb_allocate(case_count + pair_count, sizeof *experiments);

    size_t count = 0;
    for (enum bb_atomic_setting setting = 0; setting < BB_ATOMIC_SETTINGS; setting++) {
        for (size_t index = 0; index < bb_atomic_operation_count; index++) {
            for (enum bb_atomic_pattern pattern = 0; pattern < BB_ATOMIC_PATTERNS; pattern++) {
                cases[count] =
                    (struct bb_atomic_case){&bb_atomic_operations[index], pattern, setting};
                experiments[count] = bb_atomic_experiment(&cases[count], topology);
                count++;
            }
        }
    }
    for (size_t from = 0; from < cpus; from++) {
        for (size_t to = from + 1; to < cpus; to++) {
            struct bb_topology *pair = &pairs[count - case_count];
            const int ids[] = {topology->cpus[from * topology->cpu_count / cpus].id,
                               topology->cpus[to * topology->cpu_count / cpus].id};
            pair->allowed = topology->allowed;
            bb_topology_choose(pair, ids, BB_LENGTH(ids));
            experiments[count++] = bb_atomic_experiment(&core_to_core, pair);
        }
    }
    int status =
        bb_measure(options, &(struct bb_measurement){.experiments = experiments,
                                                     .count = count,
                                                     .case_columns = bb_atomic_case_columns,
                                                     .print_table = bb_print_atomics_table});
    free(experiments);
    free(pairs);
    free(cases);
    return status;
}
