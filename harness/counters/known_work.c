#include "harness/counters/known_work.h"

#include "barriers/arch/arch.h"
#include "barriers/heap/pages.h"
#include "harness/support/memory.h"
#include "harness/support/random.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include BB_ARCH_FILE(probe.h)

enum {
    LINES = 8192, /* one in each 4 KiB: more pages than any TLB holds */
    LINE_STRIDE_BYTES = 4096,
    STOLEN_LINES = 256,
    CHAIN_TURNS = 20000,
    REPEATS = 50000,
    FAULTING_PAGES = 64,
};

struct bb_workbench {
    const struct bb_topology *topology;
    struct bb_pages pages;
    char *fresh_pages;
    void **lines[LINES]; /* in a random order; each points to the next */
    uint64_t total;
};

struct bb_workbench *bb_workbench_create(const struct bb_topology *topology) {
    struct bb_workbench *bench = bb_allocate(1, sizeof *bench);
    bench->topology = topology;
    bench->fresh_pages =
        bb_checked(bb_pages_reserve(&bench->pages, FAULTING_PAGES * (size_t)getpagesize(), 1));
    return bench;
}

void bb_workbench_destroy(struct bb_workbench *bench) {
    bb_pages_release(&bench->pages);
    free(bench);
}

/* Not done in advance, since a machine without counters never needs the memory. */
static void link_lines(struct bb_workbench *bench) {
    if (bench->lines[0]) {
        return;
    }
    char *memory =
        bb_checked(bb_pages_allocate(&bench->pages, (size_t)LINES * LINE_STRIDE_BYTES, 0));
    struct bb_random random = {0};
    for (size_t index = 0; index < LINES; index++) {
        bench->lines[index] = (void **)(memory + index * LINE_STRIDE_BYTES + index % 64 * 64);
    }
    bb_random_shuffle(&random, bench->lines, LINES, sizeof bench->lines[0]);
    for (size_t index = 0; index < LINES; index++) {
        *bench->lines[index] = bench->lines[(index + 1) % LINES];
    }
}

static void write_lines(struct bb_workbench *bench, size_t count) {
    for (size_t index = 0; index < count; index++) {
        ((void *volatile *)bench->lines[index])[1] = bench;
    }
}

static void *write_from_second_cpu(void *state) {
    struct bb_workbench *bench = state;
    bb_pin_to_cpu(bench->topology->cpus[1].id);
    write_lines(bench, STOLEN_LINES);
    return NULL;
}

bool bb_known_work_prepare(struct bb_workbench *bench, enum bb_known_work work) {
    if (work == BB_WORK_MISSING_LOADS || work == BB_WORK_MISSING_STORES) {
        link_lines(bench);
        for (size_t index = 0; index < LINES; index++) {
            bb_cpu_flush_line(bench->lines[index]);
        }
        bb_cpu_drain();
    } else if (work == BB_WORK_STOLEN_LINES) {
        link_lines(bench);
        pthread_t writer;
        return bench->topology->cpu_count > 1 &&
               pthread_create(&writer, NULL, write_from_second_cpu, bench) == 0 &&
               pthread_join(writer, NULL) == 0;
    } else if (work == BB_WORK_PAGE_FAULTS) {
        madvise(bench->fresh_pages, FAULTING_PAGES * (size_t)getpagesize(), MADV_DONTNEED);
    }
    return true;
}

/* The other words of each line are loaded too, so that the load queue fills behind the miss. */
static size_t follow_lines(struct bb_workbench *bench, size_t count) {
    void *volatile *line = bench->lines[0];
    for (size_t index = 0; index < count; index++) {
        (void)line[1];
        line = line[0];
    }
    return count;
}

static size_t branch_at_random(struct bb_workbench *bench) {
    struct bb_random random = {bench->total};
    for (size_t index = 0; index < REPEATS; index++) {
        if (bb_random_next(&random) & 1) {
            /* Volatile, so that the branch cannot become a conditional move. */
            (*(volatile uint64_t *)&bench->total)++;
        }
    }
    return REPEATS;
}

size_t bb_known_work_run(struct bb_workbench *bench, enum bb_known_work work) {
    switch (work) {
    case BB_WORK_CHAIN_CYCLES:
        bb_probe_chain(CHAIN_TURNS);
        return (size_t)CHAIN_TURNS * BB_CHAIN_TURN_CYCLES;
    case BB_WORK_CHAIN_INSTRUCTIONS:
        bb_probe_chain(CHAIN_TURNS);
        return (size_t)CHAIN_TURNS * BB_CHAIN_TURN_INSTRUCTIONS;
    case BB_WORK_MISSING_LOADS:
        return follow_lines(bench, LINES);
    case BB_WORK_MISSING_STORES:
        write_lines(bench, LINES);
        return LINES;
    case BB_WORK_RANDOM_BRANCHES:
        return branch_at_random(bench);
    case BB_WORK_ATOMIC_ADDS:
        for (size_t index = 0; index < REPEATS; index++) {
            __atomic_fetch_add(&bench->total, 1, __ATOMIC_RELAXED);
        }
        return REPEATS;
    case BB_WORK_STOLEN_LINES:
        return follow_lines(bench, STOLEN_LINES);
    default:
        bb_pages_touch(bench->fresh_pages, FAULTING_PAGES * (size_t)getpagesize());
        return FAULTING_PAGES;
    }
}
