"""Results reach their files whole, or the old files stay."""

import csv
import os
import pty
import resource
import signal
import subprocess
import time
from collections import defaultdict
from statistics import mean

import pytest

QUICK = "--barrier card --workload field --time 1ms".split()


def read(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, strict=True))


def start_on_terminal(barrierbench, *arguments):
    reader, writer = pty.openpty()
    process = subprocess.Popen(
        [barrierbench.path, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=writer
    )
    os.close(writer)
    return process, reader


def wait_for_progress(reader, is_enough):
    """Reads the progress bar until is_enough(finished cases) holds."""
    deadline = time.monotonic() + 200
    while time.monotonic() < deadline:
        words = os.read(reader, 4096).decode().split("] ")[1:]
        if any(is_enough(int(word.split("/")[0])) for word in words if "/" in word):
            return
    raise AssertionError("no progress")


def test_a_result_replaces_the_file_and_keeps_its_mode_and_links(barrierbench, tmp_path):
    target, link = tmp_path / "real.csv", tmp_path / "link.csv"
    target.write_text("old")
    target.chmod(0o640)
    link.symlink_to(target)
    done = barrierbench.run(*QUICK, "--csv", link)
    assert done.returncode == 0 and "+cycles" in done.stdout
    assert link.is_symlink() and target.stat().st_mode & 0o777 == 0o640
    assert [row["barrier"] for row in read(target)] == ["card"]
    assert target.read_bytes().count(b"\r\n") == 2
    assert sorted(os.listdir(tmp_path)) == ["link.csv", "real.csv"]


def test_a_failed_write_leaves_the_old_file_and_still_prints_the_table(barrierbench, tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")
    done = barrierbench.run(
        *QUICK,
        "--csv",
        path,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500)),
    )
    assert done.returncode == 1 and "cannot write" in done.stderr and "+cycles" in done.stdout
    assert path.read_text() == "old" and os.listdir(tmp_path) == ["out.csv"]


def test_a_full_device_is_a_failure(barrierbench):
    assert barrierbench.run(*QUICK, "--csv", "/dev/full").returncode == 1


def test_a_wrong_call_or_a_listing_leaves_the_old_files(barrierbench, tmp_path):
    results, report = tmp_path / "out.csv", tmp_path / "out.json"
    for extra in ("--benchmark_filter=nothing", "--benchmark_list_tests", "--threads=0"):
        results.write_text("old")
        report.write_text("old")
        barrierbench.run(*QUICK, "--csv", results, f"--benchmark_out={report}", extra)
        assert results.read_text() == report.read_text() == "old"


def test_ctrl_c_before_any_row_leaves_the_old_file(barrierbench, tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")
    process, reader = start_on_terminal(
        barrierbench, "--workload", "field", "--time", "5s", "--csv", path
    )
    wait_for_progress(reader, lambda finished: True)
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 130
    assert path.read_text() == "old" and os.listdir(tmp_path) == ["out.csv"]


def test_ctrl_c_saves_the_finished_rows(barrierbench, tmp_path):
    path = tmp_path / "out.csv"
    epochs = ",".join(str(1024 + 8 * step) for step in range(200))
    process, reader = start_on_terminal(
        barrierbench,
        "--barrier",
        "card*",
        "--workload",
        "field",
        "--epoch",
        epochs,
        "--time",
        "20ms",
        "--csv",
        path,
    )
    wait_for_progress(reader, lambda finished: finished > 0)
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 130
    rows = read(path)
    assert 0 < len(rows) < 400
    assert all(row["status"] in ("ok", "noisy") and row["overhead_ns"] for row in rows)


def test_the_saved_slices_give_the_rows_figure(barrierbench, tmp_path):
    path = tmp_path / "slices.csv"
    (row,) = barrierbench.table(*QUICK, "--epoch", 4096, "--slices", path)
    slices = read(path)
    assert len(slices) == int(row["slices_timed"])
    assert {pair["slices_version"] for pair in slices} == {"1"}
    assert {pair["grade"] for pair in slices} <= {"quiet", "busy", "descheduled"}
    for grades in (["quiet"], ["quiet", "busy"], ["quiet", "busy", "descheduled"]):
        kept = defaultdict(list)
        for pair in slices:
            if pair["own_grade"] in grades:
                kept[pair["cluster"]].append(float(pair["ns"]) / int(pair["operations"]))
        means = [mean(process) for process in kept.values()]
        if means and mean(means) == pytest.approx(float(row["ns_per_op"]), rel=1e-3):
            assert len(means) == int(row["processes"])
            return
    # Whole forks were set aside, which happens only when the probe's floor fell.
    floors = [float(pair["probe_floor"]) for pair in slices]
    assert max(floors) > 1.02 * min(floors)
