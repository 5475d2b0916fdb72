/* What `record` shares with the agent in the JVM: a file that starts with this structure, which
 * both map, and goes on with the frames of the windows. The agent keeps it true at every moment, so
 * `record` can make a trace of it however the JVM ends. */
#ifndef BB_HARNESS_RECORD_SPOOL_H
#define BB_HARNESS_RECORD_SPOOL_H

#include "harness/trace/trace.h"
#include "support/text.h"

#include <limits.h>
#include <stdatomic.h>

enum {
    /* BarrierbenchHooks.java has these two as well. A thread counts in the stripe of its id. */
    BB_SPOOL_STRIPES = 1024,
    BB_SPOOL_STRIPE_COUNTERS = 16,

    BB_SPOOL_WINDOW_LIMIT = 8192,
};

struct bb_spool_settings {
    bool is_timing; /* a plain run: only watch the clock and the pauses */
    char class_path[4 * PATH_MAX];
    char warm_up_class[1024]; /* a signature, such as "Lcom/example/Ready;" */
    int64_t warm_up_ns;
    int64_t window_count;
    int64_t window_stores;
    int64_t window_bytes;
};

struct bb_spool_window {
    int64_t stores_before;
    int64_t position;
    _Atomic int64_t size_bytes; /* raised once a whole frame is in the file */
};

struct bb_spool {
    uint64_t size_bytes; /* of this structure, which tells an agent of another build */
    struct bb_spool_settings settings;

    _Atomic int jvm_count; /* the first is the one recorded */
    struct bb_text fault;
    bool is_warm;
    _Atomic bool is_pausing; /* in a plain run */
    bool has_ended;
    bool is_last_window_full;
    struct bb_trace_summary summary;
    _Atomic int64_t native_stores;
    _Atomic int64_t dropped_events;
    _Atomic int64_t window_count;
    struct bb_spool_window windows[BB_SPOOL_WINDOW_LIMIT];

    /* The hooks use these directly, with no call into the agent. */
    _Alignas(BB_SEPARATE_BYTES) _Atomic int32_t is_window_open;
    _Atomic int32_t uses_standard_input;
    _Alignas(
        BB_SEPARATE_BYTES) _Atomic int64_t counters[BB_SPOOL_STRIPES][BB_SPOOL_STRIPE_COUNTERS];
};

static inline void bb_spool_totals(struct bb_spool *spool, int64_t *totals) {
    for (size_t total = 0; total < BB_TRACE_TOTALS; total++) {
        totals[total] = 0;
    }
    for (size_t stripe = 0; stripe < BB_SPOOL_STRIPES; stripe++) {
        for (size_t total = 0; total < BB_TRACE_TOTALS; total++) {
            totals[total] +=
                atomic_load_explicit(&spool->counters[stripe][total], memory_order_relaxed);
        }
    }
}

#endif
