"""`jvm` on a real JDK: that of JAVA_HOME, or the one on PATH."""

import os
import re
import shutil
from contextlib import closing

import pytest

from barrierbench.jvm import jdk
from barrierbench.jvm.driver import REGION_BYTES, Case, Launcher, Machine, Driver
from barrierbench.jvm.listing import COLUMN_CHARACTERS

pytestmark = pytest.mark.suite("jvm")

JDK = jdk.Jdk(None)
FIRST_VERSIONS = {"zgc": 21, "shenandoah-gen": 24}
HAS_ZGC = JDK.version >= jdk.FIRST_WITH_GENERATIONAL_ZGC


def test_every_case_is_placed_compiled_and_measured(barrierbench):
    rows = barrierbench.table("jvm", "--rounds=1", "--time=1ms")
    assert len(rows) == len(jdk.COLLECTOR_NAMES) * 9
    for row in rows:
        if JDK.version < (needed := FIRST_VERSIONS.get(row["gc"], 0)):
            assert row["status"] == "skipped" and f"needs JDK {needed}" in row["reason"]
            assert row["hotspot_overhead_ns"] == row["agrees"] == ""
            continue
        # One round has no interval.
        assert row["status"] == "noisy" and row["hotspot_overhead_ns_low"] == "", row["reason"]
        assert row["oops"] == ("wide" if row["gc"].startswith(("z", "shen")) else "narrow")
        real, model = (float(row[f"{side}_overhead_ns"]) for side in ("hotspot", "model"))
        assert float(row["difference_ns"]) == pytest.approx(model - real, abs=1e-6)
        assert int(row["slices_timed"]) > 0


def test_the_listings_show_each_side_s_barrier(barrierbench):
    done = barrierbench.run("jvm", "--asm", "--workload=field", "--gc=g1", "--oops=wide")
    assert done.returncode == 0, done.stderr
    epsilon, g1 = done.stdout.strip().split("\n\n")
    assert "bb_kernel_g1_field_asm\n" in g1
    fence = re.compile(r"lock add|dmb ")
    for side in (slice(0, 56), slice(56, None)):
        assert sum(bool(fence.search(line[side])) for line in g1.splitlines()) >= 8
    assert not fence.search(epsilon) and len(epsilon.splitlines()) > 16


def test_a_load_barrier_is_set_beside_the_loop_that_loads_its_operands(barrierbench):
    done = barrierbench.run("jvm", "--asm", "--workload=field", "--gc=shenandoah")
    assert "bb_kernel_shenandoah_loaded_asm\n" in done.stdout, done.stderr
    # C2 has neither added a null check nor hoisted a test, so both loops have 25 branches.
    lines = done.stdout.split("C2, shenandoah")[1].splitlines()[1:]
    for side in slice(COLUMN_CHARACTERS), slice(COLUMN_CHARACTERS, None):
        in_line = "\n".join(line[side] for line in lines).split("...")[0]
        assert len(re.findall(r"  (j[a-z]+|b\.[a-z]+|[ct]bn?z) ", in_line)) == 3 * 8 + 1


@pytest.mark.parametrize(
    "old, new, fault",
    [
        ("System.gc();", "", "an old object is young"),
        ("gapBytes > 0;", "gapBytes < 0;", "a store stays in its region"),
        ("= new Node();", "= new Node(); fillers.add(new byte[8]);", "not 32 bytes apart"),
    ],
)
def test_a_misplaced_heap_is_noticed(tmp_path, monkeypatch, old, new, fault):
    sources = shutil.copytree(jdk.SOURCES, tmp_path / "java")
    heap = (sources / "Heap.java").read_text()
    assert heap.count(old) == 1
    (sources / "Heap.java").write_text(heap.replace(old, new))
    monkeypatch.setattr(jdk, "SOURCES", sources)
    JDK.compile_driver(tmp_path)
    g1 = Machine(jdk.collectors_of(JDK.version, REGION_BYTES)[2], "narrow")
    launcher = Launcher(JDK, tmp_path, min(os.sched_getaffinity(0)))
    case = Case("field", 16384, 0)
    with closing(Driver(launcher, g1, [case], 1)) as driver:
        assert fault in driver.faults()[case]


def test_no_jdk_disables_only_this_command(barrierbench, tmp_path):
    environment = {**os.environ, "PATH": str(tmp_path), "JAVA_HOME": str(tmp_path)}
    done = barrierbench.run("jvm", env=environment)
    assert done.returncode == 1 and "install default-jdk-headless" in done.stderr
    assert barrierbench.run("sweep", "--list", env=environment).returncode == 0


@pytest.mark.parametrize(
    "line, complaint",
    [
        ("--java /absent", "neither a program"),
        ("--java /bin/true", "not a 64-bit HotSpot"),
        ("--gc serial", "unknown name"),
        ("--workload tree", "unknown name"),
        ("--time 1h", "not a time"),
        ("--rounds 0", "from 1 to"),
        ("--cpu 1000", "may not use CPU"),
        *[("--gc zgc", "needs JDK 21")] * (not HAS_ZGC),
    ],
)
def test_a_wrong_call_is_refused(barrierbench, line, complaint):
    done = barrierbench.run("jvm", *line.split())
    assert done.returncode == 2 and complaint in done.stderr and done.stdout == ""
