#include "harness/machine/findings.h"

#include "harness/machine/memory_facts.h"
#include "harness/machine/placement.h"
#include "support/branch_padding.h"
#include "support/memory.h"
#include <barrierbench/arch.h>

#include <numa.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

#define CPUS "/sys/devices/system/cpu/"

void bb_findings_add(struct bb_findings *findings, const char *key, struct bb_text value,
                     const char *remedy) {
    findings->items = bb_grow(findings->items, findings->count, sizeof *findings->items);
    findings->items[findings->count++] =
        (struct bb_finding){findings->section, key, value, bb_format("%s", remedy ? remedy : "")};
}

static struct bb_text bytes_text(uint64_t bytes) {
    return bytes ? bb_size_text(bytes) : (struct bb_text){""};
}

static struct bb_text cpu_order_text(const struct bb_topology *topology) {
    struct bb_text text = {""};
    for (unsigned first = 0, last = 0; first < topology->cpu_count; first = ++last) {
        while (last + 1 < topology->cpu_count &&
               topology->cpus[last + 1].id == topology->cpus[last].id + 1) {
            last++;
        }
        bb_append(&text, "%s%d", first ? "," : "", topology->cpus[first].id);
        if (last > first) {
            bb_append(&text, "-%d", topology->cpus[last].id);
        }
    }
    return text;
}

static struct bb_text nodes_text(const struct bb_topology *topology) {
    struct bb_text text = {""};
    for (int node = 0; node <= numa_max_node(); node++) {
        unsigned cpus = 0;
        for (unsigned index = 0; index < topology->cpu_count; index++) {
            cpus += topology->cpus[index].node == node;
        }
        if (cpus > 0 || bb_node_has_memory(node)) {
            bb_append(&text, "%snode %d: %u CPU%s, %s", text.chars[0] ? "; " : "", node, cpus,
                      cpus == 1 ? "" : "s", bb_node_has_memory(node) ? "memory" : "no memory");
        }
    }
    return text;
}

static void add_placements(struct bb_findings *findings, const struct bb_topology *topology) {
    static const char *const keys[] = {"placement_local", "placement_remote",
                                       "placement_interleave"};
    const char *denial = bb_placement_denial();
    bb_findings_add(findings, "numa_binding",
                    denial ? bb_format("%s is denied", denial) : bb_format("works"),
                    denial ? "allow mbind and move_pages; Docker does so with --cap-add SYS_NICE "
                             "and a seccomp profile that lists them"
                           : NULL);
    for (int64_t policy = BB_PLACE_LOCAL; policy <= BB_PLACE_INTERLEAVE; policy++) {
        struct bb_text obstacle = bb_placement_obstacle(topology, policy, 1);
        struct bb_text caveat = {""};
        if (policy == BB_PLACE_REMOTE && !obstacle.chars[0]) {
            caveat =
                bb_remote_node_caveat(topology->cpus[0], bb_remote_node(topology->cpus[0].node));
        }
        if (caveat.chars[0]) {
            bb_append(&caveat, ": for another socket's memory, use --placement node:N");
        }
        bb_findings_add(findings, keys[policy],
                        obstacle.chars[0] ? bb_format("skipped: %s", obstacle.chars)
                                          : bb_format("possible"),
                        caveat.chars);
    }
}

void bb_findings_add_machine(struct bb_findings *findings, const struct bb_topology *topology) {
    struct utsname system;
    uname(&system);
    const char *const atomics[] = {"", ", without LSE", ", with LSE"};
    bb_findings_add(findings, "architecture",
                    bb_format("%s%s", BB_ARCH_NAME, atomics[BB_ARCH_HAS_LSE + bb_cpu_has_lse()]),
                    NULL);
    bb_findings_add(findings, "kernel", bb_format("%s", system.release), NULL);
    bb_findings_add(findings, "cpu_count", bb_format("%u", topology->cpu_count),
                    topology->cpu_count > 1 ? NULL
                                            : "cases with several threads or a concurrent "
                                              "collector are skipped: allow a second CPU");
    bb_findings_add(findings, "cpu_order", cpu_order_text(topology), NULL);
    bb_findings_add(findings, "l1_cache", bytes_text(topology->l1_bytes), NULL);
    bb_findings_add(findings, "l2_cache", bytes_text(topology->l2_bytes), NULL);
    bb_findings_add(findings, "last_level_cache", bytes_text(topology->last_level_bytes), NULL);

    bb_findings_start_section(findings, "Memory");
    bb_findings_add(findings, "available_memory",
                    bb_size_text(bb_available_memory_bytes() >> 20 << 20), NULL);
    bb_findings_add(findings, "numa_nodes", nodes_text(topology), NULL);
    add_placements(findings, topology);
    size_t huge_bytes = bb_huge_page_bytes();
    bb_findings_add(findings, "huge_pages",
                    huge_bytes ? bb_size_text(huge_bytes) : bb_format("off"),
                    huge_bytes ? NULL
                               : "--pages huge needs: echo madvise | sudo tee "
                                 "/sys/kernel/mm/transparent_hugepage/enabled");
}

static bool is_virtual(void) {
    bool found = bb_read_line("/sys/hypervisor/type").chars[0];
    FILE *file = fopen("/proc/cpuinfo", "re");
    char word[64];
    while (file && !found && fscanf(file, "%63s", word) == 1) {
        found = strcmp(word, "hypervisor") == 0;
    }
    if (file) {
        fclose(file);
    }
    /* Arm has no such flag, but hypervisors name themselves as the maker. */
    struct bb_text maker = bb_format("%s %s %s", bb_read_line("/sys/class/dmi/id/sys_vendor").chars,
                                     bb_read_line("/sys/class/dmi/id/product_name").chars,
                                     bb_read_line("/proc/device-tree/compatible").chars);
    bool is_ec2_guest = strstr(maker.chars, "Amazon EC2") && !strstr(maker.chars, ".metal");
    return found || is_ec2_guest || strcasestr(maker.chars, "virt") || strstr(maker.chars, "KVM") ||
           strstr(maker.chars, "Compute Engine");
}

static void add_turbo(struct bb_findings *findings) {
    struct bb_text no_turbo = bb_read_line(CPUS "intel_pstate/no_turbo");
    struct bb_text boost = bb_read_line(CPUS "cpufreq/boost");
    if (no_turbo.chars[0] == '0' || boost.chars[0] == '1') {
        struct bb_text remedy =
            bb_format("nanoseconds move with the clock; compare cycles, or: echo %s",
                      no_turbo.chars[0] == '0' ? "1 | sudo tee " CPUS "intel_pstate/no_turbo"
                                               : "0 | sudo tee " CPUS "cpufreq/boost");
        bb_findings_add(findings, "turbo", bb_format("on"), remedy.chars);
    } else if (no_turbo.chars[0] || boost.chars[0]) {
        bb_findings_add(findings, "turbo", bb_format("off"), NULL);
    } else {
        bb_findings_add(findings, "turbo", (struct bb_text){""},
                        "the clock may change unseen: compare runs in cycles");
    }
}

bool bb_has_jump_erratum(const char *cpu_model) {
    /* Skylake, Cascade Lake, Kaby Lake, Coffee Lake and Comet Lake. */
    static const int models[] = {78, 85, 94, 142, 158, 165, 166};
    for (size_t index = 0; index < BB_LENGTH(models); index++) {
        if (strstr(cpu_model, bb_format("(family 6 model %d)", models[index]).chars)) {
            return true;
        }
    }
    return false;
}

void bb_findings_add_disturbances(struct bb_findings *findings,
                                  const struct bb_topology *topology) {
    bb_findings_start_section(findings, "Disturbances");
    bool virtual = is_virtual();
    bb_findings_add(findings, "virtualisation", bb_format(virtual ? "yes" : "none seen"),
                    virtual ? "other guests may share a core unseen; the probes drop those slices, "
                              "and a dedicated host avoids them"
                            : NULL);

    struct bb_text governor =
        bb_read_line(CPUS "cpu%d/cpufreq/scaling_governor", topology->cpus[0].id);
    bool steady = !governor.chars[0] || strcmp(governor.chars, "performance") == 0;
    bb_findings_add(findings, "governor", governor,
                    steady ? NULL : "sudo cpupower frequency-set -g performance");
    add_turbo(findings);

    struct bb_text smt = bb_read_line(CPUS "smt/active");
    bb_findings_add(
        findings, "smt", smt.chars[0] ? bb_format(smt.chars[0] == '1' ? "on" : "off") : smt,
        smt.chars[0] == '1' ? "keep the measuring CPU's sibling idle, or: echo off | sudo tee " CPUS
                              "smt/control"
                            : NULL);

    struct bb_text efficient = bb_read_line("/sys/devices/cpu_atom/cpus");
    if (efficient.chars[0]) {
        bb_findings_add(findings, "efficiency_cores", efficient,
                        "keep a case on one kind of core with --cpus");
    }
    struct bb_text difference = bb_topology_difference(topology);
    if (difference.chars[0]) {
        bb_findings_add(findings, "unequal_cpus", difference,
                        "the cache sizes above are the first CPU's; keep a case on CPUs that are "
                        "alike with --cpus");
    }
    if (bb_has_jump_erratum(bb_cpu_model().chars)) {
        bb_findings_add(findings, "jcc_erratum", bb_format("this CPU has it"),
                        BB_PADS_BRANCHES
                            ? NULL
                            : "a branch may be slow by its position alone: build with cmake "
                              "-DBARRIERBENCH_PAD_BRANCHES=ON");
    }
    bb_findings_add(findings, "branch_padding", bb_format(BB_PADS_BRANCHES ? "on" : "off"), NULL);
    struct bb_text bypass = bb_read_field("/proc/self/status", "Speculation_Store_Bypass");
    bool mitigated = strstr(bypass.chars, "mitigated") != NULL;
    bb_findings_add(findings, "store_bypass", bypass,
                    mitigated ? "loads wait for earlier stores' addresses, which makes every "
                                "barrier dearer; measure where the runtime will run"
                              : NULL);

    struct bb_text source =
        bb_read_line("/sys/devices/system/clocksource/clocksource0/current_clocksource");
    bool slow = strcmp(source.chars, "hpet") == 0 || strcmp(source.chars, "acpi_pm") == 0 ||
                strcmp(source.chars, "xen") == 0;
    bb_findings_add(findings, "clock_source", source,
                    slow ? "this clock is slow to read; boot with clocksource=tsc" : NULL);

    double load = 0;
    if (getloadavg(&load, 1) == 1) {
        bb_findings_add(findings, "load_average", bb_format("%.2f", load),
                        load > 0.5 * (double)sysconf(_SC_NPROCESSORS_ONLN)
                            ? "stop other work while measuring"
                            : NULL);
    }
}
