/* The instrumented instructions, by the number that each passes to its hook. */
#ifndef BB_RECORDER_SITES_H
#define BB_RECORDER_SITES_H

#include "recorder/native/agent.h"

/* What the bytecode shows. Site.java has the same. */
enum bb_site_trait {
    BB_SITE_CONSTRUCTOR = 1 << 0, /* the holder is a constructor's `this` */
    BB_SITE_FRESH = 1 << 1,       /* no safepoint since its `new`, or the constructor's start */
    BB_SITE_FRESH_IF_INLINED = 1 << 2, /* none since it came in as an argument or a result */
    BB_SITE_CONSTANT_NULL = 1 << 3,
    BB_SITE_VOLATILE = 1 << 4,
    BB_SITE_REPORTED_LATE = 1 << 5, /* the hook runs after the store, whose slot held null */
    /* These two sites have no event. Unless they are fresh, the object is not. */
    BB_SITE_BEFORE_CONSTRUCTOR = 1 << 6,
    BB_SITE_AFTER_CONSTRUCTOR = 1 << 7,
};

enum {
    BB_SITE_CALLEE_LIMIT = 4
};

struct bb_site {
    struct bb_trace_site description;
    _Atomic unsigned traits;
    /* Its freshness holds only if these methods are leaves, as Safepoints.java has it. */
    _Atomic uint32_t unchecked_callees;
    uint64_t callees[BB_SITE_CALLEE_LIMIT];
    const char *owner; /* of the field, as the instruction names it */
    const char *descriptor;

    /* Once resolved. */
    _Atomic bool is_resolved;
    uint32_t offset_bytes; /* 0 if the field was not found */
    unsigned field_flags;  /* enum bb_trace_flag */
    jweak declaring_class; /* the holder of a static field */

    /* Under the lock of encoding.c. */
    uint32_t window; /* the last in which it was written, from 1 */
    uint32_t number; /* there */
};

/* Callers add sites one at a time, and before any code that names them can run. */
uint32_t bb_site_count(void);
struct bb_site *bb_add_site(void); /* null when there is no more room */
struct bb_site *bb_site_at(uint32_t id);

void bb_add_leaf(uint64_t method);

/* For a site that is running, by when its callees have been loaded. */
unsigned bb_site_traits(uint32_t id);

/* Finds a site's field, given its holder, or for a static field the class that it names. It calls
 * the JVM, so the caller must hold no lock. */
void bb_resolve_site(JNIEnv *jni, struct bb_site *site, jobject holder);

#endif
