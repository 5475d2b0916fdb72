#include "barriers/registry.h"
#include "harness/cli/commands.h"
#include "harness/support/memory.h"

static void print_lists(void) {
    puts("Barriers");
    for (size_t index = 0; index < bb_barrier_count(); index++) {
        const struct bb_barrier *barrier = bb_barrier_at(index);
        printf("  %-18s %-9s %s\n", barrier->name, barrier->family, barrier->summary);
    }
    puts("\nWorkloads, and what one operation is");
    for (size_t index = 0; index < bb_workload_count(); index++) {
        printf("  %-18s %s\n", bb_workload_at(index)->name, bb_workload_at(index)->summary);
    }
}

struct item {
    const char *kind;
    const char *name;
    const char *family;
    const char *summary;
    const char *invariant;
    const char *column;
};

static void write_item(struct bb_csv *csv, struct item item) {
    do {
        bb_csv_integer(csv, "schema_version", BB_SCHEMA_VERSION);
        bb_csv_text(csv, "kind", item.kind);
        bb_csv_text(csv, "name", item.name);
        bb_csv_text(csv, "family", item.family);
        bb_csv_text(csv, "summary", item.summary);
        bb_csv_text(csv, "invariant", item.invariant);
        bb_csv_text(csv, "column", item.column);
    } while (bb_csv_end_row(csv));
}

static void write_lists(FILE *stream, const void *context) {
    (void)context;
    struct bb_csv csv = bb_csv_begin(stream);
    for (size_t index = 0; index < bb_barrier_count(); index++) {
        const struct bb_barrier *barrier = bb_barrier_at(index);
        write_item(&csv, (struct item){"barrier", barrier->name, barrier->family, barrier->summary,
                                       barrier->invariant, ""});
    }
    for (size_t index = 0; index < bb_workload_count(); index++) {
        const struct bb_workload *workload = bb_workload_at(index);
        write_item(&csv, (struct item){"workload", workload->name, "", workload->summary, "", ""});
    }
    for (enum bb_axis axis = 0; axis < BB_AXES; axis++) {
        const struct bb_axis_info *info = &bb_axes[axis];
        write_item(&csv, (struct item){"option", info->option, "", info->help, "", info->column});
    }
}

int bb_command_list(struct bb_options *options) {
    bb_require_writable("csv", options->csv_path);
    if (bb_leaves_standard_output(options->csv_path)) {
        print_lists();
    }
    return bb_save(options->csv_path, write_lists, NULL) ? BB_EXIT_OK : BB_EXIT_FAILED;
}
