import os
import subprocess
from pathlib import Path

import pytest
from sweeps import SMALL

pytestmark = pytest.mark.python_package


def test_an_installed_copy_works_wherever_it_is_moved(barrierbench, tmp_path):
    build = Path(barrierbench.path).parent
    subprocess.run(["cmake", "--install", build, "--prefix", tmp_path / "first"], check=True)
    moved = (tmp_path / "first").rename(tmp_path / "moved here")
    (tmp_path / "link").symlink_to(moved / "bin/barrierbench")
    (moved / "share/barrierbench/configs/mine.toml").write_text(SMALL)
    (tmp_path / "json.py").write_text("raise SystemExit('imported from the current folder')")
    command = ["./link", "sweep", "mine", "--out", "out"]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert (tmp_path / "out/results.csv").exists()


def test_a_wrong_interpreter_is_named(barrierbench):
    environment = {**os.environ, "BARRIERBENCH_PYTHON": "/absent/python"}
    done = barrierbench.run("sweep", "--list", env=environment)
    assert done.returncode == 1 and "/absent/python" in done.stderr
    assert barrierbench.run("list", env=environment).returncode == 0


def test_a_missing_module_disables_only_the_command_that_needs_it(barrierbench, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['matplotlib'] = None")
    environment = {**os.environ, "PYTHONPATH": str(tmp_path)}
    results = Path(__file__).parents[1] / "fixtures/0.1.0/run.csv"
    done = barrierbench.run("report", results, "--out", tmp_path / "report", env=environment)
    assert done.returncode == 1 and "install python3-matplotlib" in done.stderr
    for command in ("sweep", "compare", "list"):
        assert barrierbench.run(command, "--help", env=environment).returncode == 0
