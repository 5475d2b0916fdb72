#include "recorder/native/threads.h"

#include "harness/trace/format.h"

/* Locks are taken in this order: this one, then threads', then that of encoding.c. */
static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;
static struct bb_recorded_thread *threads;
static uint32_t thread_count;

static pthread_key_t exit_key;
static _Thread_local struct bb_recorded_thread *current;

static void flush(struct bb_recorded_thread *thread) {
    if (thread->event_count > 0) {
        bb_encode_events(thread->id, thread->events, thread->event_count);
        thread->event_count = 0;
    }
}

static void retire(void *argument) {
    struct bb_recorded_thread *thread = argument;
    pthread_mutex_lock(&list_lock);
    flush(thread);
    struct bb_recorded_thread **link = &threads;
    while (*link != thread) {
        link = &(*link)->next;
    }
    *link = thread->next;
    pthread_mutex_unlock(&list_lock);
    current = NULL;
    free(thread);
}

static void enrol(void) {
    current = bb_allocate(1, sizeof *current);
    pthread_mutex_init(&current->lock, NULL);
    pthread_mutex_lock(&list_lock);
    if (thread_count == 0) {
        pthread_key_create(&exit_key, retire);
    }
    current->id = thread_count++ % BB_TRACE_THREAD_LIMIT;
    current->next = threads;
    threads = current;
    pthread_mutex_unlock(&list_lock);
    pthread_setspecific(exit_key, current);
}

struct bb_recorded_thread *bb_enter_thread(void) {
    if (!current) {
        enrol();
    }
    struct bb_recorded_thread *thread = current;
    pthread_mutex_lock(&thread->lock);
    /* Windows open and close only while all threads are stopped. */
    if (!atomic_load_explicit(&bb_spool->is_window_open, memory_order_relaxed)) {
        pthread_mutex_unlock(&thread->lock);
        return NULL;
    }
    return thread;
}

void bb_leave_thread(struct bb_recorded_thread *thread) {
    pthread_mutex_unlock(&thread->lock);
}

void bb_add_event(struct bb_recorded_thread *thread, const struct bb_raw_event *event) {
    thread->events[thread->event_count++] = *event;
    if (thread->event_count == BB_BUFFERED_EVENTS) {
        flush(thread);
    }
}

void bb_stop_threads(void) {
    pthread_mutex_lock(&list_lock);
    for (struct bb_recorded_thread *thread = threads; thread; thread = thread->next) {
        pthread_mutex_lock(&thread->lock);
        flush(thread);
    }
}

void bb_resume_threads(void) {
    for (struct bb_recorded_thread *thread = threads; thread; thread = thread->next) {
        pthread_mutex_unlock(&thread->lock);
    }
    pthread_mutex_unlock(&list_lock);
}

void bb_forget_thread_contexts(void) {
    for (struct bb_recorded_thread *thread = threads; thread; thread = thread->next) {
        thread->context = (struct bb_thread_context){0};
    }
}
