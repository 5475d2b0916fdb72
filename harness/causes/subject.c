/* Measures a rerun. It is the barrier's own subject, with the treatment applied to both sides. */
#include "harness/causes/first_stores.h"
#include "harness/causes/ordering.h"
#include "harness/causes/own_data.h"
#include "harness/causes/rerun.h"
#include "harness/causes/table_warming.h"
#include "harness/measure/barrier_subject.h"
#include "harness/plug_ins/registry.h"
#include "queues/queue_set.h"
#include "support/memory.h"
#include "support/tally.h"

/* So few stores leave the entries that were fetched for them in the smallest L1 cache. */
enum {
    WARMED_SLICE_OPERATIONS = 128
};

static const struct bb_subject *const plain = &bb_barrier_subject;

/* One thread's, on one side. */
struct lane {
    _Alignas(BB_SEPARATE_BYTES) bool begins_epoch;
    struct bb_store_sorter *sorter;
};

struct treated {
    struct bb_rerun rerun;
    struct bb_pace pace;
    unsigned threads;
    /* Without sharing, each thread has a whole pairing, in which no other thread runs. */
    void **pairings;
    size_t pairing_count;
    struct lane *lanes[BB_SIDES];
};

static bool removes(const struct treated *treated, enum bb_cause cause) {
    return bb_has_cause(treated->rerun.treatment.removed, cause);
}

static bool removes_or_feigns(const struct treated *treated, enum bb_cause cause) {
    return removes(treated, cause) || bb_has_cause(treated->rerun.treatment.feigned, cause);
}

static void *pairing_of(const struct treated *treated, unsigned thread) {
    return treated->pairings[treated->pairing_count > 1 ? thread : 0];
}

static struct bb_world *world_of(const struct treated *treated, enum bb_side side,
                                 unsigned thread) {
    return bb_pairing_world(pairing_of(treated, thread), side);
}

static void close_treated(void *state) {
    struct treated *treated = state;
    for (size_t index = 0; index < treated->pairing_count && treated->pairings[index]; index++) {
        plain->close(treated->pairings[index]);
    }
    for (enum bb_side side = 0; side < BB_SIDES; side++) {
        for (unsigned thread = 0; thread < treated->threads; thread++) {
            bb_store_sorter_destroy(treated->lanes[side][thread].sorter);
        }
        free(treated->lanes[side]);
    }
    free(treated->pairings);
    free(treated);
}

/* The baseline too, since a workload's own atomics are in both kernels. */
static const char *remove_fences(const struct treated *treated) {
    const struct bb_case *item = &treated->rerun.item;
    const struct bb_barrier *const barriers[BB_SIDES] = {
        [BB_BASELINE] = &bb_barrier_none, [BB_BARRIER] = item->barrier};
    const char *error = NULL;
    for (size_t index = 0; index < treated->pairing_count; index++) {
        for (enum bb_side side = 0; !error && side < BB_SIDES; side++) {
            error = bb_weaken_copies(bb_case_kernel(item, barriers[side]),
                                     bb_pairing_copies(treated->pairings[index], side),
                                     treated->rerun.keeps_atomics ? BB_WEAKEN_FENCES
                                                                  : BB_WEAKEN_ATOMICS_TOO);
        }
    }
    return error;
}

static size_t epoch_operations(const struct bb_pace *pace) {
    return pace->slice_operations * pace->slices_per_epoch;
}

static void create_sorters(struct treated *treated) {
    for (enum bb_side side = 0; side < BB_SIDES; side++) {
        for (unsigned thread = 0; thread < treated->threads; thread++) {
            struct bb_world *world = world_of(treated, side, thread);
            treated->lanes[side][thread].sorter = bb_store_sorter_create(
                &world->runtime->heap, &world->scripts[thread].stream,
                epoch_operations(&treated->pace), removes(treated, BB_CAUSE_BRANCHES));
        }
    }
}

/* A trace's slices are fixed by its plan. */
static const char *shorten_slices(struct treated *treated) {
    struct bb_pace *pace = &treated->pace;
    if (bb_fast_tables_of(world_of(treated, BB_BARRIER, 0)->runtime->threads[0]).count == 0) {
        return "its fast paths are given no side table";
    }
    if (!pace->is_uneven && pace->slice_operations > WARMED_SLICE_OPERATIONS) {
        pace->slices_per_epoch = epoch_operations(pace) / WARMED_SLICE_OPERATIONS;
        pace->slice_operations = WARMED_SLICE_OPERATIONS;
    }
    pace->step_operations = 0;
    return NULL;
}

/* Only a built workload knows the length of its pass. Zero if it cannot be built. */
static size_t pass_operations(const struct bb_case *item, uint64_t seed) {
    struct bb_world world;
    struct bb_world_plan plan = bb_case_world_plan(item);
    plan.barrier = &bb_barrier_none;
    plan.seed = seed;
    size_t operations = bb_world_build(&world, &plan) ? 0 : world.scripts[0].pass_operations;
    bb_world_destroy(&world);
    return operations;
}

/* Each epoch will begin with an untimed pass, for which the barrier's logs need room. The timed
 * part is at least a pass too, or a large working set would spend all its time on the untimed one.
 * Returns how that part is sliced. */
static struct bb_slicing lengthen_epoch(struct bb_case *item, uint64_t seed) {
    size_t pass = pass_operations(item, seed);
    int64_t *epoch = &item->values[BB_AXIS_EPOCH];
    *epoch = (int64_t)bb_max((size_t)bb_case_value_or_usual(item, BB_AXIS_EPOCH), pass);
    struct bb_slicing slicing = bb_case_slicing(item);
    *epoch = (int64_t)(slicing.slice_operations * slicing.slices_per_epoch + pass);
    return slicing;
}

static size_t drop_entries(void *context, void **entries, size_t first, size_t capacity) {
    (void)context;
    (void)entries;
    (void)first;
    return capacity;
}

/* A full buffer is emptied and used again. No object dies in these workloads, so a tracing
 * collector comes to no harm; a counting one would lose counts. */
static void drop_full_buffers(const struct treated *treated) {
    struct bb_runtime *runtime = world_of(treated, BB_BARRIER, 0)->runtime;
    struct bb_thread *thread = runtime->threads[0];
    struct bb_queue_set *const sets[] = {thread->satb_queue.set, thread->log_queue.set};
    for (size_t index = 0; !runtime->barrier->counting && index < BB_LENGTH(sets); index++) {
        if (sets[index]) {
            sets[index]->options.filter = drop_entries;
        }
    }
}

/* Runs one slice as an epoch of its own, to see. */
static bool writes_own_data(const struct treated *treated) {
    const struct bb_case *item = &treated->rerun.item;
    const void *code = (const void *)bb_case_kernel(item, item->barrier)->run;
    void *pairing = treated->pairings[0];
    uint64_t before = bb_hash_own_data(code);
    plain->begin_turn(pairing, BB_BARRIER);
    plain->run(pairing, BB_BARRIER, 0, treated->pace.slice_operations);
    uint64_t after = bb_hash_own_data(code);
    plain->end_epoch(pairing, BB_BARRIER);
    plain->tidy(pairing, BB_BARRIER);
    return after != before;
}

static const char *treat(struct treated *treated, struct bb_slicing timed_part) {
    if (removes(treated, BB_CAUSE_SHARING) && treated->rerun.item.barrier->plug_in_path &&
        writes_own_data(treated)) {
        return "it writes to static variables, which threads would share even with a heap each";
    }
    if (removes(treated, BB_CAUSE_SLOW_PATH)) {
        treated->pace.slice_operations = timed_part.slice_operations;
        treated->pace.slices_per_epoch = timed_part.slices_per_epoch;
        drop_full_buffers(treated);
    }
    if (removes_or_feigns(treated, BB_CAUSE_BRANCHES) &&
        (treated->rerun.item.workload->traits & BB_HAS_RANDOM_PLACES)) {
        create_sorters(treated);
    }
    /* With its main cost gone, a barrier may well cost nothing. */
    treated->pace.never_negative = false;
    if (removes_or_feigns(treated, BB_CAUSE_SIDE_TABLE)) {
        return shorten_slices(treated);
    }
    return removes(treated, BB_CAUSE_FENCE) ? remove_fences(treated) : NULL;
}

static void begin_epoch(struct treated *treated, enum bb_side side) {
    for (unsigned thread = 0; thread < treated->threads; thread++) {
        treated->lanes[side][thread].begins_epoch = true;
    }
}

static void *open_treated(const void *spec, const struct bb_topology *topology, struct bb_draw draw,
                          struct bb_pace *pace, struct bb_text *obstacle) {
    struct treated *treated = bb_allocate(1, sizeof *treated);
    treated->rerun = *(const struct bb_rerun *)spec;
    struct bb_case *item = &treated->rerun.item;
    treated->threads = (unsigned)item->values[BB_AXIS_THREADS];
    treated->pairing_count = removes(treated, BB_CAUSE_SHARING) ? treated->threads : 1;
    treated->pairings = bb_allocate(treated->pairing_count, sizeof(void *));
    for (enum bb_side side = 0; side < BB_SIDES; side++) {
        treated->lanes[side] = bb_allocate(treated->threads, sizeof(struct lane));
        begin_epoch(treated, side);
    }
    item->has_runs = removes(treated, BB_CAUSE_BRANCHES);
    struct bb_slicing timed_part = removes(treated, BB_CAUSE_SLOW_PATH)
                                       ? lengthen_epoch(item, draw.seed)
                                       : bb_case_slicing(item);
    for (size_t index = 0; index < treated->pairing_count; index++) {
        treated->pairings[index] = plain->open(item, topology, draw, &treated->pace, obstacle);
        if (!treated->pairings[index]) {
            close_treated(treated);
            return NULL;
        }
    }
    const char *error = treat(treated, timed_part);
    if (error) {
        *obstacle = bb_format("%s", error);
        close_treated(treated);
        return NULL;
    }
    *pace = treated->pace;
    return treated;
}

static size_t run(void *state, enum bb_side side, unsigned thread, size_t operations) {
    return plain->run(pairing_of(state, thread), side, thread, operations);
}

/* Whatever the barrier does only once in an epoch, it does now, untimed and uncounted. */
static void take_slow_paths(struct treated *treated, enum bb_side side, unsigned thread) {
    struct bb_world *world = world_of(treated, side, thread);
    struct bb_tally *tally = &world->runtime->threads[thread]->tally;
    bool is_tallied = tally->enabled;
    tally->enabled = false;
    run(treated, side, thread, world->scripts[thread].pass_operations);
    tally->enabled = is_tallied;
}

static void warm_tables(const struct treated *treated, enum bb_side side, unsigned thread) {
    struct bb_world *world = world_of(treated, side, thread);
    struct bb_fast_tables tables = bb_fast_tables_of(world->runtime->threads[thread]);
    tables.count = removes(treated, BB_CAUSE_SIDE_TABLE) ? tables.count : 0;
    bb_warm_tables(&tables, &world->runtime->heap, &world->scripts[thread].stream,
                   bb_case_loop(&treated->rerun.item), treated->pace.slice_operations);
}

static void before_slice(void *state, enum bb_side side, unsigned thread, bool is_timed) {
    struct treated *treated = state;
    struct lane *lane = &treated->lanes[side][thread];
    if (lane->begins_epoch && lane->sorter) {
        bb_sort_first_stores(lane->sorter);
    }
    if (lane->begins_epoch && removes(treated, BB_CAUSE_SLOW_PATH)) {
        take_slow_paths(treated, side, thread);
    }
    lane->begins_epoch = false;
    if (is_timed && removes_or_feigns(treated, BB_CAUSE_SIDE_TABLE)) {
        warm_tables(treated, side, thread);
    }
}

static void begin_turn(void *state, enum bb_side side) {
    const struct treated *treated = state;
    for (size_t index = 0; index < treated->pairing_count; index++) {
        plain->begin_turn(treated->pairings[index], side);
    }
}

static bool end_epoch(void *state, enum bb_side side) {
    const struct treated *treated = state;
    bool has_collector = false;
    for (size_t index = 0; index < treated->pairing_count; index++) {
        has_collector = plain->end_epoch(treated->pairings[index], side);
    }
    return has_collector;
}

static void tidy(void *state, enum bb_side side) {
    struct treated *treated = state;
    for (size_t index = 0; index < treated->pairing_count; index++) {
        plain->tidy(treated->pairings[index], side);
    }
    begin_epoch(treated, side);
}

static void begin_counting(void *state) {
    const struct treated *treated = state;
    for (size_t index = 0; index < treated->pairing_count; index++) {
        plain->begin_counting(treated->pairings[index]);
    }
}

static void end_counting(void *state, struct bb_exact_counts *counts) {
    const struct treated *treated = state;
    plain->end_counting(treated->pairings[0], counts);
    for (size_t index = 1; index < treated->pairing_count; index++) {
        struct bb_exact_counts more;
        plain->end_counting(treated->pairings[index], &more);
        bb_tally_merge(&counts->tally, &more.tally);
    }
}

/* The next three serve concurrent collectors and traces, which have only one pairing. */

static void hold_collector(void *state) {
    plain->hold_collector(pairing_of(state, 0));
}

static bool pauses_after(const void *state, size_t slices) {
    return plain->pauses_after(pairing_of(state, 0), slices);
}

static int64_t background_ns(void *state) {
    return plain->background_ns(pairing_of(state, 0));
}

static void move_rerun(void *spec, ptrdiff_t shift_bytes) {
    plain->move_spec(&((struct bb_rerun *)spec)->item, shift_bytes);
}

static const struct bb_subject rerun_subject = {
    .spec_bytes = sizeof(struct bb_rerun),
    .move_spec = move_rerun,
    .open = open_treated,
    .run = run,
    .close = close_treated,
    .begin_turn = begin_turn,
    .before_slice = before_slice,
    .hold_collector = hold_collector,
    .pauses_after = pauses_after,
    .end_epoch = end_epoch,
    .tidy = tidy,
    .background_ns = background_ns,
    .begin_counting = begin_counting,
    .end_counting = end_counting,
};

struct bb_experiment bb_rerun_experiment(const struct bb_rerun *rerun,
                                         const struct bb_topology *topology) {
    struct bb_experiment experiment = bb_case_experiment(&rerun->item, topology);
    experiment.subject = &rerun_subject;
    experiment.spec = rerun;
    experiment.has_own_layout = false;
    if (!experiment.obstacle.chars[0]) {
        experiment.obstacle = rerun->obstacle;
    }
    return experiment;
}
