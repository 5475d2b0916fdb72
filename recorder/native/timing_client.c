/* For `barrierbench jvm`, which starts its own JVMs. It loads this library too, and so need not
 * know how the spool is laid out. */
#include "harness/record/spool.h"

#include <jni.h>
#include <stdio.h>

/* scripts/barrierbench/jvm/agent.py has the same fields. */
struct bb_progress {
    int64_t is_warm;
    int64_t is_pausing;
    int64_t has_ended;
    int64_t mutator_ns;
    int64_t mutator_cpu_ns;
    int64_t pause_ns;
};

JNIEXPORT int bb_spool_size_bytes(void) {
    return sizeof(struct bb_spool);
}

/* The spool starts as zeros. Fails, with 1, if the class's signature is too long. */
JNIEXPORT int bb_spool_ask_for_timing(struct bb_spool *spool, const char *warm_up_class) {
    struct bb_spool_settings *settings = &spool->settings;
    spool->size_bytes = sizeof *spool;
    settings->is_timing = true;
    return snprintf(settings->warm_up_class, sizeof settings->warm_up_class, "%s", warm_up_class) >=
           (int)sizeof settings->warm_up_class;
}

JNIEXPORT void bb_spool_read_progress(const struct bb_spool *spool, struct bb_progress *progress) {
    *progress = (struct bb_progress){.is_warm = spool->is_warm,
                                     .is_pausing = spool->is_pausing,
                                     .has_ended = spool->has_ended,
                                     .mutator_ns = spool->summary.mutator_ns,
                                     .mutator_cpu_ns = spool->summary.mutator_cpu_ns,
                                     .pause_ns = spool->summary.pause_ns};
}
