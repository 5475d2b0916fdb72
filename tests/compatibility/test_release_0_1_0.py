"""Files that release 0.1.0 wrote. Only its host's name, kernel and path were changed in them."""

import json
import shutil
from pathlib import Path

import pytest
from sweeps import journal_rows, keys, read_csv, write_csv

from barrierbench.tuning.saved import unmet_in

pytestmark = pytest.mark.python_package

FIXTURES = Path(__file__).parent.parent / "fixtures/0.1.0"
INPUTS = {"run.csv": "run.csv", "sweep": "sweep/results.csv"}


@pytest.mark.parametrize("given, rows_file", INPUTS.items())
def test_a_report_has_every_row(barrierbench, tmp_path, given, rows_file):
    done = barrierbench.run("report", FIXTURES / given, "--out", tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    rows, cases = read_csv(FIXTURES / rows_file), read_csv(tmp_path / "summary.csv")
    assert {case["name"] for case in cases} == {row["name"] for row in rows}
    for case in cases:
        own = [row for row in rows if row["name"] == case["name"]]
        assert int(case[f"{case['status']}_rows"]) == len(own)
        if case["status"] != "skipped":
            mean = sum(float(row["overhead_ns"]) for row in own) / len(own)
            assert float(case["overhead_ns"]) == pytest.approx(mean, abs=1e-5)


@pytest.mark.parametrize("given, rows_file", INPUTS.items())
def test_rank_and_compare_have_every_case(barrierbench, tmp_path, given, rows_file):
    rows = read_csv(FIXTURES / rows_file)
    ranked = barrierbench.run("rank", FIXTURES / given)
    assert ranked.returncode == 0 and "Answer: for the mutator" in ranked.stdout
    assert {row["barrier"] for row in rows} - {"none"} <= set(ranked.stdout.split())
    done = barrierbench.run("compare", *[FIXTURES / given] * 2, "--csv", tmp_path / "changes.csv")
    assert (done.returncode, done.stderr) == (0, "")
    verdicts = {"ok": "same", "noisy": "noisy", "skipped": "not measured"}
    assert {each["case"]: each["verdict"] for each in read_csv(tmp_path / "changes.csv")} == {
        f"{row['name']}/threads:{row['threads']}": verdicts[row["status"]] for row in rows
    }


def test_a_figure_with_no_interval_still_opens(barrierbench, tmp_path):
    """0.1.0 wrote such a row when it had time for only one observation."""
    rows = read_csv(FIXTURES / "run.csv")
    (noisy,) = (row for row in rows if row["status"] == "noisy")
    noisy.update({column: "" for column in noisy if column.endswith(("_low", "_high"))})
    path = write_csv(tmp_path / "old.csv", rows)
    for call in (["rank", path], ["compare", path, path], ["report", path, "--out", tmp_path]):
        done = barrierbench.run(*call)
        assert (done.returncode, done.stderr) == (0, "")
        assert "nan" not in done.stdout and "±?" not in done.stdout
    (case,) = (case for case in read_csv(tmp_path / "summary.csv") if case["status"] == "noisy")
    assert case["overhead_ns"] and not case["overhead_ns_low"]


def test_a_run_still_has_every_column(barrierbench):
    (row,) = barrierbench.rows("--barrier card --workload field")
    assert set(row) >= set(read_csv(FIXTURES / "run.csv")[0])


def test_its_tuning_can_be_retried():
    assert unmet_in(FIXTURES / "tuning.csv") == {("satb field", "C, gcc 12.2.0")}


@pytest.fixture
def sweep(barrierbench, tmp_path):
    shutil.copytree(FIXTURES / "sweep", tmp_path / "old")
    config = FIXTURES / "sweep/config.toml"
    return lambda folder: barrierbench.run("sweep", config, "--out", tmp_path / folder)


def test_its_sweep_is_not_continued_with_another_binary(sweep, tmp_path):
    done = sweep("old")
    assert done.returncode == 2 and "barrierbench 0.1.0 began it" in done.stderr
    for path in (FIXTURES / "sweep").iterdir():
        assert (tmp_path / "old" / path.name).read_bytes() == path.read_bytes()


def test_its_sweep_resumes_once_the_machine_and_binary_match(barrierbench, sweep, tmp_path):
    folder = tmp_path / "old"
    assert sweep("new").returncode == 0
    old, new = (json.loads((tmp_path / name / "sweep.json").read_text()) for name in ("old", "new"))
    old["identity"] |= {part: new["identity"][part] for part in ("machine", "binary")}
    (folder / "sweep.json").write_text(json.dumps(old))
    *finished, _ = (folder / "journal.jsonl").read_text().splitlines(keepends=True)
    (folder / "journal.jsonl").write_text("".join(finished))
    kept = journal_rows(folder)

    done = sweep("old")
    assert done.returncode == 0 and f"{len(kept)} of them done" in done.stderr
    rows, written = read_csv(folder / "results.csv"), read_csv(FIXTURES / "sweep/results.csv")
    assert keys(rows) == keys(written) and 0 < len(kept) < len(rows)
    assert [{column: row[column] for column in written[0]} for row in rows[: len(kept)]] == (
        written[: len(kept)]
    )
