#include "harness/output/case_labels.h"

#include "harness/output/terminal.h"
#include "harness/plug_ins/registry.h"

#include <inttypes.h>

static bool is_worth_showing(const struct bb_case *item, enum bb_axis axis) {
    return item->values[axis] != BB_NOT_APPLICABLE && item->values[axis] != bb_axes[axis].usual;
}

static void append_axis(struct bb_text *text, const struct bb_case *item, enum bb_axis axis) {
    bb_append(text, ", %s %s", bb_axes[axis].option,
              bb_axis_value_text(axis, item->values[axis]).chars);
}

struct bb_text bb_row_label(const struct bb_case *item) {
    struct bb_text label = bb_format("%s", item->barrier->name);
    for (enum bb_axis axis = 0; axis < BB_AXES; axis++) {
        if (bb_axes[axis].shapes_baseline || !is_worth_showing(item, axis)) {
            continue;
        }
        if (axis == BB_AXIS_IMPL) {
            bb_append(&label, " (C)");
        } else if (axis == BB_AXIS_MARKING) {
            bb_append(&label, "%s", item->values[axis] == BB_MARKING_ON ? ", marking" : "");
        } else {
            append_axis(&label, item, axis);
        }
    }
    for (size_t index = 0; index < bb_barrier_option_count(item->barrier); index++) {
        bb_append(&label, ", %s %" PRIu64, item->barrier->options[index].name,
                  item->options[index]);
    }
    return label;
}

struct bb_text bb_baseline_label(const struct bb_case *item) {
    int64_t threads = item->values[BB_AXIS_THREADS];
    struct bb_text label = bb_format("%" PRId64 " thread%s", threads, threads == 1 ? "" : "s");
    if (item->values[BB_AXIS_WORKING_SET] != BB_NOT_APPLICABLE) {
        bb_append(&label, ", %s",
                  bb_axis_value_text(BB_AXIS_WORKING_SET, item->values[BB_AXIS_WORKING_SET]).chars);
    }
    for (enum bb_axis axis = BB_AXIS_WORKING_SET + 1; axis < BB_AXES; axis++) {
        if (bb_axes[axis].shapes_baseline && is_worth_showing(item, axis)) {
            append_axis(&label, item, axis);
        }
    }
    return label;
}

void bb_print_variants_heading(FILE *stream) {
    fputs("  -- experimental variants, with caveats below --\n", stream);
}

void bb_print_variant_caveats(FILE *stream, const struct bb_job *const *jobs, size_t count) {
    bool has_heading = false;
    for (size_t index = 0; index < bb_barrier_count(); index++) {
        const struct bb_barrier *barrier = bb_barrier_at(index);
        const struct bb_variant *variant = bb_barrier_variant(barrier);
        bool is_shown = false;
        for (size_t job = 0; variant && job < count; job++) {
            is_shown |= bb_case_of(jobs[job])->barrier == barrier;
        }
        if (!is_shown) {
            continue;
        }
        if (!has_heading) {
            fputs("\nNo runtime ships the experimental variants, and our loops can flatter them:\n",
                  stream);
            has_heading = true;
        }
        bb_print_wrapped(stream, "  ", 4,
                         bb_format("%s %s.", barrier->name, variant->caveat).chars);
    }
}
