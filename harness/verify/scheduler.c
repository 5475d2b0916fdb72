/* Memory always shows what the running thread sees, so its instructions need no change. Its store
 * buffer holds what those stores overwrote. When its turn ends, the two are exchanged: the stores
 * leave memory again, until they drain or the thread has its next turn. */
#include "harness/verify/scheduler.h"

#include "support/thread.h"

#include <ucontext.h>
#include <unistd.h>

enum {
    STACK_BYTES = 1 << 20, /* half for the job, and half for the call that it steps through */
    /* A thread that makes so many accesses in one turn may be spinning, so the others get a turn.
     */
    PATIENCE_ACCESSES = 4096
};

struct buffered_store {
    char *address;
    size_t bytes;
    char other_value[BB_WIDEST_TOUCH_BYTES]; /* the one that memory does not show */
};

struct thread {
    ucontext_t context;
    char *stack;
    struct bb_stepping stepping;
    void (*job)(void *); /* null when it is idle */
    void *state;
    bool has_begun;
    bool waits;
    struct buffered_store stores[BB_STORE_BUFFER_ENTRIES]; /* a ring, from `drained` to `stored` */
    size_t drained;
    size_t stored;
};

static struct {
    pid_t process; /* that the threads were made in */
    struct thread threads[BB_SCHEDULED_THREADS];
    ucontext_t context;
    const struct bb_observer *observer;
    struct thread *running;
    size_t accesses_left; /* in this turn */
    size_t patience_left;
    struct bb_touch unreported; /* has no instruction if there is none */
} scheduler;

static unsigned number_of(const struct thread *thread) {
    return (unsigned)(thread - scheduler.threads);
}

static struct buffered_store *store_at(struct thread *thread, size_t position) {
    return &thread->stores[position % BB_STORE_BUFFER_ENTRIES];
}

static void exchange_with_memory(struct buffered_store *store) {
    char shown[BB_WIDEST_TOUCH_BYTES];
    memcpy(shown, store->address, store->bytes);
    memcpy(store->address, store->other_value, store->bytes);
    memcpy(store->other_value, shown, store->bytes);
}

static void show_stores(struct thread *thread) {
    for (size_t position = thread->drained; position < thread->stored; position++) {
        exchange_with_memory(store_at(thread, position));
    }
}

static void hide_stores(struct thread *thread) {
    for (size_t position = thread->stored; position-- > thread->drained;) {
        exchange_with_memory(store_at(thread, position));
    }
}

/* The running thread's stores are in memory already, so they only have to stay there. */
static void drain(struct thread *thread, size_t kept_stores) {
    bool is_hidden = thread != scheduler.running && thread->stored - thread->drained > kept_stores;
    for (; thread->stored - thread->drained > kept_stores; thread->drained++) {
        if (is_hidden) {
            exchange_with_memory(store_at(thread, thread->drained));
        }
    }
    if (is_hidden && kept_stores == 0 && scheduler.observer && scheduler.observer->drained) {
        scheduler.observer->drained(number_of(thread));
    }
}

static void drain_all(void) {
    if (scheduler.running) {
        drain(scheduler.running, 0);
    }
    for (size_t index = 0; index < BB_SCHEDULED_THREADS; index++) {
        drain(&scheduler.threads[index], 0);
    }
}

static void report_last_access(void) {
    if (scheduler.unreported.instruction && scheduler.observer && scheduler.observer->touched) {
        scheduler.observer->touched(number_of(scheduler.running), scheduler.unreported);
    }
    scheduler.unreported.instruction = 0;
}

static void end_turn(struct thread *thread, bool waits) {
    thread->waits = waits;
    swapcontext(&thread->context, &scheduler.context);
}

/* `except` may be null. */
static bool are_settled(const struct thread *except) {
    for (size_t index = 0; index < BB_SCHEDULED_THREADS; index++) {
        const struct thread *thread = &scheduler.threads[index];
        if (thread != except && (thread->job || thread->drained < thread->stored)) {
            return false;
        }
    }
    return true;
}

static void before_access(struct bb_touch touch) {
    struct thread *thread = scheduler.running;
    if ((uintptr_t)touch.address - (uintptr_t)thread->stack < STACK_BYTES) {
        if (touch.kind != BB_TOUCH_ATOMIC) {
            return;
        }
        touch = (struct bb_touch){.kind = BB_TOUCH_FENCE, .instruction = touch.instruction};
    }
    report_last_access();
    if (touch.kind == BB_TOUCH_WAIT) {
        end_turn(thread, true);
        return;
    }
    if (scheduler.patience_left == 0 && are_settled(thread)) {
        scheduler.patience_left = PATIENCE_ACCESSES;
    }
    if (scheduler.accesses_left == 0 || scheduler.patience_left == 0) {
        end_turn(thread, scheduler.accesses_left > 0);
    }
    scheduler.accesses_left--;
    scheduler.patience_left--;
    scheduler.unreported = touch;
    if (touch.kind == BB_TOUCH_WRITE) {
        drain(thread, BB_STORE_BUFFER_ENTRIES - 1);
        struct buffered_store *store = store_at(thread, thread->stored++);
        store->address = touch.address;
        store->bytes = touch.bytes;
        memcpy(store->other_value, touch.address, touch.bytes);
    } else if (touch.kind == BB_TOUCH_SYSTEM_CALL) {
        drain_all();
    } else if (touch.kind != BB_TOUCH_READ) {
        drain(thread, 0);
    }
}

uintptr_t bb_scheduled_call(struct bb_call call) {
    if (!scheduler.running) {
        return ((uintptr_t(*)(uintptr_t, uintptr_t, uintptr_t))call.function)(
            call.arguments[0], call.arguments[1], call.arguments[2]);
    }
    uintptr_t result = bb_step_through(call, &scheduler.running->stepping);
    report_last_access();
    return result;
}

static void run_jobs(void) {
    for (struct thread *thread = scheduler.running;;) {
        thread->job(thread->state);
        thread->job = NULL;
        end_turn(thread, false);
    }
}

static void *idle(void *state) {
    for (;;) {
        pause();
    }
    return state;
}

const char *bb_scheduler_limitation(void) {
#if defined(BB_SANITIZED)
    return "a sanitizer cannot follow simulated threads";
#else
    static const char *absence;
    static bool is_known;
    if (!is_known) {
        absence = bb_stepper_absence();
        is_known = true;
    }
    return absence;
#endif
}

/* Out of line, since compilers take getcontext to return twice and clobber its caller's locals. */
__attribute__((noinline)) static void make_context(struct thread *thread) {
    getcontext(&thread->context);
    thread->context.uc_stack =
        (stack_t){.ss_sp = thread->stack + STACK_BYTES / 2, .ss_size = STACK_BYTES / 2};
    makecontext(&thread->context, run_jobs, 0);
}

/* The real threads also make the C library use atomic instructions in its locks. */
static void make_threads(void) {
    scheduler.process = getpid();
    for (size_t index = 0; index < BB_SCHEDULED_THREADS; index++) {
        struct thread *thread = &scheduler.threads[index];
        thread->stack = bb_checked(aligned_alloc(BB_SEPARATE_BYTES, STACK_BYTES));
        thread->stepping = (struct bb_stepping){before_access, thread->stack + STACK_BYTES / 2,
                                                (uintptr_t)bb_start_thread(idle, NULL)};
        make_context(thread);
    }
}

void bb_scheduler_observe(const struct bb_observer *observer) {
    scheduler.observer = observer;
    if (!bb_scheduler_limitation() && scheduler.process != getpid()) {
        make_threads();
    }
}

/* Returns how many of its accesses it has left. */
static size_t run_until_stopped(struct thread *thread, size_t accesses, size_t kept_stores) {
    const struct bb_observer *observer = scheduler.observer;
    scheduler.running = thread;
    scheduler.accesses_left = accesses;
    scheduler.patience_left = PATIENCE_ACCESSES;
    show_stores(thread);
    if (observer && observer->turn_begins) {
        observer->turn_begins(number_of(thread), thread->has_begun);
    }
    thread->has_begun = true;
    swapcontext(&scheduler.context, &thread->context);
    drain(thread, thread->waits ? 0 : kept_stores);
    if (observer && observer->turn_ends) {
        observer->turn_ends(number_of(thread), thread->job, thread->stored - thread->drained);
    }
    hide_stores(thread);
    scheduler.running = NULL;
    return scheduler.accesses_left;
}

static void help(const struct thread *waiter) {
    drain_all();
    for (struct thread *other = scheduler.threads; other < scheduler.threads + BB_SCHEDULED_THREADS;
         other++) {
        if (other != waiter && other->job) {
            run_until_stopped(other, SIZE_MAX, 0);
        }
    }
}

void bb_scheduler_continue(struct bb_turn turn) {
    struct thread *thread = &scheduler.threads[turn.thread];
    size_t accesses = turn.access_limit ? turn.access_limit : SIZE_MAX;
    while (thread->job && accesses > 0) {
        accesses = run_until_stopped(thread, accesses, turn.kept_stores);
        if (thread->waits) {
            help(thread);
        }
    }
    drain(thread, turn.kept_stores);
}

void bb_scheduler_start(struct bb_turn turn, void (*job)(void *), void *state) {
    bb_scheduler_continue((struct bb_turn){turn.thread, 0, BB_STORE_BUFFER_ENTRIES});
    if (bb_scheduler_limitation() ||
        (!turn.access_limit && !turn.kept_stores && !scheduler.observer && are_settled(NULL))) {
        job(state);
        return;
    }
    struct thread *thread = &scheduler.threads[turn.thread];
    thread->job = job;
    thread->state = state;
    thread->has_begun = false;
    bb_scheduler_continue(turn);
}

/* Buffers drain last, since a store that is seen late is the likeliest to be missed. */
void bb_scheduler_settle(void) {
    for (unsigned thread = 0; thread < BB_SCHEDULED_THREADS; thread++) {
        bb_scheduler_continue((struct bb_turn){thread, 0, BB_STORE_BUFFER_ENTRIES});
    }
    drain_all();
}
