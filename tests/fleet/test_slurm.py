import json
import os
import signal
import tempfile
from pathlib import Path

import pytest
from servers import Slurm
from sweeps import journal_rows, rows_by_machine, wait_until

pytestmark = pytest.mark.suite("fleet")

LONG = ("--repeats=20", "--time=30ms")


@pytest.fixture(scope="module")
def fleet():
    with tempfile.TemporaryDirectory() as folder:
        slurm = Slurm(Path(folder), {"node1": "old,any", "node2": "new,any"})
        try:
            for daemon in slurm.daemons.values():
                daemon.start()
            yield slurm
        finally:
            for daemon in reversed(slurm.daemons.values()):
                daemon.kill()


def node_of(folder):
    return json.loads((folder / "sweep.json").read_text())["slurm_node"]


def test_each_node_and_constraint_gets_an_exclusive_job(sweep, fleet, out):
    sweep("--slurm", "--nodelist=node[1-2]", "--constraint=new&any", "--sbatch=--comment=mine")
    assert rows_by_machine(out) == {"node1": 12, "node2": 12, "new&any": 12}
    nodes = {folder.name: node_of(folder) for folder in (out / "machines").iterdir()}
    assert nodes == {"node1": "node1", "node2": "node2", "new%26any": "node2"}
    jobs = fleet.ask("squeue", "--states=all", "--noheader", "--format=%h %k").splitlines()
    assert jobs.count("NO mine") == 3


def test_a_refused_job_stops_no_other(sweep, out):
    errors = sweep("--slurm", "--constraint=absent", "--constraint=old", status=1)
    assert "absent did not finish" in errors and "Invalid feature" in errors
    assert rows_by_machine(out) == {"old": 12}


def test_a_dead_node_stops_no_other_and_a_resume_finishes_it(sweep, fleet, out):
    arguments = ("--slurm", "--nodelist=node1,node2", *LONG)
    process = sweep(*arguments, status=None)
    wait_until(lambda: journal_rows(out / "machines/node2"))
    fleet.ask("scontrol", "update", "nodename=node2", "state=down", "reason=test")
    assert "node2 did not finish" in process.communicate(timeout=300)[1]
    counts = rows_by_machine(out)
    assert process.returncode == 1 and counts["node2"] < counts["node1"] == 120

    assert "the node node2 is down" in sweep(*arguments, status=1)
    fleet.ask("scontrol", "update", "nodename=node2", "state=resume")
    fleet.daemons["node2"].kill()
    fleet.daemons["node2"].start()
    sweep(*arguments)
    assert rows_by_machine(out) == {"node1": 120, "node2": 120}


def test_ctrl_c_cancels_the_job_and_a_resume_returns_to_its_node(sweep, fleet, out):
    arguments = ("--slurm", "--constraint=any", *LONG)
    process = sweep(*arguments, "--sbatch=--exclude=node1", status=None)
    wait_until(lambda: journal_rows(out / "machines/any"))
    os.killpg(process.pid, signal.SIGINT)
    process.communicate(timeout=60)
    wait_until(lambda: not fleet.ask("squeue", "--noheader"))
    assert process.returncode == 130 and len(journal_rows(out / "machines/any")) < 120

    process = sweep(*arguments, status=None)
    wait_until(lambda: fleet.ask("squeue", "--noheader", "--states=running"))
    assert fleet.ask("squeue", "--noheader", "--format=%N") == "node2"
    # The job outlives its coordinator, and the next one waits for it.
    process.kill()
    process.communicate()
    sweep(*arguments)
    assert rows_by_machine(out) == {"any": 120}
