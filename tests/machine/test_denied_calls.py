"""This machine, as a container that denies the NUMA and counter calls would show it."""

import csv
import io
import subprocess
from pathlib import Path

import pytest

CALLS = "get_mempolicy,set_mempolicy,mbind,move_pages,perf_event_open"
CASE = "--barrier card --workload field --time 1ms"


@pytest.fixture
def denied(barrierbench):
    def run(line):
        wrapper = Path(barrierbench.path).parent / "tests/deny_calls"
        command = [wrapper, CALLS, barrierbench.path, *line.split(), "--csv", "-"]
        done = subprocess.run(command, capture_output=True, text=True, timeout=300)
        return done, list(csv.DictReader(io.StringIO(done.stdout)))

    return run


def has_one_memory_node():
    nodes = Path("/sys/devices/system/node/has_memory")
    status = Path("/proc/self/status").read_text()
    allowed = status.partition("Mems_allowed_list:")[2].split()[:1] or ["0"]
    return not nodes.exists() or nodes.read_text().strip().isdigit() or allowed[0].isdigit()


def test_the_default_run_measures_and_claims_only_what_is_certain(denied):
    done, (row,) = denied(CASE)
    assert done.returncode == 0, done.stderr
    assert row["status"] in ("ok", "noisy") and float(row["ns_per_op"]) > 0
    # On the only node, pages are local whether or not they can be bound.
    assert row["placement"] == ("local" if has_one_memory_node() else "unbound")
    assert row["cycles_source"] == "calibrated"
    assert row["instructions_per_op"] == "" and row["page_faults"].isdigit()
    assert row["counter_events"].startswith("no hardware counters")
    assert "perf_event" in done.stderr and len(done.stderr.splitlines()) == 1


def test_other_placements_are_skipped(denied):
    done, rows = denied(f"{CASE} --placement remote,interleave")
    assert done.returncode == 0, done.stderr
    assert [(row["status"], row["ns_per_op"]) for row in rows] == [("skipped", "")] * 2
    assert all(row["reason"] for row in rows)


def test_required_counters_fail(denied):
    done, rows = denied(f"{CASE} --counters require")
    assert (done.returncode, rows) == (1, [])


def test_doctor_names_the_denied_call(denied):
    _, rows = denied("doctor")
    (binding,) = [row for row in rows if row["key"] == "numa_binding"]
    assert binding["value"] == "mbind is denied" and "seccomp" in binding["remedy"]
