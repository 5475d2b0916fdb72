/* What a trace holds: windows of a program's execution, each cut into epochs at the collector's
 * pauses, and a summary of the whole run. docs/trace-format.md defines every term. */
#ifndef BB_HARNESS_TRACE_TRACE_H
#define BB_HARNESS_TRACE_TRACE_H

#include "barrierbench/compiler.h"

/* The numbers of these enumerations are part of the format. */
enum bb_trace_kind {
    BB_TRACE_FIELD_STORE,
    BB_TRACE_STATIC_STORE,
    BB_TRACE_ELEMENT_STORE,
    BB_TRACE_UNSAFE_STORE,
    BB_TRACE_CAS,
    BB_TRACE_EXCHANGE,
    BB_TRACE_FIELD_LOAD,
    BB_TRACE_STATIC_LOAD,
    BB_TRACE_ELEMENT_LOAD,
    BB_TRACE_UNSAFE_LOAD,
    BB_TRACE_COPY,  /* of a range of an array, which may be all of a clone */
    BB_TRACE_CLONE, /* of an object that is not an array */
    BB_TRACE_ALLOCATION,
    BB_TRACE_KINDS,
    /* Totals count each kind, and then this. */
    BB_TRACE_COPIED_ELEMENTS = BB_TRACE_KINDS,
    BB_TRACE_TOTALS
};

enum bb_trace_flag {
    /* The slot held null, and the holder is a constructor's `this` or the thread's newest object.
     */
    BB_TRACE_INITIALISING = 1 << 0,
    /* The compiler sees that the holder was just allocated, and leaves out both barriers. */
    BB_TRACE_FRESH_HOLDER = 1 << 1,
    /* The compiler knows the value. A store's is null: it keeps only the barrier before the store.
     * A load's is in a static final field: compiled code has no load. */
    BB_TRACE_CONSTANT = 1 << 2,
    BB_TRACE_VOLATILE = 1 << 3,
    BB_TRACE_FAILED = 1 << 4, /* a CAS that stored nothing */
    BB_TRACE_ALL_FLAGS = (1 << 5) - 1
};

enum bb_trace_region {
    BB_TRACE_FREE,
    BB_TRACE_EDEN,
    BB_TRACE_SURVIVOR,
    BB_TRACE_OLD,
    BB_TRACE_HUMONGOUS, /* old, as far as a barrier can tell */
    BB_TRACE_REGION_TYPES
};

enum bb_trace_shape {
    BB_TRACE_INSTANCE,
    BB_TRACE_REFERENCE_ARRAY,
    BB_TRACE_PRIMITIVE_ARRAY,
    BB_TRACE_SHAPES
};

enum bb_trace_epoch_start {
    BB_TRACE_WINDOW_OPENED, /* in mid-run: what came before is unknown */
    BB_TRACE_COLLECTED,     /* a pause emptied the young generation, and objects moved */
    BB_TRACE_PAUSED,        /* a pause moved nothing, but may have freed old regions */
    BB_TRACE_EPOCH_STARTS
};

/* The 24 bytes of an event name objects by their index in the epoch's `objects`. 0 is null. */
struct bb_trace_event {
    uint8_t kind;          /* enum bb_trace_kind */
    uint8_t flags;         /* enum bb_trace_flag */
    uint16_t thread;       /* from 0, in order of appearance in the trace */
    uint32_t site;         /* index in the trace's `sites` */
    uint32_t holder;       /* also a copy's destination, and the object allocated */
    uint32_t offset_bytes; /* of the slot in the holder, or of the first slot copied to */
    uint32_t value;        /* stored, offered by a CAS, or loaded; a copy's source */
    union {
        uint32_t old_value; /* what a store, CAS or exchange found in the slot */
        uint32_t copy;      /* of a copy or clone: index in the epoch's `copies` */
    };
};

/* A clone's slots need not be adjacent, and both of its offsets are 0. */
struct bb_trace_copy {
    uint32_t source_offset_bytes;
    uint32_t length;       /* in slots */
    uint32_t young_values; /* the values that are neither young nor old are null */
    uint32_t old_values;
    uint32_t overwritten_values; /* slots of the destination that were not null */
};

struct bb_trace_object {
    uint64_t address;
    uint32_t size_bytes;
    uint32_t slots;       /* reference fields, or a reference array's length */
    uint32_t class_index; /* in the trace's `classes` */
    uint8_t shape;        /* enum bb_trace_shape */
    uint8_t region;       /* enum bb_trace_region */
    bool is_new;          /* the epoch has its allocation */
};

struct bb_trace_class {
    const char *name;
    enum bb_trace_shape shape;
};

struct bb_trace_site {
    const char *class_name;
    const char *method;
    const char *field; /* empty if the site names none */
    uint32_t line;     /* 0 if unknown */
    enum bb_trace_kind kind;
};

/* A stretch of a window in which no object moves. */
struct bb_trace_epoch {
    size_t window; /* from 0 */
    enum bb_trace_epoch_start start;
    uint64_t stores_before_window; /* since the end of warm-up */
    uint64_t pauses_before;        /* since the runtime started */
    /* Each thread's are in its own order. Different threads' are interleaved in short runs. */
    struct bb_trace_event *events;
    size_t event_count;
    /* All that the events name; no two overlap. The count includes objects[0], which is zeros. */
    struct bb_trace_object *objects;
    size_t object_count;
    struct bb_trace_copy *copies;
    size_t copy_count;
    uint8_t *regions; /* an enum bb_trace_region for each region of the heap */
    size_t region_count;
};

enum {
    BB_TRACE_UNKNOWN = -1
};

/* Any number may be BB_TRACE_UNKNOWN, except those of the file and of the heap's geometry. */
struct bb_trace_summary {
    char runtime[128];
    int64_t windows;
    int64_t window_bytes; /* compressed */

    int64_t heap_start;
    int64_t heap_bytes;
    int64_t region_bytes;
    int64_t slot_bytes; /* 4 with compressed references, else 8 */
    int64_t array_header_bytes;

    int64_t totals[BB_TRACE_TOTALS];         /* of the whole run */
    int64_t warm_up_totals[BB_TRACE_TOTALS]; /* the part of those that came in warm-up */
    int64_t pauses;
    int64_t is_complete; /* 0 if the program crashed or was killed */

    /* Of a run with no recorder, from the end of warm-up. */
    int64_t mutator_ns; /* elapsed, less the pauses */
    int64_t mutator_cpu_ns;
    int64_t mutator_wait_ns; /* for a CPU, summed over threads */
    int64_t pause_ns;

    /* What the recorder knows that it missed. */
    int64_t recorded_methods;
    int64_t unrecorded_methods;
    int64_t unrecorded_classes;
    int64_t native_stores;  /* by JNI, in the whole run */
    int64_t dropped_events; /* in windows */
};

/* A single store: neither a copy nor a clone. */
BB_INLINE bool bb_trace_is_store(unsigned kind) {
    return kind <= BB_TRACE_EXCHANGE;
}

BB_INLINE bool bb_trace_is_load(unsigned kind) {
    return kind >= BB_TRACE_FIELD_LOAD && kind <= BB_TRACE_UNSAFE_LOAD;
}

BB_INLINE bool bb_trace_is_copy(unsigned kind) {
    return kind == BB_TRACE_COPY || kind == BB_TRACE_CLONE;
}

BB_INLINE bool bb_trace_is_young(unsigned region) {
    return region == BB_TRACE_EDEN || region == BB_TRACE_SURVIVOR;
}

#endif
