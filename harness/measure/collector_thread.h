/* The thread on which a concurrent collector works while a case is timed. */
#ifndef BB_HARNESS_MEASURE_COLLECTOR_THREAD_H
#define BB_HARNESS_MEASURE_COLLECTOR_THREAD_H

#include "runtime/runtime.h"

#include <pthread.h>

struct bb_collector_thread {
    struct bb_runtime *runtime;
    pthread_t thread;
    bool started;
    /* It may work only during the barrier's turns. Otherwise it would use the baseline's turns to
     * catch up, and the mutators would never see it fall behind. */
    _Alignas(BB_SEPARATE_BYTES) bool may_work;
    bool must_stop;
    _Alignas(BB_SEPARATE_BYTES) int64_t busy_ns;
};

/* Returns null, or why it could not. */
const char *bb_collector_thread_start(struct bb_collector_thread *collector,
                                      struct bb_runtime *runtime, int cpu);

/* Does nothing if it was never started. */
void bb_collector_thread_stop(struct bb_collector_thread *collector);

static inline void bb_collector_thread_allow(struct bb_collector_thread *collector, bool may_work) {
    __atomic_store_n(&collector->may_work, may_work, __ATOMIC_RELAXED);
}

static inline int64_t bb_collector_thread_busy_ns(const struct bb_collector_thread *collector) {
    return __atomic_load_n(&collector->busy_ns, __ATOMIC_RELAXED);
}

#endif
