import shutil

import pytest
from plug_in_builds import YOUNG_CARD, compiled
from sweeps import read_csv

pytestmark = pytest.mark.python_package

CONFIG = """
time = "1ms"
repeats = 1
retries = 0
explain = true
load = "a, b.so"

[[matrix]]
barrier = ["card", "young-*"]
workload = "old-to-young"
"""


def test_a_plug_in_is_swept_explained_and_reported(barrierbench, tmp_path):
    path = compiled(barrierbench, tmp_path / "a, b.so", YOUNG_CARD)
    (tmp_path / "my.toml").write_text(CONFIG)
    sweep = ("sweep", tmp_path / "my.toml", "--out", tmp_path / "out")
    assert barrierbench.run(*sweep).returncode == 0
    rows = {row["barrier"]: row for row in read_csv(tmp_path / "out/results.csv")}
    assert [rows[name]["plug_in"] for name in ("card", "young-card")] == ["", "a, b.so"]
    added = {name: float(row["sim_overhead_instructions"]) for name, row in rows.items()}
    assert added["young-card"] >= added["card"] + 2 > 3

    assert barrierbench.run("report", tmp_path / "out", "--out", tmp_path / "r").returncode == 0
    assert "young-card" in (tmp_path / "r/summary.csv").read_text()
    listing = barrierbench.run("explain", "--load", path, "--time=1ms").stdout
    assert "store a, b.c:" in listing and "bb_kernel_card_" not in listing

    # A resume must measure the same code.
    with open(shutil.copy(path, tmp_path / "other.so"), "ab") as other:
        other.write(b"\0")
    done = barrierbench.run(*sweep, "--load", other.name)
    assert done.returncode == 2 and "another binary" in done.stderr
    path.unlink()
    done = barrierbench.run(*sweep)
    assert done.returncode == 2 and "cannot read" in done.stderr
