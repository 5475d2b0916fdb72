#ifndef BB_SUPPORT_THREAD_H
#define BB_SUPPORT_THREAD_H

#include "support/memory.h"

#include <pthread.h>

/* Ends the program if the system refuses. */
static inline pthread_t bb_start_thread(void *(*run)(void *), void *state) {
    pthread_t thread;
    int error = pthread_create(&thread, NULL, run, state);
    if (error != 0) {
        errx(BB_EXIT_FAILED, "cannot start a thread: %s", strerror(error));
    }
    return thread;
}

#endif
