#include "recorder/native/timing.h"

#include "recorder/native/agent.h"
#include "support/clock.h"
#include "support/memory.h"

#include <pthread.h>
#include <unistd.h>

struct usage {
    int64_t cpu_ns;
    int64_t wait_ns;
};

struct timed_thread {
    pid_t id;
    clockid_t clock;
    struct usage earlier; /* the launcher's thread joins the JVM twice */
};

struct times {
    int64_t elapsed_ns;
    int64_t pause_ns;
    struct usage usage;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct timed_thread *threads;
static size_t thread_count;
static struct usage ended;
static bool knows_waits;
static int64_t pause_ns;
static int64_t pause_start_ns; /* 0 between pauses */
static struct times at_start;

/* Adds what the thread has used since it joined. */
static void add_usage(struct usage *sum, const struct timed_thread *thread) {
    struct timespec used;
    if (clock_gettime(thread->clock, &used) != 0) {
        return;
    }
    sum->cpu_ns += used.tv_sec * 1000000000 + used.tv_nsec - thread->earlier.cpu_ns;
    /* The second number, if the kernel keeps them, is the time spent on a run queue. */
    struct bb_text numbers = bb_read_line("/proc/self/task/%d/schedstat", thread->id);
    const char *second = strchr(numbers.chars, ' ');
    if (second && numbers.chars[0] != '0') {
        sum->wait_ns += strtoll(second, NULL, 10) - thread->earlier.wait_ns;
        knows_waits = true;
    }
}

static struct timed_thread *find_current(void) {
    pid_t id = gettid();
    for (size_t index = 0; index < thread_count; index++) {
        if (threads[index].id == id) {
            return &threads[index];
        }
    }
    return NULL;
}

void bb_timing_add_thread(void) {
    pthread_mutex_lock(&lock);
    if (!find_current()) {
        struct timed_thread thread = {.id = gettid()};
        struct usage earlier = {0};
        pthread_getcpuclockid(pthread_self(), &thread.clock);
        add_usage(&earlier, &thread);
        thread.earlier = earlier;
        threads = bb_checked(reallocarray(threads, thread_count + 1, sizeof *threads));
        threads[thread_count++] = thread;
    }
    pthread_mutex_unlock(&lock);
}

void bb_timing_remove_thread(void) {
    pthread_mutex_lock(&lock);
    struct timed_thread *thread = find_current();
    if (thread) {
        add_usage(&ended, thread);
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
    struct times times = {bb_now_ns(), pause_ns, ended};
    times.pause_ns += pause_start_ns ? times.elapsed_ns - pause_start_ns : 0;
    for (size_t index = 0; index < thread_count; index++) {
        add_usage(&times.usage, &threads[index]);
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
        summary->mutator_cpu_ns = now.usage.cpu_ns - at_start.usage.cpu_ns;
        summary->mutator_wait_ns =
            knows_waits ? now.usage.wait_ns - at_start.usage.wait_ns : BB_TRACE_UNKNOWN;
    }
    pthread_mutex_unlock(&lock);
}
