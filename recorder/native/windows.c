/* Nobody knows how long the run will be. So windows open at counts of stores that grow by a fixed
 * ratio, and afterwards `record` keeps those that lie most evenly. Their number, and so their cost,
 * grows only with the logarithm of the run's length. */
#include "recorder/native/windows.h"

#include "harness/trace/summary.h"
#include "recorder/native/heap.h"
#include "recorder/native/threads.h"
#include "support/clock.h"
#include "support/memory.h"

#include <signal.h>

static const int64_t tick_ns = 1000000;
static const int64_t save_interval_ns = 250000000;
/* Beyond this much, windows take no more of the run than what lies between them. */
static const int64_t free_window_ns = 1000000000;
/* The last gap, in units of the even spacing that is wanted in the end. */
static const double last_gap = 1.5;

/* All are used only while threads are stopped, except that the schedule peeks at the atomic ones.
 */
static int64_t started_ns;
static int64_t opened_ns;
static int64_t saved_ns;
static int64_t window_ns; /* in all that have closed */
static _Atomic int64_t next_stores = INT64_MAX;
static _Atomic int64_t next_ns;
static int64_t warm_up_stores;
static bool has_finished;
static bool *was_young;

static int64_t count_stores(void) {
    int64_t totals[BB_TRACE_TOTALS];
    bb_spool_totals(bb_spool, totals);
    return bb_trace_sum(totals, BB_TRACE_FIELD_STORE, BB_TRACE_EXCHANGE);
}

static void open_window_if_due(void) {
    int64_t stores = count_stores();
    if (has_finished || bb_spool->is_window_open || stores < next_stores || bb_now_ns() < next_ns ||
        bb_spool->window_count == BB_SPOOL_WINDOW_LIMIT) {
        return;
    }
    /* Two threads that share a stripe can lose counts, so the sum may even fall. */
    int64_t position = stores > warm_up_stores ? stores - warm_up_stores : 0;
    bb_encode_window(position);
    bb_encode_epoch(BB_TRACE_WINDOW_OPENED, bb_spool->summary.pauses);
    bb_forget_thread_contexts();
    next_stores =
        stores + (int64_t)((double)position * last_gap / (double)bb_spool->settings.window_count);
    opened_ns = saved_ns = bb_now_ns();
    bb_spool->is_last_window_full = false;
    bb_spool->is_window_open = true;
}

static void close_window(void) {
    bb_spool->is_window_open = false;
    bb_spool->is_last_window_full = bb_is_window_full();
    bb_save_frame();
    window_ns += bb_now_ns() - opened_ns;
    next_ns = started_ns + 2 * window_ns - free_window_ns;
}

static void end_warm_up(void) {
    if (!bb_spool->is_warm) {
        int64_t *totals = bb_spool->summary.warm_up_totals;
        bb_spool_totals(bb_spool, totals);
        warm_up_stores = bb_trace_sum(totals, BB_TRACE_FIELD_STORE, BB_TRACE_EXCHANGE);
        bb_spool->is_warm = true;
        started_ns = bb_now_ns();
        next_stores = 0;
        open_window_if_due();
    }
}

void bb_windows_end_warm_up(void) {
    bb_stop_threads();
    end_warm_up();
    bb_resume_threads();
}

/* Stopping the threads also empties the buffers of those that are idle, which keeps the order of
 * different threads' events true to within a tick. */
static void tick(void) {
    bb_stop_threads();
    if (bb_spool->is_window_open && bb_is_window_full()) {
        close_window();
    } else if (bb_spool->is_window_open && bb_now_ns() - saved_ns > save_interval_ns) {
        bb_save_frame();
        saved_ns = bb_now_ns();
    }
    open_window_if_due();
    bb_resume_threads();
}

static void sleep_ns(int64_t duration_ns) {
    nanosleep(&(struct timespec){duration_ns / 1000000000, duration_ns % 1000000000}, NULL);
}

static void *keep_schedule(void *unused) {
    if (bb_spool->settings.warm_up_ns > 0) {
        sleep_ns(bb_spool->settings.warm_up_ns);
        bb_windows_end_warm_up();
    }
    while (true) {
        sleep_ns(tick_ns);
        if (bb_spool->is_window_open || (bb_now_ns() >= next_ns && count_stores() >= next_stores)) {
            tick();
        }
    }
    return unused;
}

void bb_windows_start(void) {
    was_young = bb_allocate(bb_region_count(), sizeof *was_young);
    /* The JVM's signals must go to its own threads. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    int error = pthread_create(&thread, NULL, keep_schedule, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error) {
        bb_refuse_jvm("cannot start a thread: %s", strerror(error));
    }
    pthread_detach(thread);
}

void bb_windows_finish(void) {
    bb_stop_threads();
    has_finished = true;
    bb_spool_totals(bb_spool, bb_spool->summary.totals);
    if (bb_spool->is_window_open) {
        close_window();
    }
    bb_resume_threads();
}

void bb_windows_begin_pause(void) {
    bb_stop_threads();
    for (size_t region = 0; bb_spool->is_window_open && region < bb_region_count(); region++) {
        was_young[region] = bb_trace_is_young(bb_region_type(region));
    }
}

void bb_windows_end_pause(void) {
    bb_spool->summary.pauses++;
    if (bb_spool->is_window_open) {
        /* The pauses of concurrent marking leave the young regions as they are. */
        bool has_young = false;
        bool keeps_young = true;
        for (size_t region = 0; region < bb_region_count(); region++) {
            has_young |= was_young[region];
            keeps_young &= !was_young[region] || bb_trace_is_young(bb_region_type(region));
        }
        bb_encode_epoch(has_young && keeps_young ? BB_TRACE_PAUSED : BB_TRACE_COLLECTED,
                        bb_spool->summary.pauses);
        bb_forget_thread_contexts();
    }
    bb_resume_threads();
}
