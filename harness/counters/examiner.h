/* Finds out whether events tell the truth, by having them count known work. */
#ifndef BB_HARNESS_COUNTERS_EXAMINER_H
#define BB_HARNESS_COUNTERS_EXAMINER_H

#include "harness/counters/event_set.h"
#include "harness/counters/metrics.h"

struct bb_verdict {
    bool trusted;
    struct bb_text doubt; /* names the event; empty if trusted, or if it opened nowhere */
};

struct bb_examinee {
    const char *event;
    const struct bb_metric_info *metric; /* null: it need only count something in some work */
};

/* Counts the events together on each of the CPUs, and leaves the thread pinned. */
struct bb_verdict bb_examine(struct bb_workbench *bench, const struct bb_cpu *cpus,
                             size_t cpu_count, const struct bb_examinee *group, size_t count);

#endif
