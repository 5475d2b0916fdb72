#include "harness/machine/placement.h"

#include "harness/machine/memory_facts.h"

#include <errno.h>
#include <limits.h>
#include <numa.h>
#include <numaif.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MASK_WORD_BITS = CHAR_BIT * sizeof(unsigned long),
    CHECK_BATCH_PAGES = 512,
    CHECK_ATTEMPTS = 16
};

struct node_mask {
    unsigned long words[BB_NODE_LIMIT / MASK_WORD_BITS + 1];
};

static void add_node(struct node_mask *mask, int node) {
    mask->words[node / MASK_WORD_BITS] |= 1UL << node % MASK_WORD_BITS;
}

bool bb_node_has_memory(int node) {
    if (numa_max_node() == 0) {
        return node == 0;
    }
    return node >= 0 && node <= numa_max_node() &&
           numa_bitmask_isbitset(numa_all_nodes_ptr, (unsigned)node);
}

static unsigned memory_node_count(void) {
    unsigned count = 0;
    for (int node = 0; node <= numa_max_node(); node++) {
        count += bb_node_has_memory(node);
    }
    return count;
}

/* numa_available reports success under a filter that denies these calls, so they are tried. */
static const char *try_binding(void) {
    size_t bytes = (size_t)getpagesize();
    void *page = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int node = 0;
    const char *denial = NULL;
    if (mbind(page, bytes, MPOL_DEFAULT, NULL, 0, 0) != 0) {
        denial = "mbind";
    } else if (numa_move_pages(0, 1, &page, NULL, &node, 0) != 0) {
        denial = "move_pages";
    }
    munmap(page, bytes);
    return denial;
}

const char *bb_placement_denial(void) {
    static bool tried;
    static const char *denial;
    if (!tried) {
        denial = try_binding();
        tried = true;
    }
    return denial;
}

int bb_remote_node(int home) {
    int nearest = -1;
    for (int node = 0; node <= numa_max_node(); node++) {
        if (node != home && bb_node_has_memory(node) &&
            (nearest < 0 || numa_distance(home, node) < numa_distance(home, nearest))) {
            nearest = node;
        }
    }
    return nearest;
}

struct bb_text bb_remote_node_caveat(struct bb_cpu cpu, int node) {
    struct bb_text cpus = bb_read_line("/sys/devices/system/node/node%d/cpulist", node);
    if (!cpus.chars[0]) {
        return bb_format("node %d, the nearest, has no CPUs", node);
    }
    return bb_cpu_describe((int)strtol(cpus.chars, NULL, 10)).socket == cpu.socket
               ? bb_format("node %d, the nearest, is in CPU %d's own socket", node, cpu.id)
               : (struct bb_text){""};
}

static int node_for(int64_t policy, struct bb_cpu cpu) {
    if (policy >= BB_PLACE_NODE) {
        return (int)(policy - BB_PLACE_NODE);
    }
    return policy == BB_PLACE_REMOTE && cpu.node >= 0 ? bb_remote_node(cpu.node) : cpu.node;
}

struct bb_text bb_placement_obstacle(const struct bb_topology *topology, int64_t policy,
                                     unsigned threads) {
    bool one_node = memory_node_count() == 1;
    if (policy == BB_PLACE_UNBOUND) {
        return (struct bb_text){""};
    }
    if (policy == BB_PLACE_INTERLEAVE && one_node) {
        return bb_format("there is only one node with memory to interleave over");
    }
    for (unsigned index = 0; policy != BB_PLACE_INTERLEAVE && index < threads; index++) {
        struct bb_cpu cpu = topology->cpus[index];
        int node = node_for(policy, cpu);
        if (node < 0) {
            return bb_format(cpu.node < 0 ? "the node of CPU %d is unknown"
                                          : "no node with memory is remote from CPU %d",
                             cpu.id);
        }
        if (!bb_node_has_memory(node)) {
            return bb_format("node %d has no memory that this process may use", node);
        }
    }
    /* With one node, the pages can be nowhere else. */
    if (!one_node && bb_placement_denial()) {
        return bb_format("the system denies %s, so placement cannot be verified",
                         bb_placement_denial());
    }
    return (struct bb_text){""};
}

/* A page that the system is compacting, or has swapped out, is on no node for the moment. Reading
 * it waits until it is back. Negative, as move_pages has it, if the page is still on none. */
static int node_once_settled(void *page, int node) {
    for (int attempt = 0; node < 0 && attempt < CHECK_ATTEMPTS; attempt++) {
        (void)*(volatile char *)page;
        if (numa_move_pages(0, 1, &page, NULL, &node, 0) != 0) {
            return -errno;
        }
    }
    return node;
}

/* Adds up the pages on each node. False, with errno set, if some page's node is unknown. */
static bool count_pages(char *address, size_t bytes, size_t pages_by_node[BB_NODE_LIMIT]) {
    size_t page_bytes = (size_t)getpagesize();
    for (size_t offset = 0; offset < bytes;) {
        void *pages[CHECK_BATCH_PAGES];
        int nodes[CHECK_BATCH_PAGES];
        size_t count = 0;
        for (; count < CHECK_BATCH_PAGES && offset < bytes; offset += page_bytes) {
            pages[count++] = address + offset;
        }
        if (numa_move_pages(0, count, pages, NULL, nodes, 0) != 0) {
            return false;
        }
        for (size_t index = 0; index < count; index++) {
            int node = node_once_settled(pages[index], nodes[index]);
            if (node < 0 || node >= BB_NODE_LIMIT) {
                errno = node < 0 ? -node : ERANGE;
                return false;
            }
            pages_by_node[node]++;
        }
    }
    return true;
}

/* `node` is -1 for interleaving. */
static struct bb_text check_pages(char *address, size_t bytes, int node) {
    size_t pages_by_node[BB_NODE_LIMIT] = {0};
    if (!count_pages(address, bytes, pages_by_node)) {
        return bb_format("placement could not be verified: %s",
                         errno == ENOENT ? "the system keeps moving a page or swapping it out"
                                         : strerror(errno));
    }
    size_t page_bytes = (size_t)getpagesize();
    size_t pages = bytes / page_bytes;
    if (node >= 0 && pages_by_node[node] != pages) {
        return bb_format("only %zu of %zu pages went to node %d", pages_by_node[node], pages, node);
    }
    /* A node may be one huge page ahead of its share; more means that another node was full. */
    size_t most_pages = pages / bb_max(memory_node_count(), 1) + page_bytes / sizeof(uint64_t);
    for (int each = 0; node < 0 && each <= numa_max_node(); each++) {
        if (pages_by_node[each] > most_pages) {
            return bb_format("%zu of %zu interleaved pages went to node %d", pages_by_node[each],
                             pages, each);
        }
    }
    return (struct bb_text){""};
}

static void back(const struct bb_placement *placement, void *address, size_t bytes,
                 unsigned thread_index) {
    bb_pages_touch(address, bytes);
    if (placement->separator) {
        bb_separate_pages(placement->separator, address, bytes, thread_index);
    }
}

/* How many huge pages a case takes is known only as it is built, since each of a collector's tables
 * can take one. Touching one too many would have the process killed. */
static bool take_room(struct bb_placement *placement, void *address, size_t bytes) {
    placement->taken_bytes += bytes;
    if (placement->huge_page_bytes == 0 || placement->taken_bytes <= placement->available_bytes) {
        return true;
    }
    /* The builder may still write there before it sees the error. */
    madvise(address, bytes, MADV_NOHUGEPAGE);
    placement->error =
        bb_format("in whole huge pages of %s, this case needs more than the %llu MiB "
                  "available; use fewer threads, or --pages small",
                  bb_size_text(placement->huge_page_bytes).chars,
                  (unsigned long long)(placement->available_bytes >> 20));
    return false;
}

static const char *place(void *context, void *address, size_t bytes, unsigned thread_index) {
    struct bb_placement *placement = context;
    if (!take_room(placement, address, bytes)) {
        return placement->error.chars;
    }
    if (placement->policy == BB_PLACE_UNBOUND || bb_placement_denial() ||
        placement->error.chars[0]) {
        back(placement, address, bytes, thread_index);
        return NULL;
    }
    bool interleave = placement->policy == BB_PLACE_INTERLEAVE;
    int node =
        interleave ? -1 : node_for(placement->policy, placement->topology->cpus[thread_index]);
    struct node_mask mask = {{0}};
    for (int each = 0; each <= numa_max_node(); each++) {
        if (interleave ? bb_node_has_memory(each) : each == node) {
            add_node(&mask, each);
        }
    }
    /* Preferred, then checked: a strict binding to a full node would have the process killed. */
    if (mbind(address, bytes, interleave ? MPOL_INTERLEAVE : MPOL_PREFERRED, mask.words,
              BB_NODE_LIMIT + 1, 0) != 0) {
        placement->error = bb_format("memory could not be bound: %s", strerror(errno));
    }
    back(placement, address, bytes, thread_index);
    if (!placement->error.chars[0]) {
        placement->error = check_pages(address, bytes, node);
    }
    return placement->error.chars[0] ? placement->error.chars : NULL;
}

struct bb_pages bb_placed_pages(struct bb_placement *placement, size_t page_bytes) {
    placement->huge_page_bytes = page_bytes;
    placement->available_bytes = page_bytes ? bb_available_memory_bytes() : 0;
    placement->taken_bytes = 0;
    return (struct bb_pages){.page_bytes = page_bytes, .place = place, .context = placement};
}
