"""--table on real runs. tables_test.c has the tables' content, on made-up results."""

import os
import re
import shlex

import pytest
from sweeps import read_csv


@pytest.mark.suite("exhaustive")
def test_the_first_run_is_one_screen_of_what_its_csv_has(barrierbench, tmp_path):
    environment = {**os.environ, "BARRIERBENCH_CALLED_AS": "scripts/bench"}
    done = barrierbench.run(
        "--time=1ms", "--csv", tmp_path / "out.csv", env=environment, timeout=800
    )
    assert done.returncode == 0, done.stderr
    assert len((done.stdout + done.stderr).splitlines()) <= 60
    assert max(map(len, done.stdout.splitlines())) <= 100

    rows = read_csv(tmp_path / "out.csv")
    on_request = "dotnet dotnet-byte go ocaml v8 jsc shenandoah shenandoah-gen zgc-full".split()
    assert {row["barrier"] for row in rows} == set(barrierbench.names("barrier")) - set(on_request)
    assert done.stdout.startswith(rows[0]["cpu_model"])
    assert f"{sum(row['status'] == 'ok' for row in rows)} of {len(rows)} rows" in done.stdout
    for row in rows:
        if row["workload"] == "mixed" and row["barrier"] != "none" and row["overhead_ns_low"]:
            label = row["barrier"] + ", marking" * (row["marking"] == "on")
            mark, figure = re.search(rf"^  {label} +(~?)(\S+) ±", done.stdout, re.M).groups()
            assert float(figure) == pytest.approx(float(row["overhead_ns"]), abs=0.006, rel=0.005)
            assert bool(mark) == (row["status"] == "noisy")

    programs = done.stdout.partition("Nanoseconds")[0]
    assert not re.search(r"\d\)\S", programs.partition("Percent")[2]), "two cells touch"
    replays = [row for row in rows if row["trace"] and row["slowdown_percent_low"]]
    assert replays and all(f'{float(row["slowdown_percent"]):.1f} (' in programs for row in replays)

    steps = re.findall(r"^  scripts/bench (.+?)  ", done.stdout.partition("\nNext:\n")[2], re.M)
    assert len(steps) >= 3
    for step in steps:
        haste = [] if step in ("list", "doctor", "--help") else ["--dry-run"]
        assert barrierbench.run(*shlex.split(step), *haste, cwd=tmp_path).returncode == 0


@pytest.mark.parametrize(
    "call, is_summary",
    [
        ("--barrier card --workload field", False),
        ("--benchmark_filter=^card/asm/field", False),
        ("--benchmark_filter=^card/asm/field --table summary", True),
        ("--barrier card --workload field --benchmark_repetitions=2 --table summary", True),
        ("--barrier zgc --workload field --oops narrow --table summary", True),
    ],
)
def test_a_selection_gets_the_full_table_unless_it_asks(barrierbench, call, is_summary):
    done = barrierbench.run(*call.split(), "--time=1ms")
    assert done.returncode == 0, done.stderr
    assert ("\nNext:\n" in done.stdout, "+cycles" in done.stdout) == (is_summary, not is_summary)


def test_list_keeps_the_variants_apart(barrierbench):
    variants = {row["name"]: row for row in barrierbench.table("list") if row["variant_of"]}
    assert variants["satb-hoisted"]["variant_of"] == "satb"
    assert "no safepoint poll or call" in variants["satb-hoisted"]["caveat"]
    others, experimental, _ = (
        set(re.findall(r"^  (\S+)", part, re.M))
        for part in barrierbench.run("list").stdout.split("\n\n")
    )
    assert experimental == set(variants) and not others & experimental
