/* What the topology and doctor conclude from a made-up machine's files. */
#include "harness/machine/findings.h"
#include "harness/machine/memory_facts.h"
#include "harness/machine/placement.h"
#include "tests/support/made_up_files.h"

#include <stdlib.h>

enum {
    CPUS = 8
};

static struct bb_topology topology;

static void make_up_cache(int cpu, int level, const char *size) {
    make_up_cpu_file(cpu, bb_format("cache/index%d/level", level - 1).chars,
                     bb_format("%d", level).chars);
    make_up_cpu_file(cpu, bb_format("cache/index%d/size", level - 1).chars, size);
}

/* Neighbouring numbers are in different sockets, and CPUs n and n + 4 share a core. */
static int use_two_sockets(void **state) {
    (void)state;
    made_up_file_count = 0;
    topology = (struct bb_topology){0};
    for (int cpu = 0; cpu < CPUS; cpu++) {
        make_up_cpu_file(cpu, "topology/physical_package_id", cpu % 2 ? "1" : "0");
        make_up_cpu_file(cpu, "topology/thread_siblings_list",
                         bb_format("%d,%d", cpu % 4, cpu % 4 + 4).chars);
        make_up_cache(cpu, 1, "32K");
        make_up_cache(cpu, 2, "1024K");
        make_up_cache(cpu, 3, "32768K");
        CPU_SET(cpu, &topology.allowed);
    }
    return 0;
}

static void choose_pair(int first, int second) {
    bb_topology_choose(&topology, (const int[]){first, second}, 2);
}

/* Null stands for no such finding. */
static void assert_disturbance(const char *key, const char *expected) {
    struct bb_findings findings = {0};
    bb_findings_add_disturbances(&findings, &topology);
    const char *value = NULL;
    for (size_t index = 0; index < findings.count; index++) {
        if (strcmp(findings.items[index].key, key) == 0) {
            value = findings.items[index].value.chars;
        }
    }
    assert_string_equal(value ? value : "absent", expected ? expected : "absent");
    free(findings.items);
}

TEST(the_jump_erratum_is_skylakes_and_not_its_successors) {
    assert_true(bb_has_jump_erratum("Intel(R) Xeon(R) Processor (family 6 model 85)"));
    assert_false(bb_has_jump_erratum("Intel(R) Xeon(R) Processor (family 6 model 106)"));
    assert_false(bb_has_jump_erratum("Intel(R) Pentium(R) III (family 6 model 8)"));
    assert_false(bb_has_jump_erratum("AMD EPYC (family 25 model 85)"));
}

TEST(a_partner_is_on_another_core_of_the_right_socket) {
    for (int second = 0; second < CPUS; second++) {
        choose_pair(0, second);
        assert_int_equal(bb_topology_partner(&topology, 0, false), second == 6 ? 6 : 2);
        assert_int_equal(bb_topology_partner(&topology, 0, true), second % 2 ? second : 1);
    }
    choose_pair(0, 4);
    CPU_ZERO(&topology.allowed);
    CPU_SET(0, &topology.allowed);
    CPU_SET(4, &topology.allowed);
    assert_int_equal(bb_topology_partner(&topology, 0, false), -1);
    assert_int_equal(bb_topology_partner(&topology, 0, true), -1);
}

TEST(intels_small_cores_are_told_apart) {
    make_up_file("/sys/devices/cpu_atom/cpus", "2-4,6");
    make_up_file("/sys/devices/cpu_lowpower/cpus", "7");
    const int kinds[CPUS] = {0, 0, 1, 1, 1, 0, 1, 2};
    for (int cpu = 0; cpu < CPUS; cpu++) {
        assert_int_equal(bb_cpu_describe(cpu).kind, kinds[cpu]);
        assert_int_equal(bb_cpu_describe(cpu).is_efficiency_core, kinds[cpu] > 0);
    }
}

TEST(arm_cores_differ_by_design_and_not_by_revision) {
    make_up_cpu_file(0, "regs/identification/midr_el1", "0x00000000412fd050");
    make_up_cpu_file(1, "regs/identification/midr_el1", "0x00000000411fd051");
    make_up_cpu_file(2, "regs/identification/midr_el1", "0x00000000414fd0b0");
    choose_pair(0, 1);
    assert_disturbance("unequal_cpus", NULL);
    choose_pair(0, 2);
    assert_disturbance("unequal_cpus", "CPU 2 is another kind of core than CPU 0");
    make_up_file("/proc/cpuinfo", "CPU implementer\t: 0x41\nCPU part\t: 0xd05");
    struct bb_text model = bb_cpu_model();
    assert_string_equal(model.chars, "Arm implementer 0x41 part 0xd05 and part 0xd0b");
}

TEST(unequal_caches_are_reported) {
    make_up_cache(3, 3, "98304K");
    choose_pair(3, 0);
    assert_int_equal(topology.last_level_bytes, 96 << 20);
    assert_disturbance("unequal_cpus", "CPU 0 has 32M of last-level cache, and CPU 3 has 96M");
}

TEST(a_graviton_is_virtual_unless_it_is_metal) {
    choose_pair(0, 1);
    make_up_file("/sys/class/dmi/id/sys_vendor", "Amazon EC2");
    make_up_file("/sys/class/dmi/id/product_name", "c7g.medium");
    assert_disturbance("virtualisation", "yes");
    make_up_file("/sys/class/dmi/id/product_name", "c8g.metal-24xl");
    assert_disturbance("virtualisation", "none seen");
}

TEST(a_remote_node_that_is_not_another_socket_is_pointed_out) {
    const char *const cpus[] = {"1,3", "2,6", ""};
    const char *const expected[] = {"", "is in CPU 0's own socket", "has no CPUs"};
    for (size_t index = 0; index < BB_LENGTH(cpus); index++) {
        make_up_file("/sys/devices/system/node/node1/cpulist", cpus[index]);
        struct bb_text caveat = bb_remote_node_caveat(bb_cpu_describe(0), 1);
        assert_non_null(strstr(caveat.chars, expected[index]));
        assert_int_equal(caveat.chars[0] != '\0', index > 0);
    }
}

#define HUGE_PAGES "/sys/kernel/mm/transparent_hugepage/"

TEST(huge_pages_follow_the_setting_for_their_own_size) {
    make_up_file(HUGE_PAGES "hpage_pmd_size", "536870912");
    make_up_file(HUGE_PAGES "enabled", "always [madvise] never");
    assert_int_equal(bb_huge_page_bytes(), 512 << 20);
    make_up_file(HUGE_PAGES "hugepages-524288kB/enabled", "always inherit madvise [never]");
    assert_int_equal(bb_huge_page_bytes(), 0);
    make_up_file(HUGE_PAGES "enabled", "always madvise [never]");
    make_up_file(HUGE_PAGES "hugepages-524288kB/enabled", "always [inherit] madvise never");
    assert_int_equal(bb_huge_page_bytes(), 0);
    make_up_file(HUGE_PAGES "hugepages-524288kB/enabled", "always inherit [madvise] never");
    assert_int_equal(bb_huge_page_bytes(), 512 << 20);
}

#define ON_TWO_SOCKETS(test) cmocka_unit_test_setup(test, use_two_sockets)

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_TWO_SOCKETS(the_jump_erratum_is_skylakes_and_not_its_successors),
        ON_TWO_SOCKETS(a_partner_is_on_another_core_of_the_right_socket),
        ON_TWO_SOCKETS(intels_small_cores_are_told_apart),
        ON_TWO_SOCKETS(arm_cores_differ_by_design_and_not_by_revision),
        ON_TWO_SOCKETS(unequal_caches_are_reported),
        ON_TWO_SOCKETS(a_graviton_is_virtual_unless_it_is_metal),
        ON_TWO_SOCKETS(a_remote_node_that_is_not_another_socket_is_pointed_out),
        ON_TWO_SOCKETS(huge_pages_follow_the_setting_for_their_own_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
