#include "harness/replay/work.h"

#include "harness/replay/world.h"
#include "support/clock.h"

#include <math.h>

/* About what a processor keeps in flight. Work beyond that cannot overlap a barrier, and would only
 * add noise. */
static const double most_work_ns = 25;

void bb_set_work(struct bb_world *world, size_t work_per_share) {
    for (unsigned thread = 0; thread < world->runtime->settings.threads; thread++) {
        world->scripts[thread].stream.replay.work_per_share = work_per_share;
    }
}

struct store_times {
    double bare_ns;
    double added_ns; /* by the most work */
};

/* Among a program's branches and misses, work does not take as long as it does alone. So every
 * second slice is given the most work, and the others none. */
static struct store_times time_pass(struct bb_world *baseline, const struct bb_kernel *kernel,
                                    size_t most_work) {
    const struct bb_replay_plan *replay = baseline->replay;
    double total_ns[2] = {0};
    double stores[2] = {0};
    size_t has_work = 0;
    for (size_t segment = 0; segment < replay->segment_count; segment++) {
        bb_set_work(baseline, 0);
        bb_replay_next_segment(baseline, kernel);
        bb_replay_warm(baseline, kernel);
        for (size_t left = replay->segments[segment].timed_slices; left > 0; left--) {
            bb_set_work(baseline, has_work * most_work);
            int64_t start_ns = bb_thread_cpu_ns();
            bb_replay_run_slice(baseline, kernel);
            total_ns[has_work] += (double)(bb_thread_cpu_ns() - start_ns);
            stores[has_work] += BB_REPLAY_SLICE_STORES * replay->form.threads;
            has_work = !has_work;
        }
    }
    double bare_ns = total_ns[0] / stores[0];
    /* With a single slice there is no second mean, and fmax passes over the NaN. */
    return (struct store_times){bare_ns, fmax(total_ns[1] / stores[1] - bare_ns, most_work_ns)};
}

size_t bb_match_program(struct bb_world *baseline, const struct bb_kernel *kernel,
                        double program_ns) {
    if (isnan(program_ns)) {
        return 0;
    }
    size_t most_work = bb_work_per_share(most_work_ns / baseline->replay->work_shares_per_store);
    struct store_times times = time_pass(baseline, kernel, most_work);
    if (times.bare_ns > program_ns) {
        baseline->caches_segments = true;
        times = time_pass(baseline, kernel, most_work);
    }
    double missing_ns = fmin(fmax(program_ns - times.bare_ns, 0), most_work_ns);
    return (size_t)((double)most_work * missing_ns / times.added_ns);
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
