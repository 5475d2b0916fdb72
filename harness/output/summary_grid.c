#include "harness/output/summary_grid.h"

#include "harness/cases/selection.h"
#include "harness/plug_ins/registry.h"

#include <stdlib.h>
#include <string.h>

static bool agree_on_axes(const struct bb_case *left, const struct bb_case *right,
                          bool of_baseline) {
    for (enum bb_axis axis = 0; axis < BB_AXES; axis++) {
        if (bb_axes[axis].shapes_baseline == of_baseline && !bb_cases_agree(left, right, axis)) {
            return false;
        }
    }
    return true;
}

static bool is_in_row(const struct bb_case *row, const struct bb_case *item) {
    return row->barrier == item->barrier && agree_on_axes(row, item, false) &&
           memcmp(row->options, item->options, sizeof row->options) == 0;
}

/* The grid's row count if the case has no row. */
static size_t row_of(const struct bb_grid *grid, const struct bb_case *item) {
    size_t row = 0;
    while (row < grid->row_count && !is_in_row(bb_case_of(grid->rows[row]), item)) {
        row++;
    }
    return row;
}

static bool is_in_column(const struct bb_case *column, const struct bb_case *item) {
    return column->workload == item->workload && agree_on_axes(column, item, true);
}

/* Whoever loads a plug-in wants to see it, and it may have no assembly. */
static bool is_main(const struct bb_case *item) {
    return item->barrier->plug_in_path ||
           (bb_barrier_is_main(item->barrier) && item->values[BB_AXIS_IMPL] == BB_IMPL_ASM);
}

/* False if they did not all fit. */
static bool choose_rows(struct bb_grid *grid, struct bb_jobs jobs, bool only_main) {
    grid->row_count = 0;
    for (int variants = 0; variants <= 1; variants++) {
        for (const struct bb_job *job = jobs.items; job < jobs.items + jobs.count; job++) {
            const struct bb_case *item = bb_case_of(job);
            if (!bb_is_summarised(job) || (bb_barrier_variant(item->barrier) != NULL) != variants ||
                (only_main && !is_main(item)) || row_of(grid, item) < grid->row_count) {
                continue;
            }
            if (grid->row_count == BB_GRID_ROW_LIMIT) {
                return false;
            }
            grid->rows[grid->row_count++] = job;
        }
    }
    return true;
}

/* False if the case needs a column and there is no room for one. */
static bool give_column(struct bb_grid *grid, const struct bb_case *item) {
    for (struct bb_case *column = grid->columns; column < grid->columns + grid->column_count;
         column++) {
        if (is_in_column(column, item)) {
            /* The column's first barrier may have had no use for an option that this one has. */
            for (enum bb_axis axis = 0; axis < BB_AXES; axis++) {
                if (column->values[axis] == BB_NOT_APPLICABLE) {
                    column->values[axis] = item->values[axis];
                }
            }
            return true;
        }
    }
    if (grid->column_count == BB_GRID_COLUMN_LIMIT) {
        return false;
    }
    grid->columns[grid->column_count++] = *item;
    return true;
}

static bool has_row(const struct bb_grid *grid, const struct bb_job *job) {
    return bb_is_summarised(job) && row_of(grid, bb_case_of(job)) < grid->row_count;
}

/* False if they did not all fit. */
static bool add_columns(struct bb_grid *grid, struct bb_jobs jobs, bool with_skipped) {
    bool all_fit = true;
    for (const struct bb_job *job = jobs.items; job < jobs.items + jobs.count; job++) {
        if (has_row(grid, job) && (with_skipped || job->result.status != BB_STATUS_SKIPPED)) {
            all_fit &= give_column(grid, bb_case_of(job));
        }
    }
    return all_fit;
}

static void add_summary_columns(struct bb_grid *grid, struct bb_jobs jobs) {
    for (size_t index = 0; index < BB_SUMMARY_WORKLOADS; index++) {
        for (const struct bb_job *job = jobs.items; job < jobs.items + jobs.count; job++) {
            if (strcmp(bb_case_of(job)->workload->name, bb_summary_workloads[index]) == 0 &&
                has_row(grid, job) && job->result.status != BB_STATUS_SKIPPED) {
                give_column(grid, bb_case_of(job));
                break;
            }
        }
    }
}

static void choose_columns(struct bb_grid *grid, struct bb_jobs jobs) {
    if (add_columns(grid, jobs, true)) {
        return;
    }
    grid->column_count = 0;
    add_summary_columns(grid, jobs);
    add_columns(grid, jobs, false);
    if (grid->column_count == 0) {
        add_columns(grid, jobs, true);
    }
}

/* The registry's order keeps a family together, whichever workload came first. */
static size_t place_of(const struct bb_job *job) {
    size_t index = 0;
    while (bb_barrier_at(index) != bb_case_of(job)->barrier) {
        index++;
    }
    return index + (bb_barrier_variant(bb_case_of(job)->barrier) ? bb_barrier_count() : 0);
}

static int by_place(const void *left, const void *right) {
    const struct bb_job *first = *(const struct bb_job *const *)left;
    const struct bb_job *second = *(const struct bb_job *const *)right;
    return place_of(first) != place_of(second) ? (int)place_of(first) - (int)place_of(second)
                                               : (first > second) - (first < second);
}

struct bb_grid bb_grid_of(struct bb_jobs jobs) {
    struct bb_grid grid = {.row_count = 0};
    if (!choose_rows(&grid, jobs, false) && choose_rows(&grid, jobs, true) && grid.row_count < 2) {
        choose_rows(&grid, jobs, false);
    }
    qsort(grid.rows, grid.row_count, sizeof(const struct bb_job *), by_place);
    choose_columns(&grid, jobs);
    for (const struct bb_job *job = jobs.items; job < jobs.items + jobs.count; job++) {
        for (size_t column = 0; has_row(&grid, job) && column < grid.column_count; column++) {
            const struct bb_job **cell = &grid.cells[row_of(&grid, bb_case_of(job))][column];
            if (!*cell && is_in_column(&grid.columns[column], bb_case_of(job))) {
                *cell = job;
            }
        }
    }
    return grid;
}
