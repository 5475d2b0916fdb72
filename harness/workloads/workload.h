/* A workload builds a heap and, for each thread, a seeded stream of operations on it. */
#ifndef BB_HARNESS_WORKLOADS_WORKLOAD_H
#define BB_HARNESS_WORKLOADS_WORKLOAD_H

#include "kernels/allocating.h"
#include "kernels/commands.h"
#include "runtime/heap/cells.h"
#include "support/random.h"

/* The single stores that a mix is made of. Each is also a workload, of the same name. */
enum bb_store_kind {
    BB_STORE_FIELD,
    BB_STORE_NULL,
    BB_STORE_SAME_REGION,
    BB_STORE_YOUNG,
    BB_STORE_OLD_TO_YOUNG,
    BB_STORE_YOUNG_TO_YOUNG,
    BB_STORE_INITIALISING,
    BB_STORE_KINDS
};

extern const char *const bb_store_kind_names[BB_STORE_KINDS + 1]; /* and then null */

struct bb_mix {
    uint32_t weights[BB_STORE_KINDS];
};

/* Of the field stores that go through the loop of kernels/replay.h. */
enum {
    BB_SPACED_SITES = 32,
    BB_SPACED_RUN_STORES = 2 * BB_UNROLL
};

/* One thread's part. */
struct bb_script {
    _Alignas(BB_SEPARATE_BYTES) struct bb_stream stream;
    struct bb_structure structure;
    size_t pass_operations; /* once through the stream */
    /* Of an allocating workload: its table's length, and what divides an input into an index. */
    size_t globals;
    size_t inputs_per_global;
    /* As they were when the epoch began, for written_slots.c. */
    char *epoch_cursor;
    struct bb_object *epoch_local;
    struct bb_block fresh; /* objects that are allocated just before they are stored to */
    /* For `populate`: arrays or other objects to fill, and what with. */
    struct bb_block arrays;
    struct bb_block values;
};

struct bb_build {
    struct bb_runtime *runtime;
    size_t bytes; /* this thread's share of the working set: objects, stream and side tables */
    size_t epoch_operations;
    size_t copy_length;
    unsigned shared_percent;
    bool weak;
    bool young_values;
    struct bb_mix mix;
    bool has_runs;
    unsigned threads;
    unsigned thread;
    struct bb_random random;
    struct bb_block shared; /* thread 0 claims it, and the later threads find it here */
};

enum bb_workload_trait {
    BB_SHARES_OBJECTS = 1 << 0,
    BB_IS_ABOUT_SHARING = 1 << 1,  /* two threads, unless told otherwise */
    BB_OUTGROWS_CACHES = 1 << 2,   /* a large working set, unless told otherwise */
    BB_HAS_LONG_STREAM = 1 << 3,   /* whatever the working set, it streams through more than L1 */
    BB_RUNS_ONLY_BY_NAME = 1 << 4, /* only --workload selects it */
    BB_HAS_RANDOM_KINDS = 1 << 5,  /* of store, unless the plan asks for runs */
    BB_HAS_RANDOM_PLACES = 1 << 6, /* its field stores may come in any order */
};

struct bb_workload {
    const char *name;
    const char *summary;
    enum bb_loop loop;
    unsigned traits;
    /* Called for each thread in turn, before the runtime starts. On failure, the runtime's
     * pages say why. */
    bool (*build)(struct bb_build *, struct bb_script *);
    /* Optional: called after the runtime starts, for stores that must go through the barrier. */
    void (*populate)(struct bb_thread *, const struct bb_script *, struct bb_mode);
    /* For an allocating workload: what each thread allocates. The build has no runtime yet. */
    struct bb_cell_plan (*plan_cells)(const struct bb_build *);
};

/* Whether its operation is an element copied, in runs of --copy-length. */
static inline bool bb_workload_copies(const struct bb_workload *workload) {
    return workload->loop == BB_LOOP_COPY || workload->loop == BB_LOOP_OVERLAP;
}

enum {
    BB_SMALLEST_SHARE_BYTES = 2048
};

/* One step with local references, through the thread's barrier. */
size_t bb_run_command(struct bb_thread *thread, struct bb_mode mode,
                      struct bb_local_command command);

/* These two are chosen by --mix and --trace, and so are not among those that have an index. */
extern const struct bb_workload bb_mix_workload;
extern const struct bb_workload bb_trace_workload;

size_t bb_workload_count(void);
const struct bb_workload *bb_workload_at(size_t index);

/* The least that each thread needs. */
size_t bb_workload_smallest_bytes(const struct bb_workload *workload, size_t copy_length);

struct bb_world_plan {
    const struct bb_barrier *barrier;
    const struct bb_workload *workload;
    struct bb_settings settings;
    struct bb_pages pages;
    struct bb_mode mode;
    size_t working_set_bytes; /* of all threads together */
    size_t copy_length;
    unsigned shared_percent;
    bool weak; /* back references */
    uint64_t seed;
    bool young_values;
    struct bb_mix mix;
    bool has_runs;  /* the kinds of store in `mixed` come in long runs, and not at random */
    bool is_spaced; /* its field stores go through the loop of kernels/replay.h */
    bool loads_operands;
    const struct bb_replay_plan *replay; /* of a trace */
    bool has_own_regions;                /* the settings' size, and not the trace's */
};

/* What an allocating workload's cells need in one world, the live ones included. */
size_t bb_world_allocation_bytes(const struct bb_world_plan *plan);

/* A started runtime with a workload built in it. It must stay where it was built. */
struct bb_world {
    struct bb_runtime *runtime;
    struct bb_script *scripts;
    const struct bb_workload *workload;
    const struct bb_replay_plan *replay;
    size_t segment;       /* of the replay */
    bool caches_segments; /* it reads each segment's old objects before it runs the segment */
};

/* Returns null, or why the world could not be built. Destroy it in either case. */
const char *bb_world_build(struct bb_world *world, const struct bb_world_plan *plan);
void bb_world_destroy(struct bb_world *world);

#endif
