#include "harness/counters/known_work.h"

#include "support/memory.h"
#include "support/pages.h"
#include "support/random.h"
#include <barrierbench/arch.h>

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include BB_ARCH_FILE(support/arch/probe)

enum {
    LINES = 8192, /* one in each page: more pages than any TLB holds */
    LINE_STRIDE_BYTES = 4096,
    STOLEN_LINES = 256,
    MAPPED_LINES = 256,
    MAPPED_ROUNDS = 64,
    CHAIN_ITERATIONS = 20000,
    REPEATS = 50000,
    FAULTING_PAGES = 64,
};

struct bb_workbench {
    const struct bb_topology *topology;
    struct bb_pages pages;
    char *fresh_pages;
    void **lines[LINES]; /* in a random order; each points to the next */
    int partner_cpu;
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

/* A page for each line. Large pages hold several lines and are mapped as often, so that the TLB
 * sees as many pages, and the memory is what small ones would take. */
static char *map_line_pages(struct bb_workbench *bench, size_t page_bytes) {
    size_t bytes = (size_t)LINES * LINE_STRIDE_BYTES;
    char *memory = bb_pages_reserve(&bench->pages, LINES * page_bytes, 1);
    if (!memory || page_bytes == LINE_STRIDE_BYTES) {
        return memory;
    }
    int file = memfd_create("lines", MFD_CLOEXEC);
    if (file < 0) {
        return NULL;
    }
    bool mapped = ftruncate(file, (off_t)bytes) == 0;
    for (size_t offset = 0; mapped && offset < LINES * page_bytes; offset += bytes) {
        mapped = mmap(memory + offset, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file,
                      0) != MAP_FAILED;
    }
    close(file);
    return mapped ? memory : NULL;
}

/* Not done in advance, since a machine without counters never needs the memory. */
static bool link_lines(struct bb_workbench *bench) {
    if (bench->lines[0]) {
        return true;
    }
    size_t page_bytes = (size_t)getpagesize();
    char *memory = map_line_pages(bench, page_bytes);
    if (!memory) {
        return false;
    }
    size_t distinct_pages = (size_t)LINES * LINE_STRIDE_BYTES / page_bytes;
    for (size_t index = 0; index < LINES; index++) {
        size_t offset = index / distinct_pages * LINE_STRIDE_BYTES + index % 64 * 64;
        bench->lines[index] = (void **)(memory + index * page_bytes + offset);
    }
    bb_random_shuffle(&(struct bb_random){0}, bench->lines, LINES, sizeof bench->lines[0]);
    for (size_t index = 0; index < LINES; index++) {
        *bench->lines[index] = bench->lines[(index + 1) % LINES];
    }
    return true;
}

static void write_lines(struct bb_workbench *bench, size_t count) {
    for (size_t index = 0; index < count; index++) {
        ((void *volatile *)bench->lines[index])[1] = bench;
    }
}

static void *write_as_partner(void *state) {
    struct bb_workbench *bench = state;
    bb_pin_to_cpu(bench->partner_cpu);
    write_lines(bench, STOLEN_LINES);
    return NULL;
}

static const char *have_lines_written(struct bb_workbench *bench, bool remote) {
    bench->partner_cpu = bb_topology_partner(bench->topology, sched_getcpu(), remote);
    if (bench->partner_cpu < 0) {
        return remote ? "it takes a second socket" : "it takes a second core in this socket";
    }
    pthread_t writer;
    return pthread_create(&writer, NULL, write_as_partner, bench) == 0 &&
                   pthread_join(writer, NULL) == 0
               ? NULL
               : "a second thread did not start";
}

const char *bb_known_work_prepare(struct bb_workbench *bench, enum bb_known_work work) {
    bool misses = work == BB_WORK_MISSING_LOADS || work == BB_WORK_MISSING_STORES;
    bool steals = work == BB_WORK_STOLEN_LINES || work == BB_WORK_REMOTE_LINES;
    if ((misses || steals || work == BB_WORK_MAPPED_LOADS) && !link_lines(bench)) {
        return "its memory could not be mapped";
    }
    if (misses) {
        for (size_t index = 0; index < LINES; index++) {
            bb_cpu_flush_line(bench->lines[index]);
        }
        bb_cpu_drain();
    } else if (work == BB_WORK_PAGE_FAULTS) {
        madvise(bench->fresh_pages, FAULTING_PAGES * (size_t)getpagesize(), MADV_DONTNEED);
    }
    return steals ? have_lines_written(bench, work == BB_WORK_REMOTE_LINES) : NULL;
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
        bb_probe_chain(CHAIN_ITERATIONS);
        return (size_t)CHAIN_ITERATIONS * BB_CHAIN_ITERATION_CYCLES;
    case BB_WORK_CHAIN_INSTRUCTIONS:
        bb_probe_chain(CHAIN_ITERATIONS);
        return (size_t)CHAIN_ITERATIONS * BB_CHAIN_ITERATION_INSTRUCTIONS;
    case BB_WORK_MISSING_LOADS:
        return follow_lines(bench, LINES);
    case BB_WORK_MAPPED_LOADS:
        for (size_t round = 0; round < MAPPED_ROUNDS; round++) {
            follow_lines(bench, MAPPED_LINES);
        }
        return (size_t)MAPPED_ROUNDS * MAPPED_LINES;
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
    case BB_WORK_REMOTE_LINES:
        return follow_lines(bench, STOLEN_LINES);
    default:
        bb_pages_touch(bench->fresh_pages, FAULTING_PAGES * (size_t)getpagesize());
        return FAULTING_PAGES;
    }
}
