/* Runs checks in a process of their own, so that a barrier which crashes, hangs or exits is one
 * more failure, and cannot take the verdict with it. */
#ifndef BB_HARNESS_VERIFY_WATCH_H
#define BB_HARNESS_VERIFY_WATCH_H

#include "support/text.h"

#include <signal.h>

/* Zeroed memory that a watched process shares with its watcher. */
void *bb_shared_allocate(size_t bytes);
void bb_shared_free(void *memory, size_t bytes);

struct bb_watched {
    void (*run)(void *state);
    void *state;
    bool is_silent;                    /* its standard error is dropped */
    const volatile sig_atomic_t *stop; /* the watcher ends it once this is set */
};

/* Returns how it died, such as "it crashed (Segmentation fault)"; or empty text if `run` returned,
 * or if it was stopped. */
struct bb_text bb_watch(struct bb_watched watched);

/* In the watched process: it has hung if it uses this much more processor time, or sleeps for as
 * long, before the next call. A busy machine therefore makes no barrier look hung. */
void bb_expect_progress(double seconds);

#endif
