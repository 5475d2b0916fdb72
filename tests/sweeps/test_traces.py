"""Traces, mixes and work as keys of a matrix."""

import shutil

import pytest
from plug_in_builds import ROOT
from sweeps import calls_of, read_csv, wrapper

pytestmark = pytest.mark.suite("exhaustive")

START = 'time = "1ms"\nrepeats = 1\nretries = 0\n'


def config(folder, *matrices):
    path = folder / "config/mine.toml"
    path.parent.mkdir()
    shutil.copy(ROOT / "traces/lru-cache.trace", path.with_name("1 (a,b).trace"))
    path.write_text(START + "".join(f'[[matrix]]\nbarrier = "card"\n{m}\n' for m in matrices))
    return path


def test_each_case_is_measured_once_as_it_was_asked_for(barrierbench, tmp_path):
    path = config(
        tmp_path,
        'trace = "1 (a,b).trace"\nthreads = 1',
        'mix = ["null=20,young=80", "field=1"]\nstore-rate = 12.5',
        'workload = "field"\nwork = 2.5',
        'workload = ["field", "array"]\nvalues = "young"',
    )
    out, build = tmp_path / "out", tmp_path / "build"
    arguments = "sweep", path, "--out", out, wrapper(barrierbench, build)
    for _ in range(2):
        done = barrierbench.run(*arguments)
        assert done.returncode == 0, done.stderr
        assert len(calls_of(build)) == 4
    rows = read_csv(out / "results.csv")
    columns = "workload", "trace", "mix", "work_ns", "values"
    assert sorted(tuple(map(row.get, columns)) for row in rows) == [
        ("array", "", "", "", "young"),
        ("field", "", "", "", ""),
        ("field", "", "", "2.5", ""),
        ("mix", "", "field=1", "", ""),
        ("mix", "", "null=20,young=80", "", ""),
        ("trace", "1 (a,b)", "", "", ""),
    ]
    assert {row["workload"] for row in rows if "/store-rate:12.5" in row["name"]} == {"mix"}
    assert {row["workload"] for row in rows if row["stores_per_us"]} == {"mix", "trace"}

    shutil.copy(ROOT / "traces/h2.trace", path.with_name("1 (a,b).trace"))
    done = barrierbench.run(*arguments)
    assert done.returncode == 2 and "holds results from another plan" in done.stderr


@pytest.mark.parametrize(
    "matrices, message",
    [
        (['trace = "gone.trace"'], "is neither a shipped trace (h2, javac, lru-cache) nor"),
        (['trace = "mine.toml"'], "key 'trace': '"),
        (['mix = "null"'], "key 'mix': 'null' has no weight"),
        (['trace = "h2"', 'trace = "h2.trace"'], "would both be called 'h2'"),
    ],
)
def test_refusals(barrierbench, tmp_path, matrices, message):
    path = config(tmp_path, *matrices)
    shutil.copy(ROOT / "traces/lru-cache.trace", path.with_name("h2.trace"))
    done = barrierbench.run("sweep", path, "--dry-run")
    assert done.returncode == 2 and message in done.stderr


def test_a_fleet_refuses_a_trace_that_is_not_shipped(barrierbench, tmp_path):
    path = config(tmp_path, 'trace = "1 (a,b).trace"')
    done = barrierbench.run("sweep", path, "--dry-run", "--slurm")
    assert done.returncode == 2 and "a fleet replays only the shipped traces" in done.stderr
