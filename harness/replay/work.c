#include "harness/replay/work.h"

#include "harness/replay/world.h"
#include "support/clock.h"

#include <math.h>

/* About what a processor keeps in flight. Work beyond that cannot overlap a barrier, and would only
 * add noise. */
static const double most_work_ns = 25;

double bb_missing_work_ns(struct bb_world *baseline, const struct bb_kernel *kernel,
                          double program_ns) {
    const struct bb_replay_plan *replay = baseline->replay;
    int64_t total_ns = 0;
    for (size_t segment = 0; !isnan(program_ns) && segment < replay->segment_count; segment++) {
        bb_replay_rewind_next(baseline, kernel);
        bb_replay_warm(baseline, kernel);
        total_ns -= bb_thread_cpu_ns();
        for (size_t left = replay->segments[segment].timed_slices; left > 0; left--) {
            bb_replay_run_slice(baseline, kernel);
        }
        total_ns += bb_thread_cpu_ns();
    }
    double stores = (double)(replay->timed_slices * BB_REPLAY_SLICE_STORES * replay->form.threads);
    return isnan(program_ns) ? 0
                             : fmin(fmax(program_ns - (double)total_ns / stores, 0), most_work_ns);
}

size_t bb_work_per_share(double ns) {
    enum {
        TURNS = 4096,
        ATTEMPTS = 32
    };
    struct bb_replay_cursor cursor = {0};
    double turn_ns = INFINITY;
    for (size_t attempt = 0; attempt < ATTEMPTS; attempt++) {
        int64_t start_ns = bb_now_ns();
        bb_do_work(cursor.scratch, TURNS);
        turn_ns = fmin(turn_ns, fmax((double)(bb_now_ns() - start_ns), 1) / TURNS);
    }
    return (size_t)ldexp(ns / turn_ns, BB_WORK_FRACTION_BITS);
}
