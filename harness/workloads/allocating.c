/* The heaps and the inputs of the workloads in kernels/allocating.h. */
#include "harness/workloads/builders.h"

enum {
    INPUTS = 65536, /* too many for a branch predictor to learn */
    DATA_WORDS = sizeof(struct bb_cell_data) / sizeof(uint64_t),
    NODE_BYTES = 64,
    VALUE_BYTES = 128,
    KEYS_PER_CACHE_ENTRY = 4,
    APPENDS_PER_SNAPSHOT = 4,
    USUAL_STRUCTURE_NODES = 5,
    NODES_IN_PROGRESS = 2 * BB_LONGEST_STEP_OPERATIONS,
};

static const struct bb_shape node_shape = {BB_NODE_SLOTS, 0, DATA_WORDS};

/* No operation allocates more than once. Each slice can end a step late. */
static struct bb_cell_plan plan_with(const struct bb_build *build, struct bb_shape shape,
                                     size_t live) {
    size_t epoch = build->epoch_operations;
    return (struct bb_cell_plan){
        .shape = shape,
        .live = live + NODES_IN_PROGRESS,
        .per_epoch = epoch + epoch / 64 + BB_LONGEST_STEP_OPERATIONS,
        .stores_per_operation = 2,
        .has_weak_references = build->weak,
    };
}

static bool open_structure(struct bb_build *build, struct bb_script *script, size_t size,
                           size_t table_entries, size_t inputs) {
    struct bb_block table;
    if (!bb_claim_small(build, BB_OLD, table_entries, &table) ||
        !bb_open_stream(build, script, inputs, 0)) {
        return false;
    }
    script->structure =
        (struct bb_structure){.table = table.first, .size = size, .weak = build->weak};
    script->globals = table_entries;
    script->inputs_per_global = 1;
    script->stream.structure = &script->structure;
    return true;
}

static size_t list_length(const struct bb_build *build) {
    return build->bytes / NODE_BYTES;
}

struct bb_cell_plan bb_plan_list(const struct bb_build *build) {
    struct bb_cell_plan plan = plan_with(build, node_shape, list_length(build));
    plan.per_epoch = bb_min(plan.per_epoch, list_length(build));
    return plan;
}

bool bb_build_list(struct bb_build *build, struct bb_script *script) {
    if (!open_structure(build, script, list_length(build), 1, 1)) {
        return false;
    }
    bb_stream_append_number(&script->stream, 0);
    script->pass_operations = list_length(build);
    return true;
}

/* Each global holds an element and a kept value. */
static size_t append_globals(const struct bb_build *build) {
    return build->bytes / (BB_TABLE_ENTRY_BYTES + 2 * VALUE_BYTES);
}

struct bb_cell_plan bb_plan_append(const struct bb_build *build) {
    struct bb_cell_plan plan =
        plan_with(build, (struct bb_shape){BB_VALUE_SLOTS, 0, 1}, 2 * append_globals(build));
    plan.stores_per_operation = BB_VALUE_SLOTS + 2;
    return plan;
}

bool bb_build_append(struct bb_build *build, struct bb_script *script) {
    size_t globals = append_globals(build);
    if (!open_structure(build, script, globals, globals, INPUTS)) {
        return false;
    }
    for (size_t index = 0; index < INPUTS; index++) {
        size_t global = bb_random_below(&build->random, globals);
        bb_stream_append_number(
            &script->stream, 2 * global + bb_random_one_in(&build->random, APPENDS_PER_SNAPSHOT));
    }
    script->inputs_per_global = 2;
    script->pass_operations = 2 * globals * APPENDS_PER_SNAPSHOT;
    return true;
}

void bb_populate_append(struct bb_thread *thread, const struct bb_script *script,
                        struct bb_mode mode) {
    struct bb_runtime *runtime = thread->runtime;
    for (size_t index = 0; index < script->structure.size; index++) {
        bb_run_command(thread, mode, (struct bb_local_command){.kind = BB_DO_ALLOCATE});
        struct bb_object *global = bb_table_entry(&script->structure, index);
        bb_run_command(
            thread, mode,
            (struct bb_local_command){.kind = BB_DO_STORE_AND_RELEASE, .holder = global});
        /* No input leads written_slots.c to this store. */
        if (bb_remembers_nothing(runtime->barrier)) {
            bb_remember_slots(runtime, bb_slot_at(global, 0, false), 1);
        }
        if ((index + 1) % runtime->settings.epoch_operations == 0) {
            bb_runtime_collect(runtime);
        }
    }
    bb_runtime_collect(runtime);
}

static size_t tree_depth(const struct bb_build *build) {
    return 63 - (size_t)__builtin_clzl(build->bytes / NODE_BYTES);
}

struct bb_cell_plan bb_plan_tree(const struct bb_build *build) {
    return plan_with(build, node_shape, (size_t)1 << tree_depth(build));
}

bool bb_build_tree(struct bb_build *build, struct bb_script *script) {
    size_t depth = tree_depth(build);
    size_t leaves = (size_t)1 << (depth - 1);
    size_t inputs = bb_max(INPUTS, leaves);
    if (!open_structure(build, script, depth, 1, inputs)) {
        return false;
    }
    /* Every leaf first, so that one pass grows the whole tree. */
    for (size_t index = 0; index < inputs; index++) {
        bb_stream_append_number(&script->stream,
                                index < leaves ? index : bb_random_below(&build->random, leaves));
    }
    bb_random_shuffle(&build->random, script->stream.begin, leaves, sizeof(uint64_t));
    script->pass_operations = leaves * 2 * depth;
    return true;
}

static size_t cache_capacity(const struct bb_build *build) {
    return build->bytes / (2 * NODE_BYTES + KEYS_PER_CACHE_ENTRY * BB_TABLE_ENTRY_BYTES);
}

struct bb_cell_plan bb_plan_lru(const struct bb_build *build) {
    return plan_with(build, node_shape, 2 * cache_capacity(build));
}

bool bb_build_lru(struct bb_build *build, struct bb_script *script) {
    size_t keys = KEYS_PER_CACHE_ENTRY * cache_capacity(build);
    size_t inputs = bb_max(INPUTS, 2 * keys);
    if (!open_structure(build, script, cache_capacity(build), 1 + keys, inputs)) {
        return false;
    }
    /* The product of two uniform numbers: low keys are popular, and the tail is long. */
    for (size_t index = 0; index < inputs; index++) {
        bb_stream_append_number(
            &script->stream,
            1 + bb_random_below(&build->random, 1 + bb_random_below(&build->random, keys)));
    }
    script->pass_operations = 8 * keys;
    return true;
}

void bb_populate_lru(struct bb_thread *thread, const struct bb_script *script,
                     struct bb_mode mode) {
    struct bb_object *sentinel = bb_table_entry(&script->structure, 0);
    bb_run_command(thread, mode, (struct bb_local_command){BB_DO_HOLD_PINNED, 1, sentinel, 0});
    bb_run_command(thread, mode, (struct bb_local_command){BB_DO_STORE, 1, sentinel, BB_NEWER});
    bb_run_command(thread, mode, (struct bb_local_command){BB_DO_STORE, 1, sentinel, BB_OLDER});
    bb_runtime_collect(thread->runtime);
}

static size_t kept_structures(const struct bb_build *build) {
    return build->bytes / (BB_TABLE_ENTRY_BYTES + USUAL_STRUCTURE_NODES * NODE_BYTES);
}

struct bb_cell_plan bb_plan_cycles(const struct bb_build *build) {
    return plan_with(build, node_shape, kept_structures(build) * BB_LONGEST_RING);
}

bool bb_build_cycles(struct bb_build *build, struct bb_script *script) {
    size_t kept = kept_structures(build);
    size_t inputs = bb_max(INPUTS, kept);
    if (!open_structure(build, script, kept, kept, inputs)) {
        return false;
    }
    for (size_t index = 0; index < inputs; index++) {
        size_t length = bb_random_one_in(&build->random, 2)
                            ? 0
                            : 2 + bb_random_below(&build->random, BB_LONGEST_RING - 1);
        bb_stream_append_number(&script->stream, index % kept * 16 + length);
    }
    script->inputs_per_global = 16;
    script->pass_operations = kept * (USUAL_STRUCTURE_NODES + 2);
    return true;
}

static size_t table_entries(const struct bb_build *build) {
    return build->bytes / (BB_TABLE_ENTRY_BYTES + NODE_BYTES + sizeof(uint64_t));
}

/* One thread's objects could fill every table. */
struct bb_cell_plan bb_plan_passed_table(const struct bb_build *build) {
    return plan_with(build, node_shape, table_entries(build) * (build->threads + 1));
}

/* Its address is kept in the data word of an object that all the threads know of. */
static char **find_spare_table(struct bb_build *build) {
    struct bb_block table = {0};
    if (build->thread == 0 &&
        !(bb_claim_pinned(build, BB_OLD, (struct bb_shape){1, 0, 1}, 1, &build->shared) &&
          bb_claim_small(build, BB_OLD, table_entries(build), &table))) {
        return NULL;
    }
    char **spare = (char **)bb_cell_data(bb_block_object(&build->shared, 0));
    if (build->thread == 0) {
        *spare = table.first;
    }
    return spare;
}

bool bb_build_passed_table(struct bb_build *build, struct bb_script *script) {
    size_t entries = table_entries(build);
    if (!open_structure(build, script, entries, entries, entries)) {
        return false;
    }
    for (size_t index = 0; index < entries; index++) {
        bb_stream_append_number(&script->stream, index);
    }
    script->pass_operations = 2 * entries * (build->threads + 1);
    script->structure.spare_table = find_spare_table(build);
    return script->structure.spare_table;
}
