#ifndef BB_SUPPORT_CLOCK_H
#define BB_SUPPORT_CLOCK_H

#include <stdint.h>
#include <time.h>

static inline int64_t bb_clock_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

/* Not slewed by NTP. The kernel's reader waits for earlier instructions to finish. */
static inline int64_t bb_now_ns(void) {
    return bb_clock_ns(CLOCK_MONOTONIC_RAW);
}

/* Stands still while the thread is off its CPU, including time stolen by a host that reports it. */
static inline int64_t bb_thread_cpu_ns(void) {
    return bb_clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

#endif
