#include "harness/atomics/atomics.h"
#include "harness/machine/placement.h"
#include "support/memory.h"
#include <barrierbench/arch.h>

enum {
    THREAD_LIMIT = 2,
    SLICE_OPERATIONS = 1024,
    TRIPS_PER_SLICE = 256
};

static const size_t fewest_cold_bytes = (size_t)64 << 20;
static const size_t most_cold_bytes = (size_t)1 << 30;

const char *const bb_atomic_setting_names[] = {"private", "falsely-shared", "truly-shared",
                                               "behind-miss"};
const char *const bb_atomic_pattern_names[] = {"latency", "throughput"};

struct bench {
    struct bb_atomic_operands operands[THREAD_LIMIT];
    const struct bb_atomic_case *item;
    struct bb_placement placement;
    struct bb_pages pages;
};

static void close_bench(void *state) {
    struct bench *bench = state;
    bb_pages_release(&bench->pages);
    free(bench);
}

/* Four times the last-level cache, as a power of two. */
static void allocate_cold_lines(struct bench *bench, const struct bb_topology *topology) {
    size_t bytes = fewest_cold_bytes;
    while (bytes < 4 * topology->last_level_bytes && bytes < most_cold_bytes) {
        bytes *= 2;
    }
    bench->operands[0].cold_lines = bb_pages_allocate(&bench->pages, bytes, 0);
    bench->operands[0].cold_line_mask = bytes / BB_LINE_BYTES - 1;
}

static void *open_bench(const void *spec, const struct bb_topology *topology, struct bb_draw draw,
                        struct bb_pace *pace, struct bb_text *obstacle) {
    (void)draw;
    struct bench *bench = bb_allocate(1, sizeof *bench);
    const struct bb_atomic_case *item = bench->item = spec;
    bool can_bind = !bb_placement_obstacle(topology, BB_PLACE_LOCAL, 1).chars[0];
    bench->placement = (struct bb_placement){
        .topology = topology, .policy = can_bind ? BB_PLACE_LOCAL : BB_PLACE_UNBOUND};
    bench->pages = bb_placed_pages(&bench->placement, 0);
    char *words = bb_pages_allocate(&bench->pages, (size_t)BB_ATOMIC_LINES * BB_SEPARATE_BYTES, 0);
    if (item->setting == BB_BEHIND_MISS) {
        allocate_cold_lines(bench, topology);
    }
    if (bench->pages.error) {
        *obstacle = bb_format("%s", bench->pages.error);
        close_bench(bench);
        return NULL;
    }
    bench->operands[0].word = words;
    bench->operands[1].word = words + (item->setting == BB_FALSELY_SHARED ? sizeof(uint64_t) : 0);
    *pace =
        (struct bb_pace){.slice_operations = item->operation ? SLICE_OPERATIONS : TRIPS_PER_SLICE,
                         .slices_per_epoch = 1,
                         .pass_operations = BB_ATOMIC_LINES,
                         .never_negative = true,
                         .core_bound = item->setting == BB_PRIVATE};
    return bench;
}

static size_t run_operation(void *state, enum bb_side side, unsigned thread, size_t operations) {
    struct bench *bench = state;
    const struct bb_atomic_case *item = bench->item;
    const struct bb_atomic_operation *operation =
        side == BB_BARRIER ? item->operation : &bb_no_operation;
    operation->loops[item->pattern][item->setting == BB_BEHIND_MISS](&bench->operands[thread],
                                                                     operations);
    return operations;
}

/* The word names the thread whose turn it is. Each waits for its turn and gives it away. */
static size_t pass_line(void *state, enum bb_side side, unsigned thread, size_t trips) {
    struct bench *bench = state;
    unsigned *turn = (unsigned *)bench->operands[thread].word;
    for (size_t done = 0; side == BB_BARRIER && done < trips; done += 2) {
        while (__atomic_load_n(turn, __ATOMIC_ACQUIRE) != thread) {
        }
        __atomic_store_n(turn, thread ^ 1, __ATOMIC_RELEASE);
    }
    return trips;
}

static void move_case(void *spec, ptrdiff_t shift_bytes) {
    struct bb_atomic_case *item = spec;
    item->operation = bb_shifted(item->operation, shift_bytes);
}

static const struct bb_subject operation_subject = {.spec_bytes = sizeof(struct bb_atomic_case),
                                                    .move_spec = move_case,
                                                    .open = open_bench,
                                                    .run = run_operation,
                                                    .close = close_bench};
static const struct bb_subject line_subject = {.spec_bytes = sizeof(struct bb_atomic_case),
                                               .move_spec = move_case,
                                               .open = open_bench,
                                               .run = pass_line,
                                               .close = close_bench};

struct bb_experiment bb_atomic_experiment(const struct bb_atomic_case *item,
                                          const struct bb_topology *topology) {
    unsigned threads =
        item->setting == BB_FALSELY_SHARED || item->setting == BB_TRULY_SHARED ? 2 : 1;
    struct bb_experiment experiment = {
        .threads = threads, .cpu_count = threads, .topology = topology, .spec = item};
    if (item->operation) {
        experiment.subject = &operation_subject;
        experiment.name =
            bb_format("%s/%s/%s", item->operation->name, bb_atomic_pattern_names[item->pattern],
                      bb_atomic_setting_names[item->setting]);
    } else {
        experiment.subject = &line_subject;
        experiment.name =
            bb_format("core-to-core/cpu:%d/cpu:%d", topology->cpus[0].id, topology->cpus[1].id);
    }
    if (item->operation && item->operation->needs_lse && !bb_cpu_has_lse()) {
        experiment.obstacle = bb_format("this CPU has no LSE");
    } else if (threads > topology->cpu_count ||
               bb_topology_sharing(topology, threads, BB_SHARES_CPU) == BB_ALL_SHARE) {
        experiment.obstacle = bb_format("needs two different CPUs");
    }
    return experiment;
}

void bb_atomic_case_columns(struct bb_csv *csv, const struct bb_job *job) {
    const struct bb_atomic_case *item = job->experiment->spec;
    bb_csv_text(csv, "operation", item->operation ? item->operation->name : "core-to-core");
    bb_csv_text(csv, "pattern", bb_atomic_pattern_names[item->pattern]);
    bb_csv_text(csv, "setting", bb_atomic_setting_names[item->setting]);
    bb_csv_integer(csv, "threads", job->experiment->threads);
}
