#include "recorder/native/timing.h"

#include "recorder/native/agent.h"
#include "support/clock.h"
#include "support/memory.h"

#include <pthread.h>

struct timed_thread {
    clockid_t clock;
    int64_t earlier_ns; /* the launcher's thread joins the JVM twice */
};

struct times {
    int64_t elapsed_ns;
    int64_t pause_ns;
    int64_t cpu_ns;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct timed_thread *threads;
static size_t thread_count;
static int64_t ended_cpu_ns;
static int64_t pause_ns;
static int64_t pause_start_ns; /* 0 between pauses */
static struct times at_start;

static struct timed_thread *find_current(clockid_t *clock) {
    pthread_getcpuclockid(pthread_self(), clock);
    for (size_t index = 0; index < thread_count; index++) {
        if (threads[index].clock == *clock) {
            return &threads[index];
        }
    }
    return NULL;
}

void bb_timing_add_thread(void) {
    clockid_t clock;
    pthread_mutex_lock(&lock);
    if (!find_current(&clock)) {
        threads = bb_checked(reallocarray(threads, thread_count + 1, sizeof *threads));
        threads[thread_count++] = (struct timed_thread){clock, bb_thread_cpu_ns()};
    }
    pthread_mutex_unlock(&lock);
}

void bb_timing_remove_thread(void) {
    clockid_t clock;
    pthread_mutex_lock(&lock);
    struct timed_thread *thread = find_current(&clock);
    if (thread) {
        ended_cpu_ns += bb_thread_cpu_ns() - thread->earlier_ns;
        *thread = threads[--thread_count];
    }
    pthread_mutex_unlock(&lock);
}

void bb_timing_begin_pause(void) {
    pthread_mutex_lock(&lock);
    bb_spool->is_pausing = true;
    pause_start_ns = bb_now_ns();
    pthread_mutex_unlock(&lock);
}

void bb_timing_end_pause(void) {
    pthread_mutex_lock(&lock);
    pause_ns += bb_now_ns() - pause_start_ns;
    pause_start_ns = 0;
    bb_spool->is_pausing = false;
    pthread_mutex_unlock(&lock);
}

static struct times times_so_far(void) {
    struct times times = {bb_now_ns(), pause_ns, ended_cpu_ns};
    times.pause_ns += pause_start_ns ? times.elapsed_ns - pause_start_ns : 0;
    for (size_t index = 0; index < thread_count; index++) {
        struct timespec used;
        if (clock_gettime(threads[index].clock, &used) == 0) {
            times.cpu_ns += used.tv_sec * 1000000000 + used.tv_nsec - threads[index].earlier_ns;
        }
    }
    return times;
}

void bb_timing_end_warm_up(void) {
    pthread_mutex_lock(&lock);
    if (!bb_spool->is_warm) {
        at_start = times_so_far();
        bb_spool->is_warm = true;
    }
    pthread_mutex_unlock(&lock);
}

void bb_timing_finish(void) {
    pthread_mutex_lock(&lock);
    if (bb_spool->is_warm) {
        struct times now = times_so_far();
        struct bb_trace_summary *summary = &bb_spool->summary;
        summary->pause_ns = now.pause_ns - at_start.pause_ns;
        summary->mutator_ns = now.elapsed_ns - at_start.elapsed_ns - summary->pause_ns;
        summary->mutator_cpu_ns = now.cpu_ns - at_start.cpu_ns;
    }
    pthread_mutex_unlock(&lock);
}
