import json
import os
import shutil
import signal
import tempfile
from collections import Counter
from pathlib import Path

import pytest
from plug_in_builds import YOUNG_CARD, compiled
from servers import SshHosts, family
from sweeps import journal_rows, read_csv, rows_by_machine, wait_until

pytestmark = pytest.mark.suite("fleet")

LONG = ("--repeats=12", "--time=20ms")


@pytest.fixture
def fleet():
    with tempfile.TemporaryDirectory() as folder:
        fleet = SshHosts(Path(folder), ["one", "two"])
        try:
            for daemon in fleet.daemons.values():
                daemon.start()
            yield fleet
        finally:
            for daemon in fleet.daemons.values():
                daemon.kill()


def test_each_host_runs_the_whole_plan(barrierbench, sweep, fleet, out, tmp_path):
    sweep("--ssh=one")
    assert "1 of 2 machines to run" in sweep("--ssh=one,bench@two")
    assert rows_by_machine(out) == {"one": 12, "bench@two": 12}
    manifest = json.loads((out / "machines/one/sweep.json").read_text())
    assert manifest["builds"][""]["path"].startswith(str(fleet.home))
    assert not [path for path in fleet.home.rglob("*") if path.is_file()]

    assert "another plan" in sweep("--ssh=one", "--repeats=3", status=2)
    assert "holds the sweep of a fleet" in sweep(status=2)
    assert barrierbench.run("report", out, "--out", tmp_path / "report").returncode == 0
    assert "Machines and builds side by side" in (tmp_path / "report/report.md").read_text()


def test_a_plug_in_is_sent_along(barrierbench, sweep, out, tmp_path):
    source = YOUNG_CARD.replace('"young-card"', '"card-young"')
    sweep("--ssh=one", "--load", compiled(barrierbench, tmp_path / "my own.so", source))
    rows = read_csv(out / "results.csv")
    assert {row["barrier"] for row in rows if row["plug_in"] == "my own.so"} == {"card-young"}


def test_a_dead_host_stops_no_other_and_a_resume_finishes_it(sweep, fleet, out):
    process = sweep("--ssh=one,two", *LONG, status=None)
    wait_until(lambda: journal_rows(out / "machines/two"))
    fleet.daemons["two"].kill()
    assert "two did not finish" in process.communicate(timeout=300)[1]
    assert process.returncode == 1
    saved = journal_rows(out / "machines/two")
    assert rows_by_machine(out) == {"one": 72, "two": len(saved)} and len(saved) < 72

    assert "two did not finish" in sweep("--ssh=one,two", *LONG, status=1)
    assert "Connection refused" in (out / "machines/two/log.txt").read_text()

    fleet.daemons["one"].kill()
    fleet.daemons["two"].start()
    sweep("--ssh=one,two", *LONG)
    assert rows_by_machine(out) == {"one": 72, "two": 72}
    assert journal_rows(out / "machines/two")[: len(saved)] == saved


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_stopping_the_sweep_stops_the_hosts(sweep, fleet, out, number):
    process = sweep("--ssh=one", *LONG, status=None)
    wait_until(lambda: journal_rows(out / "machines/one"))
    remote = family(fleet.daemons["one"].process.pid)[1:]
    os.killpg(process.pid, number)
    process.communicate(timeout=60)
    assert process.returncode == (130 if number == signal.SIGINT else -number)
    wait_until(lambda: not any(Path(f"/proc/{other}/cwd").exists() for other in remote))
    assert len(journal_rows(out / "machines/one")) < 72
    sweep("--ssh=one", *LONG)
    assert rows_by_machine(out) == {"one": 72}


def test_a_host_that_became_another_machine_is_refused(sweep, out):
    sweep("--ssh=one")
    path = out / "machines/one/sweep.json"
    path.write_text(path.read_text().replace('"cpu_model": "', '"cpu_model": "older '))
    (out / "machines/one/journal.jsonl").unlink()
    assert "results from another machine" in sweep("--ssh=one", status=1)


def test_builds_are_sent_and_their_names_stay_text(barrierbench, sweep, out):
    name = "it's $(echo run) {} ;"
    sweep("--ssh=one", f"--build={name}={barrierbench.path}", f"--build=b={barrierbench.path}")
    assert Counter(row["build"] for row in read_csv(out / "results.csv")) == {name: 12, "b": 12}


def test_a_program_installed_on_the_host_runs_instead(barrierbench, sweep, fleet, out):
    program = fleet.home / "my copy/barrierbench"
    assert "not found" in sweep("--ssh=one", f"--remote-program={program}", status=1)
    shutil.copytree(Path(barrierbench.path).with_name("share"), program.with_name("share"))
    shutil.copy(barrierbench.path, program)
    sweep("--ssh=one", f"--remote-program={program}")
    assert str(program) in (out / "machines/one/sweep.json").read_text()


@pytest.mark.parametrize("login", ["one;echo", "-v", "one two", ",", "one:22"])
def test_a_login_that_a_shell_would_act_on_is_refused(sweep, out, login):
    assert "is not HOST or USER@HOST" in sweep(f"--ssh={login}", status=2)
    assert not out.exists()
