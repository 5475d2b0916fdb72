#include "harness/machine/topology.h"

#include "support/memory.h"

#include <numa.h>
#include <stdio.h>

#define CPU_FOLDER "/sys/devices/system/cpu/cpu%d/"

static int first_in_list(struct bb_text list) {
    return list.chars[0] ? (int)strtol(list.chars, NULL, 10) : -1;
}

struct caches {
    size_t bytes_by_level[3]; /* first, second, last */
    int last_level_id;
};

static struct caches read_caches(int id) {
    struct caches caches = {.last_level_id = -1};
    for (int index = 0;; index++) {
        int level = first_in_list(bb_read_line(CPU_FOLDER "cache/index%d/level", id, index));
        if (level < 1) {
            return caches;
        }
        if (strcmp(bb_read_line(CPU_FOLDER "cache/index%d/type", id, index).chars, "Instruction") ==
            0) {
            continue;
        }
        /* The kernel lists caches by rising level, with sizes in KiB. */
        size_t bytes =
            1024 *
            strtoul(bb_read_line(CPU_FOLDER "cache/index%d/size", id, index).chars, NULL, 10);
        caches.bytes_by_level[bb_min((size_t)level - 1, 2)] = bytes;
        caches.bytes_by_level[2] = bytes;
        caches.last_level_id =
            first_in_list(bb_read_line(CPU_FOLDER "cache/index%d/shared_cpu_list", id, index));
    }
}

/* The list is like "0-7,16". */
static bool is_in_list(int id, struct bb_text list) {
    for (char *rest = list.chars; *rest;) {
        char *start = rest;
        long first = strtol(start, &rest, 10);
        long last = *rest == '-' ? strtol(rest + 1, &rest, 10) : first;
        if (rest == start) {
            break;
        }
        if (first <= id && id <= last) {
            return true;
        }
        rest += *rest == ',';
    }
    return false;
}

/* Intel's small cores have PMUs of their own, which list them. Zero for any other core. */
static int efficiency_class(int id) {
    static const char *const pmus[] = {"cpu_atom", "cpu_lowpower"};
    for (size_t index = 0; index < BB_LENGTH(pmus); index++) {
        if (is_in_list(id, bb_read_line("/sys/devices/%s/cpus", pmus[index]))) {
            return (int)index + 1;
        }
    }
    return 0;
}

/* An Arm core's implementer and part, without its revision. Zero for any other core. */
static int arm_design(int id) {
    struct bb_text midr = bb_read_line(CPU_FOLDER "regs/identification/midr_el1", id);
    return (int)((strtoull(midr.chars, NULL, 16) & 0xff00fff0) >> 4);
}

struct bb_cpu bb_cpu_describe(int id) {
    int efficiency = efficiency_class(id);
    return (struct bb_cpu){
        .id = id,
        .core = first_in_list(bb_read_line(CPU_FOLDER "topology/thread_siblings_list", id)),
        .last_level_cache = read_caches(id).last_level_id,
        /* A kernel without NUMA support has one node and says nothing of it. */
        .node = numa_max_node() == 0 ? 0 : numa_node_of_cpu(id),
        .socket = first_in_list(bb_read_line(CPU_FOLDER "topology/physical_package_id", id)),
        .kind = efficiency ? efficiency : arm_design(id),
        .is_efficiency_core = efficiency > 0,
    };
}

static void read_cache_sizes(struct bb_topology *topology) {
    struct caches caches = read_caches(topology->cpus[0].id);
    topology->l1_bytes = caches.bytes_by_level[0];
    topology->l2_bytes = caches.bytes_by_level[1];
    topology->last_level_bytes = caches.bytes_by_level[2];
}

void bb_topology_read(struct bb_topology *topology) {
    if (sched_getaffinity(0, sizeof topology->allowed, &topology->allowed) != 0) {
        err(BB_EXIT_FAILED, "cannot read which CPUs this process may use");
    }
    struct bb_cpu cpus[CPU_SETSIZE];
    unsigned rank_in_core[CPU_SETSIZE] = {0};
    unsigned count = 0;
    for (int id = 0; id < CPU_SETSIZE; id++) {
        if (CPU_ISSET(id, &topology->allowed)) {
            cpus[count] = bb_cpu_describe(id);
            for (unsigned earlier = 0; earlier < count; earlier++) {
                rank_in_core[count] +=
                    cpus[count].core >= 0 && cpus[earlier].core == cpus[count].core;
            }
            count++;
        }
    }
    topology->cpu_count = 0;
    for (unsigned rank = 0; topology->cpu_count < count; rank++) {
        for (unsigned index = 0; index < count; index++) {
            if (rank_in_core[index] == rank) {
                topology->cpus[topology->cpu_count++] = cpus[index];
            }
        }
    }
    read_cache_sizes(topology);
}

void bb_topology_choose(struct bb_topology *topology, const int *ids, unsigned count) {
    for (unsigned index = 0; index < count; index++) {
        topology->cpus[index] = bb_cpu_describe(ids[index]);
    }
    topology->cpu_count = count;
    read_cache_sizes(topology);
}

static bool are_partners(struct bb_cpu cpu, struct bb_cpu other, bool on_another_socket) {
    bool share_core = other.id == cpu.id || (cpu.core >= 0 && other.core == cpu.core);
    return !share_core && (other.socket != cpu.socket) == on_another_socket;
}

int bb_topology_partner(const struct bb_topology *topology, int id, bool on_another_socket) {
    struct bb_cpu cpu = bb_cpu_describe(id);
    cpu_set_t untried = topology->allowed;
    for (unsigned index = 0; index < topology->cpu_count; index++) {
        if (are_partners(cpu, topology->cpus[index], on_another_socket)) {
            return topology->cpus[index].id;
        }
        CPU_CLR(topology->cpus[index].id, &untried);
    }
    for (int other = 0; other < CPU_SETSIZE; other++) {
        if (CPU_ISSET(other, &untried) &&
            are_partners(cpu, bb_cpu_describe(other), on_another_socket)) {
            return other;
        }
    }
    return -1;
}

struct bb_text bb_topology_difference(const struct bb_topology *topology) {
    static const char *const levels[] = {"first", "second", "last"};
    struct bb_cpu first = topology->cpus[0];
    struct caches usual = read_caches(first.id);
    for (unsigned index = 1; index < topology->cpu_count; index++) {
        struct bb_cpu cpu = topology->cpus[index];
        if (cpu.kind != first.kind) {
            return bb_format("CPU %d is another kind of core than CPU %d", cpu.id, first.id);
        }
        struct caches caches = read_caches(cpu.id);
        for (size_t level = 0; level < BB_LENGTH(levels); level++) {
            if (caches.bytes_by_level[level] != usual.bytes_by_level[level]) {
                return bb_format("CPU %d has %s of %s-level cache, and CPU %d has %s", cpu.id,
                                 bb_size_text(caches.bytes_by_level[level]).chars, levels[level],
                                 first.id, bb_size_text(usual.bytes_by_level[level]).chars);
            }
        }
    }
    return (struct bb_text){""};
}

static int group_of(struct bb_cpu cpu, enum bb_sharing level) {
    const int groups[BB_SHARING_LEVELS] = {cpu.id, cpu.core, cpu.last_level_cache, cpu.node};
    return groups[level];
}

enum bb_extent bb_topology_sharing(const struct bb_topology *topology, unsigned count,
                                   enum bb_sharing level) {
    size_t pairs = 0;
    size_t sharing_pairs = 0;
    for (unsigned index = 0; index < count; index++) {
        int group = group_of(topology->cpus[index], level);
        if (group < 0) {
            return BB_UNKNOWN;
        }
        for (unsigned earlier = 0; earlier < index; earlier++) {
            pairs++;
            sharing_pairs += group_of(topology->cpus[earlier], level) == group;
        }
    }
    if (pairs == 0) {
        return BB_UNKNOWN;
    }
    if (sharing_pairs == 0) {
        return BB_NONE_SHARE;
    }
    return sharing_pairs == pairs ? BB_ALL_SHARE : BB_SOME_SHARE;
}

bool bb_pin_to_cpu(int id) {
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(id, &only);
    return sched_setaffinity(0, sizeof only, &only) == 0;
}

void bb_unpin(const struct bb_topology *topology) {
    sched_setaffinity(0, sizeof topology->allowed, &topology->allowed);
}

struct bb_text bb_cpu_vendor(void) {
    return bb_read_field("/proc/cpuinfo", "vendor_id");
}

struct bb_text bb_cpu_model(void) {
    const char *path = "/proc/cpuinfo";
    struct bb_text name = bb_read_field(path, "model name");
    /* Clouds give many generations one name, so the numbers go with it. */
    if (bb_read_field(path, "cpu family").chars[0]) {
        return bb_format("%s (family %s model %s)", name.chars,
                         bb_read_field(path, "cpu family").chars,
                         bb_read_field(path, "model").chars);
    }
    struct bb_text model =
        bb_format("Arm implementer %s part %s", bb_read_field(path, "CPU implementer").chars,
                  bb_read_field(path, "CPU part").chars);
    /* That is the first CPU, which on big.LITTLE is usually a little one. */
    for (int id = 0; id < CPU_SETSIZE; id++) {
        int design = arm_design(id);
        struct bb_text part = bb_format(" part 0x%03x", (unsigned)design & 0xfff);
        if (design != 0 && !strstr(model.chars, part.chars)) {
            bb_append(&model, " and%s", part.chars);
        }
    }
    return model;
}
