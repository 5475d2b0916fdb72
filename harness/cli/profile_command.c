#include "harness/cli/commands.h"
#include "harness/cli/source_options.h"
#include "harness/cli/values.h"
#include "harness/output/profile_output.h"
#include "support/memory.h"

struct profiled_trace {
    struct bb_trace trace;
    struct bb_profile profile;
};

static void write_csv(FILE *stream, const void *context) {
    const struct profiled_trace *profiled = context;
    bb_write_profile_csv(stream, &profiled->trace, &profiled->profile);
}

int bb_command_profile(struct bb_options *options) {
    if (!options->operands[0] || options->operands[1]) {
        bb_refuse("profile takes one trace, as in 'barrierbench profile app.trace'");
    }
    char *path = bb_trace_path(options->operands[0]);
    if (options->csv_path && bb_output_is_same(options->csv_path, path)) {
        bb_refuse("--csv: '%s' is the trace itself", options->csv_path);
    }
    bb_require_writable("csv", options->csv_path);

    struct profiled_trace profiled;
    bb_trace_open(&profiled.trace, path);
    profiled.profile = bb_profile_trace(&profiled.trace);
    int status = BB_EXIT_USAGE;
    if (profiled.trace.fault.chars[0]) {
        warnx("'%s' %s", path, profiled.trace.fault.chars);
    } else {
        if (bb_leaves_standard_output(options->csv_path)) {
            bb_print_profile(stdout, &profiled.trace, &profiled.profile);
        }
        status = bb_save(options->csv_path, write_csv, &profiled) ? BB_EXIT_OK : BB_EXIT_FAILED;
    }
    free(profiled.profile.sites);
    bb_trace_close(&profiled.trace);
    free(path);
    return status;
}
