"""Input that would give a plausible but wrong report."""

import json

import pytest
from results import near, row
from sweeps import write_csv

from barrierbench.results.reader import read_results

pytestmark = pytest.mark.python_package


def sweep_folder(path, digest, overhead=1.0):
    path.mkdir()
    write_csv(path / "results.csv", near("card", overhead))
    manifest = dict(schema_version=1, name="s", question="", doctor={"host": "alpha"})
    manifest["identity"] = {"binary": {"SHA-256": digest}}
    (path / "sweep.json").write_text(json.dumps(manifest))
    return path


@pytest.mark.parametrize("cells", [dict(ns_per_op=4034040324), dict(overhead_ns_low=1034040324)])
def test_figures_that_lost_their_decimal_point_are_refused(barrierbench, tmp_path, cells):
    path = write_csv(tmp_path / "in.csv", [row(**cells)])
    done = barrierbench.run("report", path, "--out", tmp_path / "report")
    assert done.returncode == 2 and "digit grouping" in done.stderr


def test_heavy_rounding_is_told(barrierbench, tmp_path):
    path = write_csv(tmp_path / "in.csv", [row(half_width=0)])
    assert "were rounded" in barrierbench.run("compare", path, path).stderr


@pytest.mark.parametrize("style", [".10g", ".6g", ".4f", ".2f", ".1f", ".0f", ".2E"])
@pytest.mark.parametrize("copy_first", [False, True])
def test_a_rounded_copy_is_no_second_process(tmp_path, style, copy_first):
    def rounded(cells):
        numbers = [column for column in cells if "_ns" in column or "ns_" in column] + ["seed"]
        return cells | {column: format(cells[column], style) for column in numbers if cells[column]}

    original = [row("card", 1.23456789, 0.01234567), row("satb", 12.3456789, 0.1234567)]
    rerun = [row("card", 1.23461111, 0.01222222)]
    files = [original, list(map(rounded, original))][:: -1 if copy_first else 1] + [rerun]
    paths = [write_csv(tmp_path / f"{index}.csv", rows) for index, rows in enumerate(files)]
    results = read_results(paths, {name: name for name in ("barrier", "workload", "threads")})
    kept = sorted(sample.figures[1] for samples in results.samples.values() for sample in samples)
    assert kept == [1.23456789, 1.23461111, 12.3456789]
    assert results.warnings == ["Left out 2 rows that the input had twice, exactly or rounded."]


def test_a_name_in_capitals_is_the_same_case(tmp_path):
    rows = [
        row("card", 1, workload="field"),
        row("card", 2) | dict(barrier="Card", workload="FIELD"),
    ]
    axes = {name: name for name in ("barrier", "workload", "threads")}
    results = read_results([write_csv(tmp_path / "in.csv", rows)], axes)
    (((_, case), samples),) = results.samples.items()
    assert (dict(case)["barrier"], dict(case)["workload"], len(samples)) == ("card", "field", 2)


def test_two_binaries_are_not_averaged(barrierbench, tmp_path):
    old, new = sweep_folder(tmp_path / "old", "1"), sweep_folder(tmp_path / "new", "2", 1.1)
    done = barrierbench.run("report", old, new, "--out", tmp_path / "report")
    assert done.returncode == 2 and "another binary" in done.stderr
    assert barrierbench.run("compare", old, new).returncode == 0


def test_compare_does_not_overwrite_a_folders_results(barrierbench, tmp_path):
    folder = sweep_folder(tmp_path / "sweep", "1")
    done = barrierbench.run("compare", folder, folder, "--csv", folder / "results.csv")
    assert done.returncode == 2 and "one of the inputs" in done.stderr


def test_a_summary_or_a_damaged_manifest_is_refused(barrierbench, tmp_path):
    folder = sweep_folder(tmp_path / "sweep", "1")
    assert barrierbench.run("report", folder, "--out", tmp_path / "a").returncode == 0
    done = barrierbench.run("report", tmp_path / "a/summary.csv", "--out", tmp_path / "b")
    assert done.returncode == 2 and "a report's summary" in done.stderr
    (folder / "sweep.json").write_text('{"schema_version": 1}')
    done = barrierbench.run("compare", folder, folder)
    assert done.returncode == 2 and "damaged" in done.stderr


def test_a_file_of_jvm_is_recognised(barrierbench, tmp_path):
    path = write_csv(
        tmp_path / "in.csv", [dict(jvm_version=1, barrier="g1", workload="", status="")]
    )
    done = barrierbench.run("rank", path)
    assert done.returncode == 2 and "it is from 'barrierbench jvm'" in done.stderr


def test_the_gate_says_what_it_could_not_judge(barrierbench, tmp_path):
    old = write_csv(tmp_path / "old.csv", near("card", 1) + near("g1", 1))
    new = write_csv(tmp_path / "new.csv", near("card", 1) + near("g1", 9, status="noisy"))
    done = barrierbench.run("compare", old, new, "--fail-above", "5%")
    assert "in the 1 case judged; 1 could not be" in done.stdout


@pytest.mark.parametrize("command", ["compare {0} {0}", "rank {0}", "report {0} --out report"])
@pytest.mark.parametrize("form, name", [("json", "JSON"), ("console", "table")])
def test_google_benchmarks_own_files_are_recognised(barrierbench, tmp_path, command, form, name):
    theirs = tmp_path / "theirs"
    barrierbench.rows(
        f"--barrier card --workload field --benchmark_out={theirs} --benchmark_out_format={form}"
    )
    done = barrierbench.run(*command.format(theirs).split(), cwd=tmp_path)
    assert done.returncode == 2 and f"it is Google Benchmark's {name}" in done.stderr
    assert "--csv FILE" in done.stderr and "compare.py" in done.stderr


@pytest.mark.parametrize("column", ["commit", "plug_in"])
def test_averaging_before_with_after_is_told(tmp_path, column):
    def warnings(barrier):
        rows = [row("mine", 1, **{column: "before"}), row(barrier, 2, **{column: "after"})]
        axes = dict(barrier="barrier", workload="workload")
        return read_results([write_csv(tmp_path / "in.csv", rows)], axes).warnings

    assert "different code (after, before) were averaged" in warnings("mine")[0]
    assert warnings("other") == []
