/* The CPUs that this process may use, and what they share. */
#ifndef BB_HARNESS_MACHINE_TOPOLOGY_H
#define BB_HARNESS_MACHINE_TOPOLOGY_H

#include "support/text.h"

#include <sched.h>

struct bb_cpu {
    int id;
    int core; /* the lowest CPU that shares it; -1 where the system does not say */
    int last_level_cache;
    int node;
    int socket; /* -1 where the system does not say */
    int kind;   /* equal for cores of one design, which have one PMU */
    bool is_efficiency_core;
};

struct bb_topology {
    cpu_set_t allowed;
    struct bb_cpu cpus[CPU_SETSIZE]; /* in the order that threads take them */
    unsigned cpu_count;
    size_t l1_bytes; /* of the first CPU; zero where the system does not say */
    size_t l2_bytes;
    size_t last_level_bytes;
};

/* Call it before pinning anything. The order is one CPU of every core, then their siblings. */
void bb_topology_read(struct bb_topology *topology);

/* Uses these CPUs, in this order, instead. Each must be allowed; one may be named twice. */
void bb_topology_choose(struct bb_topology *topology, const int *ids, unsigned count);

/* What the system says of a CPU, whether or not it is in a topology. */
struct bb_cpu bb_cpu_describe(int id);

/* An allowed CPU on another core of this CPU's socket, or on another socket; -1 if there is none.
 * The topology's own CPUs are preferred. */
int bb_topology_partner(const struct bb_topology *topology, int id, bool on_another_socket);

/* How the topology's CPUs differ from its first in design or cache sizes; empty text if none does.
 */
struct bb_text bb_topology_difference(const struct bb_topology *topology);

enum bb_sharing {
    BB_SHARES_CPU,
    BB_SHARES_CORE,
    BB_SHARES_CACHE,
    BB_SHARES_NODE,
    BB_SHARING_LEVELS
};

enum bb_extent {
    BB_UNKNOWN,
    BB_NONE_SHARE,
    BB_SOME_SHARE,
    BB_ALL_SHARE
};

/* Among the first `count` CPUs. Unknown for fewer than two. */
enum bb_extent bb_topology_sharing(const struct bb_topology *topology, unsigned count,
                                   enum bb_sharing level);

/* Pins the calling thread. False, with errno set, if the system refuses. */
bool bb_pin_to_cpu(int id);
void bb_unpin(const struct bb_topology *topology);

struct bb_text bb_cpu_model(void);

/* "GenuineIntel" or "AuthenticAMD"; empty text on Arm. */
struct bb_text bb_cpu_vendor(void);

#endif
