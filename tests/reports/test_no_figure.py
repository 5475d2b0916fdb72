"""A noisy row may have no figure at all. Every command that reads rows must cope with it."""

import os
import subprocess
import sys

import pytest
from results import near, row
from sweeps import read_csv, write_csv

from barrierbench.binary import DATA_FOLDER
from barrierbench.sweep.journal import Journal

pytestmark = pytest.mark.suite("exhaustive")

# The real binary, except that every measured row comes out noisy with no figure.
STAND_IN = """#!{python}
import csv, io, os, re, subprocess, sys
command = [{program!r}, *sys.argv[1:]]
if sys.argv[1] not in ("run", "bulk", "versus") or "--dry-run" in command or "--help" in command:
    os.execv(command[0], command)
rows = list(csv.DictReader(io.StringIO(subprocess.check_output(command, text=True))))
for row in (row for row in rows if row["status"] in ("ok", "noisy")):
    timed = [c for c in row if re.match("overhead_|speedup|.*readings_|.*(ns|cycles)_per_op", c)]
    row.update(dict.fromkeys(timed, ""), status="noisy", reason="the host was busy")
writer = csv.DictWriter(sys.stdout, list(rows[0]))
writer.writeheader()
writer.writerows(rows)
"""


def empty(barrier, **cells):
    return row(barrier, None, status="noisy", reason="the host was busy", **cells)


def checked(done):
    assert done.returncode == 0, done.stderr
    assert "nan" not in done.stdout and "±?" not in done.stdout
    return " ".join(done.stdout.split())


@pytest.fixture
def on_stand_in(barrierbench, tmp_path):
    path = tmp_path / "stand-in"
    path.write_text(STAND_IN.format(python=sys.executable, program=barrierbench.path))
    path.chmod(0o755)
    start = "import sys; from barrierbench.cli import main; sys.exit(main(sys.argv[1:]))"
    return lambda call: checked(
        subprocess.run(
            [sys.executable, "-Bc", start, path, *call.split()],
            env={**os.environ, "PYTHONPATH": str(DATA_FOLDER)},
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
    )


def test_a_sweep_of_such_rows_is_reported_ranked_and_compared(on_stand_in, tmp_path):
    matrix = "[[matrix]]\nbarrier = 'card,boundary'\nworkload = 'field,null'\nepoch = '1K,2K'"
    (tmp_path / "plan.toml").write_text(f"repeats = 2\nretries = 1\ntime = '1ms'\n{matrix}")
    assert "16 rows (16 noisy)" in on_stand_in("sweep plan.toml --out out")
    on_stand_in("report out --out report")
    assert "nothing to conclude" in (tmp_path / "report/report.md").read_text()
    cases = read_csv(tmp_path / "report/summary.csv")
    assert {(c["status"], c["processes"], c["overhead_ns"]) for c in cases} == {("noisy", "0", "")}
    ranked = on_stand_in("rank out")
    assert "no figure, noisy: the host was busy" in ranked and "No answer" in ranked
    assert on_stand_in("compare out out").count("noisy no figure") == 8


def test_tuning_judges_nothing(on_stand_in, tmp_path):
    parts = "--part assembly,placement,bulk,variants"
    said = on_stand_in(f"tuning {parts} --barrier card --workload field --time 1ms --csv out.csv")
    checks = read_csv(tmp_path / "out.csv")
    assert "no figure" in said and len({check["part"] for check in checks}) == 4
    assert {(check["verdict"], check["figure"]) for check in checks} == {("noisy", "")}


def test_explain_gives_the_reason(on_stand_in):
    said = on_stand_in("explain --barrier card,zgc --workload field --time 1ms --brief")
    assert "noisy the host was busy" in said and "measured cycles n/a n/a n/a" in said


def test_such_rows_are_behind_no_mean(barrierbench, tmp_path):
    rows = [row("card", 2, status="noisy", reason="busy"), empty("card", repeat=2)]
    rows += near("satb", 1) + [empty("satb", repeat=4)]
    rows += [empty("zgc", atomics_per_op=1), empty("zgc", workload="null")]
    rows += near("satb", 1, workload="null")
    paths = write_csv(tmp_path / "a.csv", rows), write_csv(tmp_path / "b.csv", [empty("zgc")])
    done = barrierbench.run("report", *paths, "--out", tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    cases = [case for case in read_csv(tmp_path / "summary.csv") if case["workload"] == "field"]
    shown = {c["barrier"]: (c["status"], c["processes"], c["overhead_ns"]) for c in cases}
    assert shown == {
        "card": ("noisy", "1", "2"),
        "satb": ("ok", "3", "1"),
        "zgc": ("noisy", "0", ""),
    }
    assert "no figure" in (tmp_path / "plots/ranking-1.svg").read_text()


def test_a_retry_with_no_figure_does_not_replace_one(tmp_path):
    journal = Journal(tmp_path)
    for attempt in (empty("card"), row("card", 2, status="noisy"), empty("card")):
        journal.append([{column: str(cell) for column, cell in attempt.items()} | {"build": ""}])
    assert [each["overhead_ns"] for each in journal.rows()] == ["2"]
