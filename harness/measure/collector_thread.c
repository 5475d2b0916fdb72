#include "harness/measure/collector_thread.h"

#include "support/clock.h"
#include "support/thread.h"

static void *collect_concurrently(void *state) {
    struct bb_collector_thread *collector = state;
    int64_t idle_step_ns = INT64_MAX;
    int64_t before_ns = bb_thread_cpu_ns();
    while (!__atomic_load_n(&collector->must_stop, __ATOMIC_RELAXED)) {
        bool worked = __atomic_load_n(&collector->may_work, __ATOMIC_RELAXED) &&
                      bb_runtime_work(collector->runtime);
        int64_t after_ns = bb_thread_cpu_ns();
        int64_t step_ns = after_ns - before_ns;
        before_ns = after_ns;
        /* The shortest step ever seen did nothing but read the clock, so that much is taken off
         * each. */
        idle_step_ns = step_ns < idle_step_ns ? step_ns : idle_step_ns;
        if (worked) {
            __atomic_fetch_add(&collector->busy_ns, step_ns - idle_step_ns, __ATOMIC_RELAXED);
        }
    }
    return NULL;
}

const char *bb_collector_thread_start(struct bb_collector_thread *collector,
                                      struct bb_runtime *runtime, int cpu) {
    collector->runtime = runtime;
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(cpu, &only);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setaffinity_np(&attributes, sizeof only, &only);
    collector->started =
        pthread_create(&collector->thread, &attributes, collect_concurrently, collector) == 0;
    pthread_attr_destroy(&attributes);
    return collector->started ? NULL : "the collector's thread could not be started";
}

void bb_collector_thread_stop(struct bb_collector_thread *collector) {
    if (collector->started) {
        __atomic_store_n(&collector->must_stop, true, __ATOMIC_RELAXED);
        pthread_join(collector->thread, NULL);
    }
}
