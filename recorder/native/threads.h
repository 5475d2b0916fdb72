/* Each thread's buffer of events, and the lock that holds the collector off.
 *
 * A thread in native code runs on through a pause. So a hook holds its thread's lock while it has
 * addresses in hand, and a pause starts by taking every thread's lock and emptying its buffer. A
 * thread that holds its lock must not call the JVM, which would wait for the pause to end. */
#ifndef BB_RECORDER_THREADS_H
#define BB_RECORDER_THREADS_H

#include "recorder/native/encoding.h"

#include <pthread.h>

enum {
    BB_BUFFERED_EVENTS = 256
};

struct bb_recorded_thread {
    pthread_mutex_t lock;
    struct bb_recorded_thread *next;
    uint32_t id;

    /* For hooks.c; all zero at the start of an epoch. */
    struct bb_thread_context {
        uintptr_t newest_object;
        bool is_newest_fresh; /* no safepoint is known to have passed since its allocation */
        bool has_stored_elsewhere;
        bool has_safepoint_before_constructor;
        uint32_t calling_site; /* 1 more than that of a VarHandle's caller */
    } context;

    size_t event_count;
    struct bb_raw_event events[BB_BUFFERED_EVENTS];
};

/* Locks the calling thread's. Null, with nothing locked, if no window is open. */
struct bb_recorded_thread *bb_enter_thread(void);
void bb_leave_thread(struct bb_recorded_thread *thread);
void bb_add_event(struct bb_recorded_thread *thread, const struct bb_raw_event *event);

/* Between these, every buffer is empty and no hook is at work. */
void bb_stop_threads(void);
void bb_resume_threads(void);

/* While they are stopped. */
void bb_forget_thread_contexts(void);

#endif
