#include "harness/measure/barrier_subject.h"

#include "harness/machine/memory_facts.h"
#include "harness/machine/placement.h"
#include "harness/measure/collector_thread.h"
#include "harness/measure/layout_mirror.h"
#include "harness/measure/moved_kernel.h"
#include "harness/plug_ins/registry.h"
#include "harness/replay/work.h"
#include "harness/replay/world.h"
#include "runtime/gc/tracer.h"
#include "support/branch_padding.h"
#include "support/memory.h"
#include "support/tally.h"

#include <math.h>

enum {
    /* How long the counting build runs. An allocating workload's backup trace, and a concurrent
     * collection, come only every few epochs, so those cases need many epochs. They get no more
     * than that, since each counted epoch of an allocating workload costs a trace of its heap. */
    COUNTED_OPERATIONS = 1 << 18,
    COUNTED_EPOCHS_WHEN_UNEVEN = 32,
    MOST_COUNTED_OPERATIONS = 1 << 23,
    /* Assumed where the system does not give its cache sizes. */
    USUAL_L1_BYTES = 32 << 10,
    LARGEST_LAST_LEVEL_BYTES = 256 << 20,
    TIMES_THAT_OUTGROW_A_CACHE = 4,
};

/* The subject's state: a world (heap, threads and operands) for each side, and their kernels. */
struct pairing {
    const struct bb_case *item;
    struct bb_world worlds[BB_SIDES];
    const struct bb_kernel *kernels[BB_SIDES]; /* for the turn under way */
    struct bb_moved_kernel moved[BB_SIDES];
    size_t turns[BB_SIDES];
    size_t site_stride_bytes;
    int64_t uncharged_ns; /* of the concurrent collector's time */
    bool stays_in_place;  /* a kernel could not be copied */
    bool is_mirrored;     /* the baseline has the barrier's layout */
    struct bb_layout_mirror mirror;
    struct bb_page_separator separator;
    struct bb_placement placement;
    struct bb_collector_thread collector;
    /* While the counting build runs. */
    bool counting;
    uint64_t freed_before_counting;
    double leaked_before_counting_bytes;
    double peak_unreclaimed_bytes;
};

static void close_pairing(void *state) {
    struct pairing *pairing = state;
    bb_collector_thread_stop(&pairing->collector);
    for (enum bb_side side = 0; side < BB_SIDES; side++) {
        bb_world_destroy(&pairing->worlds[side]);
        bb_moved_kernel_release(&pairing->moved[side]);
    }
    bb_world_destroy(&pairing->mirror.scout);
    free(pairing);
}

static const char *build_worlds(struct pairing *pairing, struct bb_draw draw) {
    const struct bb_case *item = pairing->item;
    bool huge = item->values[BB_AXIS_PAGES] == BB_PAGES_HUGE;
    struct bb_world_plan plan = bb_case_world_plan(item);
    plan.pages = bb_placed_pages(&pairing->placement, huge ? bb_huge_page_bytes() : 0);
    plan.seed = draw.seed;
    plan.replay = item->plan_file ? bb_replay_plan_map(item->plan_file) : NULL;
    if (plan.replay && plan.replay->has_racing_copies && plan.replay->form.forbids_slot_races) {
        return "unsound: one of the replay's threads copies to a slot that another writes, which "
               "this barrier forbids; select --threads 1";
    }
    struct bb_resident before = huge ? bb_resident_memory() : (struct bb_resident){0};
    for (size_t turn = 0; turn < BB_SIDES; turn++) {
        enum bb_side side = (enum bb_side)((draw.built_first + turn) % BB_SIDES);
        plan.barrier = side == BB_BASELINE ? bb_case_baseline(item) : item->barrier;
        pairing->kernels[side] = side == BB_BASELINE ? bb_case_baseline_kernel(item)
                                                     : bb_case_kernel(item, item->barrier);
        const char *error = bb_world_build(&pairing->worlds[side], &plan);
        bb_page_separator_release(&pairing->separator);
        if (error) {
            return error;
        }
    }
    if (huge) {
        struct bb_resident after = bb_resident_memory();
        int64_t huge_bytes = after.huge_bytes - before.huge_bytes;
        if (huge_bytes <= 0 ||
            huge_bytes < (after.anonymous_bytes - before.anonymous_bytes) / 100 * 95) {
            return "the system gave too few huge pages";
        }
    }
    if (!pairing->is_mirrored) {
        return NULL;
    }
    const char *error =
        bb_layout_mirror_build(&pairing->mirror, item, plan, &pairing->worlds[BB_BASELINE]);
    bb_page_separator_release(&pairing->separator);
    pairing->kernels[BB_BASELINE] = pairing->mirror.kernel;
    return error;
}

/* A kernel that cannot be copied runs where it is, unless --code-offset asked for it to move. */
static const char *copy_kernels(struct pairing *pairing, struct bb_draw draw) {
    size_t offset_bytes = (size_t)pairing->item->values[BB_AXIS_CODE_OFFSET];
    struct bb_random random = {draw.seed};
    for (enum bb_side side = 0; side < BB_SIDES; side++) {
        const char *error = bb_move_kernel(&pairing->moved[side], pairing->kernels[side],
                                           offset_bytes, bb_random_next(&random));
        if (error && offset_bytes > 0) {
            return error;
        }
        pairing->stays_in_place |= error != NULL;
    }
    return NULL;
}

/* Both sides' copies are equally far apart, so that they need as many entries in the TLB. The
 * stride is an odd multiple of 16 bytes, so the sites get every alignment and every cache set.
 * Padded branches must keep their places in a block, so then it is an odd multiple of that. */
static const char *copy_sites(struct pairing *pairing, struct bb_draw draw) {
    enum {
        ALIGNMENT_BYTES = BB_PADS_BRANCHES ? BB_PADDED_BLOCK_BYTES : 16
    };
    const struct bb_replay_plan *replay = pairing->worlds[BB_BARRIER].replay;
    size_t largest_bytes = bb_max(bb_code_bytes_of(pairing->kernels[BB_BASELINE]),
                                  bb_code_bytes_of(pairing->kernels[BB_BARRIER]));
    pairing->site_stride_bytes = bb_round_up(largest_bytes, ALIGNMENT_BYTES) | ALIGNMENT_BYTES;
    size_t offset_bytes =
        draw.seed * ALIGNMENT_BYTES + (size_t)pairing->item->values[BB_AXIS_CODE_OFFSET];
    for (enum bb_side side = 0; side < BB_SIDES; side++) {
        const char *error = bb_copy_kernel_for_sites(&pairing->moved[side], pairing->kernels[side],
                                                     replay ? replay->site_count : BB_SPACED_SITES,
                                                     pairing->site_stride_bytes, offset_bytes);
        if (error) {
            return error;
        }
    }
    return NULL;
}

static void set_site_stride(struct pairing *pairing, enum bb_side side) {
    for (unsigned thread = 0; thread < pairing->worlds[side].runtime->settings.threads; thread++) {
        pairing->worlds[side].scripts[thread].stream.replay.site_stride_bytes =
            (ptrdiff_t)pairing->site_stride_bytes;
    }
}

/* None of this is the program's, so it is neither tallied nor charged to the collector. */
static void begin_segment(struct pairing *pairing, enum bb_side side) {
    struct bb_world *world = &pairing->worlds[side];
    struct bb_runtime *runtime = world->runtime;
    bool is_tallied = runtime->collector_tally.enabled;
    for (unsigned thread = 0; thread < runtime->settings.threads; thread++) {
        runtime->threads[thread]->tally.enabled = false;
    }
    runtime->collector_tally.enabled = false;
    bb_replay_next_segment(world, pairing->kernels[side]);
    pairing->uncharged_ns -= bb_collector_thread_busy_ns(&pairing->collector);
    bb_collector_thread_allow(&pairing->collector, side == BB_BARRIER && !is_tallied);
    bb_replay_warm(world, pairing->kernels[side]);
    pairing->uncharged_ns += bb_collector_thread_busy_ns(&pairing->collector);
    if (is_tallied && runtime->barrier->counting) {
        bb_runtime_collect_young(runtime);
    }
    for (unsigned thread = 0; thread < runtime->settings.threads; thread++) {
        runtime->threads[thread]->tally.enabled = is_tallied;
    }
    runtime->collector_tally.enabled = is_tallied;
}

static const char *prepare_replay_loop(struct pairing *pairing, struct bb_draw draw) {
    const struct bb_case *item = pairing->item;
    const struct bb_replay_plan *replay = pairing->worlds[BB_BARRIER].replay;
    const char *error = copy_sites(pairing, draw);
    if (error) {
        return error;
    }
    for (enum bb_side side = 0; side < BB_SIDES; side++) {
        pairing->kernels[side] = &pairing->moved[side].copies[0];
        set_site_stride(pairing, side);
    }
    double work_ns = (double)item->values[BB_AXIS_WORK] / BB_DECIMAL_ONE;
    size_t work_per_share = 0;
    if (replay && item->values[BB_AXIS_WORK] == BB_NOT_APPLICABLE) {
        work_per_share = bb_match_program(&pairing->worlds[BB_BASELINE],
                                          pairing->kernels[BB_BASELINE], item->program_store_ns);
        pairing->worlds[BB_BARRIER].caches_segments = pairing->worlds[BB_BASELINE].caches_segments;
    } else if (work_ns > 0) {
        work_per_share =
            bb_work_per_share(replay ? work_ns / replay->work_shares_per_store : work_ns);
    }
    for (enum bb_side side = 0; side < BB_SIDES; side++) {
        bb_set_work(&pairing->worlds[side], work_per_share);
    }
    for (enum bb_side side = 0; replay && side < BB_SIDES; side++) {
        begin_segment(pairing, side);
    }
    bb_collector_thread_allow(&pairing->collector, false);
    return NULL;
}

static struct bb_pace replay_pace(const struct bb_replay_plan *replay) {
    size_t slices = 0;
    for (size_t index = 0; index < replay->segment_count; index++) {
        slices += replay->segments[index].warming_slices + replay->segments[index].timed_slices;
    }
    size_t operations = replay->timed_slices * BB_REPLAY_SLICE_STORES;
    return (struct bb_pace){
        .slice_operations = BB_REPLAY_SLICE_STORES,
        .slices_per_epoch = replay->timed_slices,
        .pass_operations = operations,
        .counted_operations = operations,
        .kernel_copies = replay->site_count,
        .outgrows_caches = true,
        .is_uneven = true,
        .never_negative = true,
        /* A pause also finds what the warming slices recorded. */
        .pauses_per_epoch = (double)(replay->segment_count * replay->timed_slices) / (double)slices,
    };
}

static size_t counted_operations(const struct bb_case *item) {
    struct bb_settings settings = bb_case_settings(item);
    size_t uneven =
        bb_min(COUNTED_EPOCHS_WHEN_UNEVEN * settings.epoch_operations, MOST_COUNTED_OPERATIONS);
    if (item->workload->plan_cells) {
        return uneven;
    }
    return bb_max(COUNTED_OPERATIONS, settings.concurrent ? uneven : 0);
}

static struct bb_pace pace_of(const struct pairing *pairing, const struct bb_topology *topology) {
    const struct bb_case *item = pairing->item;
    struct bb_slicing slicing = bb_case_slicing(item);
    unsigned threads = (unsigned)item->values[BB_AXIS_THREADS];
    size_t share_bytes = (size_t)item->values[BB_AXIS_WORKING_SET] / threads;
    size_t l1_bytes = topology->l1_bytes ? topology->l1_bytes : USUAL_L1_BYTES;
    size_t last_level_bytes =
        topology->last_level_bytes ? topology->last_level_bytes : LARGEST_LAST_LEVEL_BYTES;
    bool share_cache = bb_topology_sharing(topology, threads, BB_SHARES_CACHE) == BB_ALL_SHARE;
    bool outgrows_caches =
        share_bytes * (share_cache ? threads : 1) >= TIMES_THAT_OUTGROW_A_CACHE * last_level_bytes;
    bool allocates = item->workload->plan_cells;
    return (struct bb_pace){
        .slice_operations = slicing.slice_operations,
        .slices_per_epoch = slicing.slices_per_epoch,
        .pass_operations = pairing->worlds[BB_BARRIER].scripts[0].pass_operations,
        .counted_operations = counted_operations(item),
        /* Slices are not shortened for several threads, which would overlap too little in a short
         * one, nor for an allocating workload, whose steps vary in length. */
        .step_operations = bb_case_cpu_count(item) > 1 || allocates ? 0 : slicing.step_operations,
        .never_negative = item->versus == BB_VERSUS_NONE &&
                          (pairing->is_mirrored || !bb_case_has_own_layout(item)),
        .kernel_copies = pairing->stays_in_place ? 1 : BB_KERNEL_COPIES,
        .needs_shared_cache = share_bytes > topology->l2_bytes && !outgrows_caches,
        .outgrows_caches = outgrows_caches,
        .core_bound = bb_case_cpu_count(item) == 1 && !pairing->is_mirrored &&
                      share_bytes <= l1_bytes && !(item->workload->traits & BB_HAS_LONG_STREAM),
    };
}

static void *open_pairing(const void *spec, const struct bb_topology *topology, struct bb_draw draw,
                          struct bb_pace *pace, struct bb_text *obstacle) {
    struct pairing *pairing = bb_allocate(1, sizeof *pairing);
    const struct bb_case *item = pairing->item = spec;
    pairing->is_mirrored = draw.same_layout;
    pairing->placement = (struct bb_placement){.topology = topology,
                                               .policy = item->values[BB_AXIS_PLACEMENT],
                                               .separator = &pairing->separator};
    const char *error = build_worlds(pairing, draw);
    if (!error) {
        error = bb_case_loop(item) == BB_LOOP_REPLAY ? prepare_replay_loop(pairing, draw)
                                                     : copy_kernels(pairing, draw);
    }
    if (!error && bb_case_settings(item).concurrent) {
        error = bb_collector_thread_start(&pairing->collector, pairing->worlds[BB_BARRIER].runtime,
                                          topology->cpus[item->values[BB_AXIS_THREADS]].id);
    }
    if (error) {
        *obstacle = bb_format("%s", error);
        close_pairing(pairing);
        return NULL;
    }
    const struct bb_replay_plan *replay = pairing->worlds[BB_BARRIER].replay;
    *pace = replay ? replay_pace(replay) : pace_of(pairing, topology);
    return pairing;
}

static size_t run(void *state, enum bb_side side, unsigned index, size_t operations) {
    struct pairing *pairing = state;
    struct bb_world *world = &pairing->worlds[side];
    struct bb_thread *thread = world->runtime->threads[index];
    bb_thread_poll(thread);
    return pairing->kernels[side]->run(thread, &world->scripts[index].stream, operations);
}

static bool pauses_after(const void *state, size_t slices) {
    const struct bb_replay_plan *replay =
        ((const struct pairing *)state)->worlds[BB_BARRIER].replay;
    return replay && bb_replay_ends_segment(replay, slices);
}

static void begin_turn(void *state, enum bb_side side) {
    struct pairing *pairing = state;
    struct bb_mode mode = bb_case_mode(pairing->item);
    mode.counting = true;
    pairing->kernels[side] =
        pairing->counting
            ? bb_barrier_kernel(pairing->item->barrier, mode, bb_case_loop(pairing->item))
            : &pairing->moved[side].copies[pairing->turns[side]++ % BB_KERNEL_COPIES];
    /* The counting build has no copies, and sets the stride to zero. */
    set_site_stride(pairing, side);
    bb_collector_thread_allow(&pairing->collector, side == BB_BARRIER);
}

static void hold_collector(void *state) {
    struct pairing *pairing = state;
    bb_collector_thread_allow(&pairing->collector, false);
    bb_runtime_await_step(pairing->worlds[BB_BARRIER].runtime);
}

static bool end_epoch(void *state, enum bb_side side) {
    struct pairing *pairing = state;
    struct bb_runtime *runtime = pairing->worlds[side].runtime;
    if (!bb_barrier_has_collector(runtime->barrier) && !runtime->cells) {
        return false;
    }
    if (pairing->is_mirrored && side == BB_BASELINE) {
        bb_layout_mirror_advance(&pairing->mirror);
        return false;
    }
    if (pairing->counting && runtime->cells) {
        bb_runtime_pause(runtime);
        pairing->peak_unreclaimed_bytes =
            fmax(pairing->peak_unreclaimed_bytes, (double)bb_unreclaimed_bytes(runtime));
        bb_runtime_resume(runtime);
    }
    (pairing->worlds[side].replay ? bb_runtime_collect_young : bb_runtime_collect)(runtime);
    return true;
}

static void tidy(void *state, enum bb_side side) {
    struct pairing *pairing = state;
    bb_runtime_sweep_leaks(pairing->worlds[side].runtime);
    if (pairing->worlds[side].replay) {
        begin_segment(pairing, side);
    }
    bb_collector_thread_allow(&pairing->collector, side == BB_BARRIER);
}

static int64_t background_ns(void *state) {
    const struct pairing *pairing = state;
    return bb_collector_thread_busy_ns(&pairing->collector) - pairing->uncharged_ns;
}

/* Ends one stretch of counting and begins another. Work that a collector had put off is finished
 * first, so that each stretch is charged for its own operations and no others. */
static struct bb_exact_counts switch_counting(struct pairing *pairing, bool counting) {
    struct bb_runtime *runtime = pairing->worlds[BB_BARRIER].runtime;
    struct bb_exact_counts counts = {.peak_unreclaimed_bytes = pairing->peak_unreclaimed_bytes};
    bb_runtime_pause(runtime);
    if (runtime->barrier->counting) {
        bb_runtime_end_epoch(runtime, true);
        bb_runtime_start_epoch(runtime);
    }
    for (unsigned index = 0; index < runtime->settings.threads; index++) {
        bb_tally_merge(&counts.tally, &runtime->threads[index]->tally);
        runtime->threads[index]->tally = (struct bb_tally){.enabled = counting};
    }
    /* Of the collector's events, only the count updates are charged to the operations. */
    counts.tally.events[BB_COUNT_UPDATES] += runtime->collector_tally.events[BB_COUNT_UPDATES];
    runtime->collector_tally = (struct bb_tally){.enabled = counting};

    uint64_t freed = runtime->cells ? bb_cells_freed(runtime) : 0;
    double leaked_bytes =
        runtime->cells && runtime->barrier->counting ? (double)bb_unreclaimed_bytes(runtime) : NAN;
    counts.tally.events[BB_OBJECTS_FREED] = freed - pairing->freed_before_counting;
    counts.leaked_bytes = leaked_bytes - pairing->leaked_before_counting_bytes;
    pairing->freed_before_counting = freed;
    pairing->leaked_before_counting_bytes = leaked_bytes;
    pairing->peak_unreclaimed_bytes = NAN;
    pairing->counting = counting;
    bb_runtime_resume(runtime);
    return counts;
}

static void begin_counting(void *state) {
    switch_counting(state, true);
}

static void end_counting(void *state, struct bb_exact_counts *counts) {
    *counts = switch_counting(state, false);
    /* The cost of an empty slice is taken next, and must be the timed kernel's. */
    begin_turn(state, BB_BARRIER);
}

static void move_case(void *spec, ptrdiff_t shift_bytes) {
    struct bb_case *item = spec;
    item->barrier = bb_shifted(item->barrier, shift_bytes);
    item->workload = bb_shifted(item->workload, shift_bytes);
}

struct bb_world *bb_pairing_world(void *state, enum bb_side side) {
    return &((struct pairing *)state)->worlds[side];
}

const struct bb_moved_kernel *bb_pairing_copies(const void *state, enum bb_side side) {
    const struct pairing *pairing = state;
    return pairing->stays_in_place ? NULL : &pairing->moved[side];
}

const struct bb_subject bb_barrier_subject = {
    .spec_bytes = sizeof(struct bb_case),
    .move_spec = move_case,
    .open = open_pairing,
    .run = run,
    .close = close_pairing,
    .begin_turn = begin_turn,
    .hold_collector = hold_collector,
    .pauses_after = pauses_after,
    .end_epoch = end_epoch,
    .tidy = tidy,
    .background_ns = background_ns,
    .begin_counting = begin_counting,
    .end_counting = end_counting,
};

struct bb_experiment bb_case_experiment(const struct bb_case *item,
                                        const struct bb_topology *topology) {
    return (struct bb_experiment){
        .name = bb_case_name(item),
        .threads = (unsigned)item->values[BB_AXIS_THREADS],
        .cpu_count = bb_case_cpu_count(item),
        .topology = topology,
        .subject = &bb_barrier_subject,
        .has_own_layout = bb_case_has_own_layout(item),
        .spec = item,
        .needs_plug_ins = item->barrier->plug_in_path,
        .obstacle = bb_case_obstacle(item, topology),
    };
}
