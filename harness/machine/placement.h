/* Binds memory to NUMA nodes, and checks where the pages went. */
#ifndef BB_HARNESS_MACHINE_PLACEMENT_H
#define BB_HARNESS_MACHINE_PLACEMENT_H

#include "harness/machine/page_aliasing.h"
#include "harness/machine/topology.h"
#include "support/pages.h"

enum {
    BB_PLACE_LOCAL,
    BB_PLACE_REMOTE,
    BB_PLACE_INTERLEAVE,
    BB_PLACE_UNBOUND, /* wherever the system puts it: nothing is claimed */
    BB_PLACE_NODE,    /* plus the node's number */
};

enum {
    BB_NODE_LIMIT = 1024
};

struct bb_placement {
    const struct bb_topology *topology;
    int64_t policy;
    struct bb_page_separator *separator; /* optional */
    struct bb_text error;
    /* Set by bb_placed_pages. */
    size_t huge_page_bytes; /* zero for base pages */
    uint64_t available_bytes;
    uint64_t taken_bytes;
};

/* Whether the node has memory that this process may use. */
bool bb_node_has_memory(int node);

/* Null if the system lets this process bind pages and ask where they are; otherwise what fails. */
const char *bb_placement_denial(void);

/* The nearest other node with memory; -1 if there is none. */
int bb_remote_node(int home);

/* Why memory on that node is not another socket's, as seen from the CPU; empty text if it is. */
struct bb_text bb_remote_node_caveat(struct bb_cpu cpu, int node);

/* Why the policy is impossible for the first `threads` CPUs; empty text if it is not. */
struct bb_text bb_placement_obstacle(const struct bb_topology *topology, int64_t policy,
                                     unsigned threads);

/* Pages that follow the placement, which must outlive them. */
struct bb_pages bb_placed_pages(struct bb_placement *placement, size_t page_bytes);

#endif
