#include "harness/record/assembly.h"

#include "harness/trace/summary.h"
#include "harness/trace/writer.h"
#include "support/memory.h"

#include <math.h>
#include <unistd.h>

struct bb_trace_summary bb_summarise_spool(struct bb_spool *spool) {
    struct bb_trace_summary summary = spool->summary;
    if (!spool->has_ended) {
        bb_spool_totals(spool, summary.totals);
    }
    for (size_t total = 0; total < BB_TRACE_TOTALS; total++) {
        /* Threads that share a stripe can set a count back. */
        if (summary.totals[total] < summary.warm_up_totals[total]) {
            summary.totals[total] = summary.warm_up_totals[total];
        }
    }
    summary.is_complete = spool->has_ended;
    summary.native_stores = spool->native_stores;
    summary.dropped_events = spool->dropped_events;
    return summary;
}

void bb_choose_windows(const struct bb_spool_window *windows, size_t count, int64_t stores,
                       size_t wanted, bool *is_chosen) {
    memset(is_chosen, 0, count * sizeof *is_chosen);
    /* From the end, where windows are scarce, so that any shortage is made up where they are not.
     */
    for (size_t part = wanted; part-- > 0;) {
        double target = ((double)part + 0.5) / (double)wanted * (double)stores;
        size_t nearest = count;
        for (size_t index = 0; index < count; index++) {
            if (!is_chosen[index] && windows[index].size_bytes > 0 &&
                (nearest == count || fabs((double)windows[index].stores_before - target) <
                                         fabs((double)windows[nearest].stores_before - target))) {
                nearest = index;
            }
        }
        if (nearest < count) {
            is_chosen[nearest] = true;
        }
    }
}

static void copy_window(FILE *stream, int descriptor, const struct bb_spool_window *window) {
    char buffer[1 << 16];
    for (int64_t done = 0, size_bytes = window->size_bytes; done < size_bytes;) {
        ssize_t count =
            pread(descriptor, buffer, bb_min(sizeof buffer, (size_t)(size_bytes - done)),
                  window->position + done);
        if (count <= 0) {
            err(BB_EXIT_FAILED, "cannot read the recording back from its temporary file");
        }
        fwrite(buffer, 1, (size_t)count, stream);
        done += count;
    }
}

void bb_assemble_trace(FILE *stream, const struct bb_jvm_run *run,
                       struct bb_trace_summary *summary) {
    const struct bb_spool *spool = run->spool;
    size_t count = (size_t)spool->window_count;
    size_t wanted = (size_t)spool->settings.window_count;
    /* The run's end cut the last one short. */
    if (count > wanted && !spool->is_last_window_full) {
        count--;
    }
    bool is_chosen[BB_SPOOL_WINDOW_LIMIT];
    bb_choose_windows(spool->windows, count, bb_trace_stores_after_warm_up(summary), wanted,
                      is_chosen);
    bb_trace_write_header(stream);
    summary->windows = 0;
    summary->window_bytes = 0;
    for (size_t index = 0; index < count; index++) {
        if (is_chosen[index]) {
            copy_window(stream, run->descriptor, &spool->windows[index]);
            summary->windows++;
            summary->window_bytes += spool->windows[index].size_bytes;
        }
    }
    bb_trace_write_summary(stream, summary);
}
