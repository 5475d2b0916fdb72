#include "harness/cli/commands.h"
#include "harness/cli/source_options.h"
#include "harness/output/terminal.h"
#include "harness/plug_ins/registry.h"
#include "support/memory.h"

#include <inttypes.h>

enum {
    SUMMARY_INDENT = 31
};

static void print_trace(const char *name, void *state) {
    (void)state;
    printf("  %s\n", name);
}

static void print_note(struct bb_text note) {
    bb_print_wrapped(stdout, bb_format("%*s", SUMMARY_INDENT, "").chars, SUMMARY_INDENT,
                     note.chars);
}

static void print_barriers(bool of_variants) {
    for (size_t index = 0; index < bb_barrier_count(); index++) {
        const struct bb_barrier *barrier = bb_barrier_at(index);
        const struct bb_variant *variant = bb_barrier_variant(barrier);
        if ((variant != NULL) != of_variants) {
            continue;
        }
        printf("  %-18s %-9s %s\n", barrier->name, barrier->family, barrier->summary);
        if (variant) {
            print_note(bb_format("It %s.", variant->caveat));
        }
        for (size_t number = 0; number < bb_barrier_option_count(barrier); number++) {
            const struct bb_barrier_option *option = &barrier->options[number];
            print_note(bb_format("--option %s=%" PRIu64 " (%" PRIu64 " to %zu) %s", option->name,
                                 option->default_value, option->minimum,
                                 bb_min(option->maximum, BB_LARGEST_NUMBER),
                                 option->summary ? option->summary : ""));
        }
    }
}

static void print_lists(void) {
    puts("Barriers");
    print_barriers(false);
    puts("\nExperimental variants, which no runtime ships and rankings keep apart");
    print_barriers(true);
    puts("\nWorkloads, and what one operation is");
    for (size_t index = 0; index < bb_workload_count(); index++) {
        printf("  %-18s %s\n", bb_workload_at(index)->name, bb_workload_at(index)->summary);
    }
    puts("Recorded programs, for --trace:");
    bb_each_shipped_trace(print_trace, NULL);
}

struct item {
    const char *kind;
    const char *name;
    const char *summary;
    const char *family;
    const char *invariant;
    const char *column;
    const struct bb_variant *variant;
    const char *barrier; /* that declares `option` */
    const struct bb_barrier_option *option;
    struct bb_text promises;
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
        bb_csv_text(csv, "variant_of", item.variant ? item.variant->production : "");
        bb_csv_text(csv, "caveat", item.variant ? item.variant->caveat : "");
        bb_csv_text(csv, "barrier", item.barrier);
        const struct bb_barrier_option *option = item.option;
        bb_csv_integer(csv, "default", option ? (int64_t)option->default_value : BB_NOT_APPLICABLE);
        bb_csv_integer(csv, "minimum", option ? (int64_t)option->minimum : BB_NOT_APPLICABLE);
        bb_csv_integer(csv, "maximum",
                       option ? (int64_t)bb_min(option->maximum, BB_LARGEST_NUMBER)
                              : BB_NOT_APPLICABLE);
        bb_csv_text(csv, "promises", item.promises.chars);
    } while (bb_csv_end_row(csv));
}

static void write_lists(FILE *stream, const void *context) {
    (void)context;
    struct bb_csv csv = bb_csv_begin(stream);
    for (size_t index = 0; index < bb_barrier_count(); index++) {
        const struct bb_barrier *barrier = bb_barrier_at(index);
        write_item(&csv, (struct item){"barrier", barrier->name, barrier->summary, barrier->family,
                                       barrier->invariant, .variant = bb_barrier_variant(barrier),
                                       .promises = bb_barrier_promises(barrier)});
        for (size_t number = 0; number < bb_barrier_option_count(barrier); number++) {
            const struct bb_barrier_option *option = &barrier->options[number];
            write_item(&csv, (struct item){"barrier_option", option->name, option->summary,
                                           .barrier = barrier->name, .option = option});
        }
    }
    for (size_t index = 0; index < bb_workload_count(); index++) {
        const struct bb_workload *workload = bb_workload_at(index);
        write_item(&csv, (struct item){"workload", workload->name, .summary = workload->summary});
    }
    for (enum bb_axis axis = 0; axis < BB_AXES; axis++) {
        const struct bb_axis_info *info = &bb_axes[axis];
        write_item(&csv, (struct item){"option", info->option, info->help, .column = info->column});
    }
}

int bb_command_list(struct bb_options *options) {
    bb_require_writable("csv", options->csv_path);
    if (bb_leaves_standard_output(options->csv_path)) {
        print_lists();
    }
    return bb_save(options->csv_path, write_lists, NULL) ? BB_EXIT_OK : BB_EXIT_FAILED;
}
