"""Placement and topology on four nodes.

node   CPUs (two to a core)   memory   nearest other memory
0      0, 1                   yes      node 2
1      2, 3                   yes      node 0
2                             little
3      4, 5                   no       node 1

QEMU describes no shared cache, even for the two CPUs of a core.
"""

import re
from collections import Counter

import pytest
from emulator import boot

pytestmark = pytest.mark.suite("guest")

MEMORY_MIB = {0: 320, 1: 256, 2: 64}
CPUS = {0: "0-1", 1: "2-3", 3: "4-5"}
DISTANCES = {(0, 1): 20, (0, 2): 15, (0, 3): 30, (1, 2): 25, (1, 3): 12, (2, 3): 40}
MACHINE = " ".join(
    [
        f"-cpu cortex-a57 -smp 6,sockets=3,cores=1,threads=2 -m {sum(MEMORY_MIB.values())}",
        *(f"-object memory-backend-ram,id=m{n},size={size}M" for n, size in MEMORY_MIB.items()),
        *(
            f"-numa node,nodeid={node}"
            + (f",cpus={CPUS[node]}" if node in CPUS else "")
            + (f",memdev=m{node}" if node in MEMORY_MIB else "")
            for node in range(4)
        ),
        *(f"-numa dist,src={a},dst={b},val={value}" for (a, b), value in DISTANCES.items()),
    ]
)

RUN = "barrierbench --barrier card --workload field --counters off --csv -"
QUICK = f"{RUN} --time 1ms --epoch 256"
# Threads that wait for each other crawl when virtual CPUs outnumber real ones.
PLANNED = f"{RUN} --dry-run"
DOCTOR = "barrierbench doctor --csv -"
EXPLICIT = "--placement local,remote,interleave,node:0,node:1,node:2,node:3,node:9"
HUGE_PAGES = "/sys/kernel/mm/transparent_hugepage/enabled"

WORKING_SET_MIB = 4
# The barrier and its baseline each have a working set; one alone would be less than this.
WATCHED_MIB = 1.5 * WORKING_SET_MIB

# options: where the kernel must say that the pages are, as shares
WATCHED = {
    "--cpus 2 --placement local": {1: 1},
    "--cpus 0 --placement remote": {2: 1},
    "--cpus 2 --placement remote": {0: 1},
    "--cpus 4 --placement remote": {1: 1},
    "--cpus 0 --placement node:1": {1: 1},
    "--cpus 0 --placement interleave": {0: 1 / 3, 1: 1 / 3, 2: 1 / 3},
    "--cpus 0,2 --threads 2 --placement local": {0: 1 / 2, 1: 1 / 2},
    "--cpus 0 --placement node:1 --pages huge": {1: 1},
}


def watched(options):
    """Writes each process's memory map and affinities to standard error, over and over while the
    run lasts. It is stopped for each look, so that the map is of one moment."""
    return f"""
        {RUN} --time 4ms --working-set {WORKING_SET_MIB}M {options} &
        while kill -0 $! 2>/dev/null; do
            for each in $(pidof barrierbench); do
                kill -STOP $each 2>/dev/null || continue
                cd /proc/$each 2>/dev/null || continue
                grep -hE ' anon=|^AnonHugePages' numa_maps smaps_rollup >&2 || true
                grep -h Cpus_allowed_list task/*/status >&2 || true
                echo ---- >&2
                kill -CONT $each 2>/dev/null || true
            done
            usleep 30000
        done
        wait $!
    """


def in_cpuset(cpus, nodes, command):
    return f"""
        echo +cpuset > /sys/fs/cgroup/cgroup.subtree_control
        mkdir /sys/fs/cgroup/$$ && cd /sys/fs/cgroup/$$
        echo {cpus} > cpuset.cpus; echo {nodes} > cpuset.mems; echo $$ > cgroup.procs
        {command}
    """


DENIALS = ("mbind", "move_pages", "get_mempolicy,set_mempolicy,mbind,move_pages,perf_event_open")

JOBS = {
    "doctor": DOCTOR,
    "explicit": f"su user -c '{QUICK} {EXPLICIT}'",
    "threads": f"{PLANNED} --threads 1,2,3,4,7",
    "siblings": f"{PLANNED} --threads 2,3 --cpus 1,0,3",
    "memoryless default": f"{QUICK} --cpus 4",
    "memoryless local": f"{QUICK} --cpus 0,4 --threads 2 --placement local",
    "full": f"{QUICK} --placement node:2 --working-set 48M",
    "affinity": f"taskset -c 1,2,3 {PLANNED} --threads 2,all,4",
    "forbidden cpu": f"taskset -c 1,2,3 {QUICK} --cpus 0",
    "two nodes": in_cpuset("0-3", "1-2", f"{QUICK} {EXPLICIT}"),
    "two nodes default": in_cpuset("0-3", "1-2", QUICK),
    "one node": in_cpuset("2-3", "1", f"{QUICK} --placement local,remote,interleave,node:0"),
    "cpuset doctor": in_cpuset("0-2", "1", DOCTOR),
    **{("default", calls): f"deny_calls {calls} {QUICK} --counters auto" for calls in DENIALS},
    **{("explicit", calls): f"deny_calls {calls} {QUICK} {EXPLICIT}" for calls in DENIALS},
    "denied doctor": f"deny_calls move_pages {DOCTOR}",
    **{options: watched(options) for options in WATCHED},
    "no huge pages": f"echo never > {HUGE_PAGES}; {QUICK} --pages small,huge",
}


@pytest.fixture(scope="module")
def guest():
    return boot(MACHINE, JOBS)


def verdict(row):
    """Why the row was skipped, or that it was measured."""
    if row["status"] == "skipped":
        assert row["ns_per_op"] == ""
        return row["reason"]
    assert row["status"] in ("ok", "noisy") and row["ns_per_op"], row["reason"]
    return "measured"


def verdicts(outcome, column="placement"):
    return {row[column]: verdict(row) for row in outcome.rows}


def no_memory(node):
    return f"node {node} has no memory that this process may use"


def test_placements_are_measured_where_there_is_memory(guest):
    possible = "local remote interleave node:0 node:1 node:2".split()
    assert verdicts(guest["explicit"]) == {
        **dict.fromkeys(possible, "measured"),
        "node:3": no_memory(3),
        "node:9": no_memory(9),
    }


def mib_by_node(memory_map):
    total = Counter()
    for line in memory_map.splitlines():
        if "file=" not in line:
            for node, pages in re.findall(r" N(\d+)=(\d+)", line):
                total[int(node)] += int(pages) * 4 / 1024
    return total


@pytest.mark.parametrize("options", WATCHED)
def test_the_kernel_agrees_on_where_the_pages_are(guest, options):
    row = guest[options].row
    assert verdict(row) == "measured" and f"--placement {row['placement']}" in options
    fullest = max(guest[options].stderr.split("----"), key=lambda each: mib_by_node(each).total())
    found = mib_by_node(fullest)
    assert found.total() >= WATCHED_MIB
    # What is not the case's (stacks, the harness's records) stays with the first CPU.
    for node in MEMORY_MIB:
        expected = WATCHED[options].get(node, 0) * found.total()
        assert found[node] == pytest.approx(expected, abs=0.1 * found.total()), found

    huge_mib = max(map(int, re.findall(r"AnonHugePages: +(\d+)", guest[options].stderr))) / 1024
    assert row["pages"] == ("huge" if "huge" in options else "small")
    assert huge_mib >= WATCHED_MIB if "huge" in options else huge_mib <= WATCHED_MIB / 4


@pytest.mark.parametrize("options", WATCHED)
def test_the_kernel_agrees_on_where_the_threads_are(guest, options):
    pinned = set(re.findall(r"Cpus_allowed_list:\s(\d+)$", guest[options].stderr, re.MULTILINE))
    assert ",".join(sorted(pinned)) == options.split()[1]
    assert pinned == set(guest[options].row["cpus"].split())


def test_a_node_that_is_too_small_is_skipped(guest):
    assert re.fullmatch(r"only \d+ of \d+ pages went to node 2", verdict(guest["full"].row))


def test_huge_pages_are_skipped_when_turned_off(guest):
    assert verdicts(guest["no huge pages"], "pages") == {
        "small": "measured",
        "huge": "transparent huge pages are turned off on this machine",
    }


def test_nothing_is_local_to_a_cpu_without_memory(guest):
    assert verdicts(guest["memoryless default"]) == {"unbound": "measured"}
    assert verdicts(guest["memoryless local"]) == {"local": no_memory(3)}


def cpu_columns(outcome):
    columns = ("cpus", "cpus_share_core", "cpus_share_llc", "cpus_share_node", "placement")
    return [tuple(row[name] for name in columns) for row in outcome.rows if row["cpus"]]


def test_threads_take_whole_cores_first(guest):
    assert cpu_columns(guest["threads"]) == [
        ("0", "", "", "", "local"),
        ("0 2", "none", "none", "none", "local"),
        ("0 2 4", "none", "none", "none", "unbound"),
        ("0 2 4 1", "some", "none", "some", "unbound"),
    ]
    assert verdict(guest["threads"].rows[-1]) == "needs 7 CPUs, but 6 are allowed"


def test_chosen_cpus_are_taken_in_order(guest):
    assert cpu_columns(guest["siblings"]) == [
        ("1 0", "all", "none", "all", "local"),
        ("1 0 3", "some", "none", "some", "local"),
    ]


def test_threads_stay_within_the_allowed_cpus(guest):
    assert [row["cpus"] for row in guest["affinity"].rows] == ["1 2", "1 2 3", ""]
    assert guest["forbidden cpu"].status == 2 and "CPU 0" in guest["forbidden cpu"].stderr


def test_memory_stays_within_the_allowed_nodes(guest):
    assert verdicts(guest["two nodes"]) == {
        **dict.fromkeys("remote interleave node:1 node:2".split(), "measured"),
        **{f"node:{node}": no_memory(node) for node in (0, 3, 9)},
        "local": no_memory(0),
    }
    assert verdicts(guest["two nodes default"]) == {"unbound": "measured"}
    assert verdicts(guest["one node"]) == {
        "local": "measured",
        "remote": "no node with memory is remote from CPU 2",
        "interleave": "there is only one node with memory to interleave over",
        "node:0": no_memory(0),
    }


@pytest.mark.parametrize("calls", DENIALS)
def test_denied_calls_leave_memory_unbound(guest, calls):
    assert verdicts(guest["default", calls]) == {"unbound": "measured"}
    call = "mbind" if "mbind" in calls else calls
    assert set(verdicts(guest["explicit", calls]).values()) == {
        f"the system denies {call}, so placement cannot be verified",
        no_memory(3),
        no_memory(9),
    }


def test_doctor_describes_the_machine(guest):
    expected = {
        "architecture": "aarch64, without LSE",
        "cpu_count": "6",
        "cpu_order": "0,2,4,1,3,5",
        "numa_nodes": "node 0: 2 CPUs, memory; node 1: 2 CPUs, memory; node 2: 0 CPUs, memory; "
        "node 3: 2 CPUs, no memory",
        "numa_binding": "works",
        "placement_local": "possible",
        "placement_remote": "possible",
        "placement_interleave": "possible",
        "huge_pages": "2M",
        "virtualisation": "yes",
        "smt": "on",
    }
    assert {key: guest["doctor"].findings[key] for key in expected} == expected


def test_doctor_describes_restrictions(guest):
    confined = guest["cpuset doctor"].findings
    assert confined["cpu_order"] == "0,2,1"
    assert confined["numa_nodes"] == "node 0: 2 CPUs, no memory; node 1: 1 CPU, memory"
    assert confined["placement_local"] == f"skipped: {no_memory(0)}"
    assert guest["denied doctor"].findings["numa_binding"] == "move_pages is denied"
