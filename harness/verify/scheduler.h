/* Simulated threads that take turns on one real thread, under x86's total store order.
 *
 * A turn can end before any access to shared memory. Each thread has a store buffer: it sees its
 * own stores at once, and the others see them later, oldest first. Nothing here is random, so the
 * same turns always give the same result. */
#ifndef BB_HARNESS_VERIFY_SCHEDULER_H
#define BB_HARNESS_VERIFY_SCHEDULER_H

#include "harness/verify/stepper.h"

enum {
    BB_SCHEDULED_THREADS = 4,
    BB_STORE_BUFFER_ENTRIES = 64
};

struct bb_turn {
    unsigned thread;
    unsigned access_limit; /* it is interrupted after so many; zero lets its job end */
    unsigned kept_stores;  /* so many of its newest stores may stay in its buffer afterwards */
};

/* Each is optional, and is called with memory as that thread sees it. */
struct bb_observer {
    void (*turn_begins)(unsigned thread, bool resumes);
    void (*touched)(unsigned thread, struct bb_touch touch); /* just after the access */
    void (*turn_ends)(unsigned thread, bool interrupted, size_t buffered_stores);
    void (*drained)(unsigned thread); /* its buffered stores have all become visible */
};

/* Null if turns can end within a job. Otherwise why they cannot: each job then runs whole. */
const char *bb_scheduler_limitation(void);

/* Null for none. An observed job is always stepped through; others only if that could matter. */
void bb_scheduler_observe(const struct bb_observer *observer);

/* Finishes the thread's last job, and then gives this one its first turn. A job is ordinary code,
 * which is never interrupted, but for the calls that it makes through bb_scheduled_call. */
void bb_scheduler_start(struct bb_turn turn, void (*job)(void *), void *state);

/* Another turn. If the thread has to wait for others, they run until it can go on. */
void bb_scheduler_continue(struct bb_turn turn);

/* Finishes every job and empties every buffer, as reaching a safepoint does. */
void bb_scheduler_settle(void);

/* Outside a simulated thread, this is a plain call. Any real thread may make that. */
uintptr_t bb_scheduled_call(struct bb_call call);

#endif
