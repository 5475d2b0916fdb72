/* A mutator thread, as barriers see it. */
#ifndef BB_THREAD_H
#define BB_THREAD_H

#include <barrierbench/object.h>
#include <barrierbench/queue.h>

enum {
    BB_TABLE_LIMIT = 4,
    BB_LOCALS = 4
};

/* What a JIT compiler would write into the code. A kernel loads the ones that its barrier uses
 * into registers once, so they change only between kernel calls. */
struct bb_constants {
    uintptr_t card_base;  /* biased, of the ready-made card table */
    uintptr_t log_base;   /* biased, of the ready-made unlogged bits */
    uintptr_t young_base; /* null, and every older object, lies below it */
    uint64_t store_good;  /* ZGC's masks */
    uint64_t store_bad;
    bool vector;      /* for the routines of bulk.h */
    uintptr_t own[2]; /* the barrier's to use */
    uintptr_t middle_base;
    uintptr_t table_bases[BB_TABLE_LIMIT]; /* biased, of the barrier's declared side tables */
};

/* A local variable that holds a reference. */
struct bb_local {
    struct bb_object *object;
    uint64_t tag; /* the barrier's to use; zero when the local is null */
};

struct bb_thread {
    struct bb_queue satb_queue;
    struct bb_queue log_queue; /* cards, slots or objects */
    struct bb_constants constants;
    void *own; /* the barrier's to use; at first its .thread_bytes of zeroed memory, if any */
    struct bb_runtime *runtime;
    unsigned index;
    bool attached;
    /* Allocation: see cells.h. */
    struct bb_object *free_cells;
    size_t free_cell_count;
    char *nursery_cursor;
    char *nursery_end;
    size_t cell_bytes;
    uint64_t last_serial;
    uint64_t objects_freed;
    bool stored_old_to_young_weak; /* since the nursery was last emptied */
    /* The locals, between kernel calls. Within one they are in registers. */
    struct bb_local locals[BB_LOCALS];
    struct bb_tally tally;
    /* If set, the counting build notes here each object allocated, each answer of is_unique, and
     * the result of each load and atomic of the general loop. */
    uintptr_t *decisions;
    /* Apart, because the collector polls it. */
    _Alignas(BB_SEPARATE_BYTES) bool handshake_pending;
};

#endif
