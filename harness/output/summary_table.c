#include "harness/output/summary_table.h"

#include "harness/output/program_grid.h"
#include "harness/output/summary_findings.h"
#include "harness/plug_ins/registry.h"
#include "support/memory.h"

#include <errno.h>
#include <inttypes.h>

enum {
    LABEL_COLUMNS = 22,
    CELL_COLUMNS = 15,
    FIGURE_COLUMNS = 8, /* the rest of a cell is for the interval */
    LONGEST_COMMAND_NAME = 20
};

static void print_machine(FILE *stream, const struct bb_topology *topology,
                          const struct bb_provenance *provenance) {
    struct bb_text text = bb_format("%s, %u CPU%s", provenance->cpu_model.chars,
                                    topology->cpu_count, topology->cpu_count == 1 ? "" : "s");
    const char *const names[] = {"L1", "L2", "LLC"};
    const size_t bytes[] = {topology->l1_bytes, topology->l2_bytes, topology->last_level_bytes};
    for (size_t index = 0; index < BB_LENGTH(names); index++) {
        if (bytes[index] > 0) {
            bb_append(&text, ", %s %s", names[index], bb_size_text(bytes[index]).chars);
        }
    }
    bb_append(&text, "; %s, seed %" PRIu64, bb_compiler, provenance->seed);
    bb_print_wrapped(stream, "", 0, text.chars);
}

static void print_line(FILE *stream, struct bb_text line) {
    int length = (int)strlen(line.chars);
    while (length > 0 && line.chars[length - 1] == ' ') {
        length--;
    }
    fprintf(stream, "%.*s\n", length, line.chars);
}

static void append_centred(struct bb_text *line, const char *words) {
    int length = (int)bb_min(strlen(words), CELL_COLUMNS - 1);
    int before = (int)bb_min((size_t)(CELL_COLUMNS - length),
                             (size_t)(FIGURE_COLUMNS + 1 - (length + 1) / 2));
    bb_append(line, "%*s%-*.*s", before, "", CELL_COLUMNS - before, length, words);
}

/* The values, other than the threads, that tell a column from the others of its workload. */
static struct bb_text distinction(const struct bb_grid *grid, const struct bb_case *column) {
    struct bb_text text = {""};
    for (enum bb_axis axis = BB_AXIS_THREADS + 1; axis < BB_AXES; axis++) {
        bool differs = false;
        for (size_t index = 0; bb_axes[axis].shapes_baseline && index < grid->column_count;
             index++) {
            const struct bb_case *other = &grid->columns[index];
            differs |= other->workload == column->workload && !bb_cases_agree(other, column, axis);
        }
        if (differs) {
            bb_append(&text, "%s%s", text.chars[0] ? " " : "",
                      bb_axis_value_text(axis, column->values[axis]).chars);
        }
    }
    return text;
}

static void print_headings(FILE *stream, const struct bb_grid *grid) {
    struct bb_text workloads = bb_format("%*s", LABEL_COLUMNS, "");
    struct bb_text threads = workloads;
    struct bb_text distinctions = workloads;
    for (size_t index = 0; index < grid->column_count; index++) {
        const struct bb_case *column = &grid->columns[index];
        int64_t count = column->values[BB_AXIS_THREADS];
        append_centred(&workloads, column->workload->name);
        append_centred(&threads,
                       bb_format("%" PRId64 " thread%s", count, count == 1 ? "" : "s").chars);
        append_centred(&distinctions, distinction(grid, column).chars);
    }
    print_line(stream, workloads);
    print_line(stream, threads);
    if (distinctions.chars[strspn(distinctions.chars, " ")]) {
        print_line(stream, distinctions);
    }
}

static void append_cell(struct bb_text *line, const struct bb_job *job) {
    if (!job) {
        append_centred(line, "-");
    } else if (!bb_was_measured(&job->result)) {
        append_centred(line, bb_status_name(job->result.status));
    } else if (!bb_has_figure(&job->result.ns)) {
        append_centred(line, bb_no_figure);
    } else {
        const struct bb_estimate *ns = &job->result.ns;
        struct bb_text figure = bb_format("%s%s", job->result.status == BB_STATUS_NOISY ? "~" : "",
                                          bb_figure_text(ns->difference, 2).chars);
        bb_append(line, "%*s ±%-*s", FIGURE_COLUMNS, figure.chars,
                  CELL_COLUMNS - FIGURE_COLUMNS - 2,
                  bb_figure_text(bb_rounded_half_width(ns->half_width, 2), 2).chars);
    }
}

static void print_rows(FILE *stream, const struct bb_grid *grid) {
    bool is_among_variants = false;
    for (size_t row = 0; row < grid->row_count; row++) {
        const struct bb_case *item = bb_case_of(grid->rows[row]);
        if (!is_among_variants && bb_barrier_variant(item->barrier)) {
            bb_print_variants_heading(stream);
            is_among_variants = true;
        }
        struct bb_text label = bb_row_label(item);
        bb_append(&label, "%s", item->barrier == &bb_barrier_none ? " (a control)" : "");
        if (strlen(label.chars) > LABEL_COLUMNS - 2) {
            bb_print_wrapped(stream, "  ", 4, label.chars);
            label.chars[0] = '\0';
        }
        struct bb_text line = bb_format("  %-*s", LABEL_COLUMNS - 2, label.chars);
        for (size_t column = 0; column < grid->column_count; column++) {
            append_cell(&line, grid->cells[row][column]);
        }
        print_line(stream, line);
    }
}

/* For scale: the median over the rows that are ok, as in the full table's headings. */
static void print_baselines(FILE *stream, const struct bb_grid *grid) {
    struct bb_text line = bb_format("  %-*s", LABEL_COLUMNS - 2, "(the loop by itself)");
    for (size_t column = 0; column < grid->column_count; column++) {
        double ns[BB_GRID_ROW_LIMIT];
        size_t count = 0;
        for (size_t row = 0; row < grid->row_count; row++) {
            const struct bb_job *job = grid->cells[row][column];
            if (job && job->result.status == BB_STATUS_OK) {
                ns[count++] = job->result.ns.means[BB_BASELINE];
            }
        }
        bb_append(&line, "%*s%*s", FIGURE_COLUMNS,
                  count > 0 ? bb_figure_text(bb_median(ns, count), 2).chars : "",
                  CELL_COLUMNS - FIGURE_COLUMNS, "");
    }
    if (strpbrk(line.chars, "0123456789")) {
        print_line(stream, line);
    }
}

static void print_legend(FILE *stream, const struct bb_grid *grid) {
    for (size_t index = 0; index < grid->column_count; index++) {
        const struct bb_case *column = &grid->columns[index];
        /* The headings have the threads. */
        struct bb_text setting = bb_baseline_label(column);
        bb_print_wrapped(
            stream, bb_format("  %-15s", column->workload->name).chars, 17,
            bb_format("%s (%s)", column->workload->summary, strchr(setting.chars, ',') + 2).chars);
    }
}

/* Reasons of one kind differ only from their first figure or colon on. */
static bool have_one_cause(const struct bb_result *left, const struct bb_result *right) {
    size_t length = strcspn(left->reason.chars, ":0123456789");
    return left->status == right->status &&
           strncmp(left->reason.chars, right->reason.chars, length) == 0;
}

/* How many rows have the status, with a reason of the commonest kind among the first of them. */
static void print_status(FILE *stream, struct bb_jobs jobs, enum bb_status status) {
    enum {
        CANDIDATE_LIMIT = 200
    };
    const struct bb_result *example = NULL;
    size_t count = 0;
    size_t most_alike = 0;
    const struct bb_job *end = jobs.items + jobs.count;
    for (const struct bb_job *job = jobs.items; job < end; job++) {
        if (job->result.status != status || ++count > CANDIDATE_LIMIT) {
            continue;
        }
        size_t alike = 0;
        for (const struct bb_job *other = job; other < end; other++) {
            alike += have_one_cause(&job->result, &other->result);
        }
        example = alike > most_alike ? &job->result : example;
        most_alike = bb_max(alike, most_alike);
    }
    if (example) {
        bb_print_wrapped(stream, "  ", 4,
                         bb_format("%zu %s%s%s: %.260s", count, bb_status_name(status),
                                   status == BB_STATUS_NOISY ? " (~ or no figure)" : "",
                                   count > 1 ? ", for example" : "", example->reason.chars)
                             .chars);
    }
}

struct census {
    size_t finished;
    size_t ok;
    size_t noisy;
    size_t shown;
    bool has_repetitions;
    bool has_gaps;
};

static struct census census_of(struct bb_jobs jobs, const struct bb_grid *grid) {
    struct census census = {0};
    for (const struct bb_job *job = jobs.items; job < jobs.items + jobs.count; job++) {
        census.finished += job->result.status != BB_STATUS_PENDING;
        census.ok += job->result.status == BB_STATUS_OK;
        census.noisy += job->result.status == BB_STATUS_NOISY;
        census.has_repetitions |= job->repetition > 0;
    }
    for (size_t row = 0; row < grid->row_count; row++) {
        const struct bb_job *const *cells = grid->cells[row];
        for (size_t column = 0; column < grid->column_count; column++) {
            /* A case fills several columns if they differ only in an option that it lacks. */
            bool is_new = cells[column];
            for (size_t earlier = 0; earlier < column; earlier++) {
                is_new &= cells[earlier] != cells[column];
            }
            census.shown += is_new;
            census.has_gaps |= !cells[column];
        }
    }
    return census;
}

static void print_census(FILE *stream, struct bb_jobs jobs, struct census census) {
    struct bb_text text = bb_format("%zu of %zu rows %s ok", census.ok, census.finished,
                                    census.ok == 1 ? "is" : "are");
    if (census.shown < census.finished) {
        bb_append(&text, "; the table above has %zu of the %zu", census.shown, census.finished);
    }
    bb_append(&text, ".%s%s",
              census.has_repetitions ? " It shows each case's first repetition." : "",
              census.has_gaps ? " A dash was not measured." : "");
    bb_print_wrapped(stream, "\n", 0, text.chars);
    print_status(stream, jobs, BB_STATUS_FAILED);
    print_status(stream, jobs, BB_STATUS_NOISY);
    print_status(stream, jobs, BB_STATUS_SKIPPED);
}

static void print_findings(FILE *stream, struct bb_jobs jobs, const struct bb_grid *grid,
                           const struct bb_provenance *provenance) {
    struct bb_summary_findings findings = bb_summary_findings_of(jobs, grid);
    if (findings.count == 0) {
        fputs("\nNo findings: they need a row that is ok, of a barrier that is no control or "
              "variant.\n",
              stream);
        return;
    }
    bb_print_wrapped(stream, "\n", 0,
                     bb_format("Findings on %s, from the ok rows, for the mutator alone:",
                               provenance->cpu_model.chars)
                         .chars);
    for (size_t index = 0; index < findings.count; index++) {
        bb_print_wrapped(stream, "  - ", 4, findings.sentences[index].chars);
    }
}

/* What the user typed, so that the advice can be pasted; scripts/bench passes its own name on. */
static const char *command_name(void) {
    const char *name = getenv("BARRIERBENCH_CALLED_AS");
    name = name && name[0] ? name : program_invocation_name;
    return strlen(name) <= LONGEST_COMMAND_NAME && !strchr(name, ' ') ? name : "barrierbench";
}

static void print_step(FILE *stream, const char *arguments, const char *purpose) {
    fprintf(stream, "  %s %-32s %s\n", command_name(), arguments, purpose);
}

static void print_next_steps(FILE *stream, struct census census) {
    fputs("\nNext:\n", stream);
    if (census.noisy * 4 > census.ok) {
        print_step(stream, "doctor", "what disturbs this machine, and the remedy");
    }
    print_step(stream, "--table full --csv out.csv", "every row, with cycles and collector time");
    print_step(stream, "list", "what each barrier and workload is");
    print_step(stream, "explain --barrier g1-post", "its machine code, and why it costs that");
    print_step(stream, "--help", "how to select cases; sweeps and reports");
}

void bb_print_summary_table(FILE *stream, struct bb_jobs jobs,
                            const struct bb_provenance *provenance) {
    print_machine(stream, jobs.items[0].experiment->topology, provenance);
    struct bb_jobs loops = bb_print_program_grid(stream, jobs);
    if (loops.count == 0) {
        free(loops.items);
        return;
    }
    struct bb_grid grid = bb_grid_of(loops);
    struct census census = census_of(jobs, &grid);
    fputs(
        "\nNanoseconds that a barrier adds to one operation of a tight loop, with 95% intervals\n",
        stream);
    print_headings(stream, &grid);
    print_baselines(stream, &grid);
    print_rows(stream, &grid);
    fputc('\n', stream);
    print_legend(stream, &grid);
    bb_print_variant_caveats(stream, grid.rows, grid.row_count);
    print_census(stream, jobs, census);
    print_findings(stream, loops, &grid, provenance);
    print_next_steps(stream, census);
    free(loops.items);
}
