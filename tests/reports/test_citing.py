"""What lets a report stand alone. test_page.py looks at it in a browser."""

import os
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from barrierbench.report import glossary
from barrierbench.report.promises import PROMISES

pytestmark = pytest.mark.python_package

ROOT = Path(__file__).parents[2]


def test_a_row_says_when_and_how_it_was_made(barrierbench):
    words = [
        "--barrier",
        "g[1]",
        "--workload=field",
        "--benchmark_filter=off|it's \udcff",
        "--dry-run",
    ]
    (row,) = barrierbench.table(*words)
    assert (
        timedelta(0)
        <= datetime.now(UTC) - datetime.fromisoformat(row["started"])
        < timedelta(hours=1)
    )
    assert (row["os_kernel"], row["promises"]) == (
        f"Linux {os.uname().release}",
        "snapshot cross-region",
    )
    echoed = subprocess.check_output(["bash", "-c", f"printf '%s\\n' {row['command']}"])
    assert os.fsdecode(echoed).splitlines() == ["barrierbench", *words, "--csv", "-"]


def test_the_commit_is_that_of_the_sources_own_checkout(tmp_path):
    def git(*words):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        return subprocess.check_output(["git", *identity, *words], cwd=tmp_path, text=True).strip()

    def named(source):
        definitions = [f"-DSOURCE={source}", f"-DOUTPUT={tmp_path}/commit.c"]
        subprocess.run(["cmake", *definitions, "-P", ROOT / "cmake/Commit.cmake"], check=True)
        return (tmp_path / "commit.c").read_text().split('"')[-2]

    (tmp_path / "inner").mkdir()
    (tmp_path / "code.c").write_text("old")
    for line in ("init --quiet", "add code.c", "commit --quiet -m first", "tag -am one v1"):
        git(*line.split())
    commit = git("rev-parse", "--short=12", "HEAD")
    assert (named(tmp_path), named(tmp_path / "inner")) == (commit, "")
    (tmp_path / "code.c").write_text("edited")
    assert named(tmp_path) == f"{commit}-dirty"


def test_the_manual_gives_every_barriers_steps(barrierbench):
    """A report quotes them from the tables of docs/barriers.md."""
    for row in barrierbench.table("list"):
        if row["kind"] == "barrier" and row["name"] != "none":
            steps = dict(glossary.quoted_steps(row["name"]))
            assert steps.get("Steps") and "the same" not in steps["Steps"].lower(), row["name"]
            assert row["promises"] and set(row["promises"].split()) <= set(PROMISES), row["name"]
    assert "compiler" in glossary.program_text("javac", {})
