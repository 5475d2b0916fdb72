"""`tuning` on made-up rows, where the right verdict is known, and once end to end."""

import csv
import math
import random

import pytest
from plug_in_builds import ROOT, compiled, edited
from traces import tiny_trace

from barrierbench.binary import Variant
from barrierbench.tuning import checks, matches
from barrierbench.tuning.command import print_part
from barrierbench.tuning.known_causes import cause_of

pytestmark = pytest.mark.python_package


def row(barrier, overhead, width=0.01, baseline=1.0, **others):
    cells = dict(barrier=barrier, workload="field", marking="", copy_length="", status="ok")
    cells |= dict(compiler="cc", cycles_per_op=baseline + overhead, overhead_cycles=overhead)
    cells |= dict(overhead_cycles_high=overhead + width, back_references="")
    return {key: str(value) for key, value in (cells | others).items()}


@pytest.mark.parametrize(
    "assembly, c, verdict",
    [
        (row("a", 1.05), row("a", 1), "met"),
        (row("a", 1.2), row("a", 1), "missed"),
        (row("a", 1.1), row("a", 1), "undecided"),
        (row("a", 20.5), row("a", 20), "met"),
        (row("a", 20.7), row("a", 20), "missed"),
        (row("a", 1), row("a", 1, baseline=0.5), "missed"),
        (row("a", 1, status="noisy"), row("a", 1), "noisy"),
        (row("a", 1, status="skipped", cycles_per_op=""), row("a", 1), "not measured"),
    ],
)
def test_assembly_is_held_to_the_larger_tolerance(assembly, c, verdict):
    assert [check.verdict for check in checks.assembly_against_c([assembly], [c])] == [verdict]


def played(excess, overhead=1.0, spread=0.01, per_round=8, status="ok", seed=0):
    """One made-up match, and how many rounds it took."""
    generator = random.Random(seed)
    planned = [row(name, 0, name=name, c_compiler="cc") for name in ("none", "a")]
    rounds = []

    def measured(each):
        added, extra = (overhead, excess) if each["name"] == "a" else (0, 0)
        # Processes differ by far more than the two sides of one do.
        theirs = [1 + added + generator.uniform(-0.3, 0.3) for _ in range(per_round)]
        ours = [cycles + generator.gauss(extra, spread) for cycles in theirs]
        cells = dict(readings_cycles=ours, c_readings_cycles=theirs)
        return each | {k: " ".join(map(str, v)) for k, v in cells.items()} | dict(status=status)

    def measure(rows, round_seed):
        rounds.extend(round_seed for each in rows if each["name"] == "a")
        return list(map(measured, rows))

    (check,) = matches.play(matches.plan(planned)[1:], measure)
    assert len(set(rounds)) == len(rounds)
    return check, len(rounds)


@pytest.mark.parametrize(
    "arguments, verdict, rounds",
    [
        (dict(excess=0.05), "met", 1),
        (dict(excess=0.15), "missed", 1),
        (dict(excess=0.1), "undecided", matches.MOST_ROUNDS),
        (dict(excess=0.5, overhead=20), "met", 1),
        (dict(excess=0.7, overhead=20), "missed", 1),
        (dict(excess=0, per_round=0, status="noisy"), "noisy", matches.MOST_ROUNDS),
        (dict(excess=0, per_round=0, status="failed"), "not measured", 1),
    ],
)
def test_a_match_stops_when_it_is_decided(arguments, verdict, rounds):
    check, taken = played(**arguments)
    assert (check.verdict, taken) == (verdict, rounds)


def test_a_miss_is_printed_with_its_known_cause_only(capsys):
    cases = ["dotnet field", "dotnet array", "g1-jep522 null, marking", "rc-deferred null"]
    figures = (2, 1, "cycles", 1, 0.9, 1.1, 0.1, "missed")
    found = [checks.Check("assembly", case, "C", *figures, cause_of(case)) for case in cases]
    print_part("assembly", found, {})
    lines = capsys.readouterr().out.splitlines()
    first, second, third = (line for line in lines if "cause" in line)
    assert "on Zen 5" in first and "CoreCLR's layout" in first and "HotSpot's layout" in second
    assert third.endswith("not found")
    assert any(line.startswith("100.0% are missed") and " 0.0% have no" in line for line in lines)
    assert max(map(len, lines)) <= 100
    assert cause_of("satb-old-only null, marking") == cause_of("g1-post-old-only field") == ""


def test_only_the_tuned_barriers_enqueue_is_judged():
    cells = dict(routine="enqueue", reference="bare-log", status="ok", cycles_per_op="2")
    cells |= dict(baseline_cycles_per_op="1", speedup="0.5", speedup_low="0.4", speedup_high="0.6")
    rows = [cells | {"setting": name} for name in ("satb", "satb-hoisted", "satb-old-only")]
    (check,) = checks.bulk_speedups(rows)
    assert (check.case, check.verdict) == ("enqueue satb-old-only", "missed")


def test_a_retry_that_would_lose_rows_or_find_none_is_refused(barrierbench, tmp_path):
    path = tmp_path / "t.csv"
    text = 'part,case,against,verdict\nassembly,card field,"C, another compiler",missed\n'
    path.write_text(text)
    call = ["tuning", "--part=assembly", "--barrier=card", "--retry", path]
    for more, cause in (["--csv", path], "would replace"), ([], "no unmet case"):
        done = barrierbench.run(*call, *more)
        assert done.returncode == 2 and cause in done.stderr
    assert path.read_text() == text


def test_stopping_early_seldom_decides_a_match_that_is_on_the_line():
    verdicts = [played(0.1, spread=0.2, seed=seed)[0].verdict for seed in range(200)]
    assert verdicts.count("undecided") >= 190


def test_the_rivals_kernel_is_the_one_that_runs(barrierbench, tmp_path):
    source = edited(
        (ROOT / "barriers/logging/boundary.c").read_text(),
        ("#include <barrierbench.h>", '#include "barriers/rivals.h"'),
        ("    if (crosses(", "    __builtin_trap();\n    if (crosses("),
    )
    path = compiled(barrierbench, tmp_path / "rivals.so", source, "-DBB_SHARE_RARE_LOOPS")
    call = "versus --barrier boundary,card --workload field --time 1ms --load".split()
    rows = csv.DictReader(barrierbench.run(*call, path).stdout.splitlines())
    assert [(r["barrier"], r["name"].split(":")[-1], r["status"] == "failed") for r in rows] == [
        ("boundary", "c", False),
        ("boundary", "rival", True),
        ("card", "c", False),
    ]


@pytest.mark.suite("clang")
def test_another_build_gives_a_rival_for_every_barrier(barrierbench):
    other = ["--other", barrierbench.path, "--csv=-"]
    done = barrierbench.run(*"tuning --part assembly --barrier none --time 1ms".split(), *other)
    assert done.returncode == 0 and "timed apart" not in done.stderr, done.stderr
    rivals = barrierbench.path.removesuffix("barrierbench") + "rivals.so"
    rows = barrierbench.rows(f"versus --barrier all --workload field --impl asm --load {rivals}")
    ran = [each["name"].split("/versus:") for each in rows if each["status"] in ("ok", "noisy")]
    own, others = ({case for case, kind in ran if kind == wanted} for wanted in ("c", "rival"))
    assert own == others and len(own) > 40


def test_retry_takes_only_what_was_not_met(barrierbench, tmp_path):
    against = f"C, {barrierbench.table('--dry-run')[0]['compiler']}"
    verdicts = {"card null": "missed", "card field": "met", "satb array, marking": "undecided"}
    lines = (f'assembly,"{case}","{against}",{verdict}' for case, verdict in verdicts.items())
    (tmp_path / "t.csv").write_text("\n".join(["part,case,against,verdict", *lines]))
    rows = barrierbench.rows(f"tuning --part assembly --retry {tmp_path / 't.csv'}")
    assert {each["case"] for each in rows} == {"card null", "satb array, marking"}


def test_a_kernel_that_gains_by_moving_is_as_sensitive_as_one_that_loses():
    rows = [row("a", c, code_offset_bytes=offset) for offset, c in ((0, 2), (16, 2.2), (32, 1.5))]
    (check,) = checks.moved_against_unmoved(rows)
    assert (check.against, check.figure, check.verdict) == ("offset 0 over 32", 0.5, "missed")


def test_a_variant_is_paired_with_production_in_the_same_setting():
    rows = [row("satb", 8, marking="on"), row("satb", 0.005, marking="off")]
    rows += [row("satb-hoisted", 4, marking="on"), row("satb-hoisted", 0, marking="off")]
    on, off = checks.variant_savings(rows, {"satb-hoisted": Variant("satb", "")})
    assert (on.figure, on.verdict) == (0.5, "met")
    assert math.isnan(off.figure) and off.verdict == "undecided"


def test_no_two_default_cases_have_one_label(barrierbench):
    rows = barrierbench.table("--barrier=all", "--workload=all", "--dry-run")
    assert len({checks.label(each) for each in rows}) == len(rows)


def test_every_part_runs(barrierbench, tmp_path):
    call = ["tuning", "--trace", tiny_trace(tmp_path / "tiny.trace"), "--trace-time=1ms"]
    call += "--barrier card --workload field --time 1ms --other".split()
    # Away from its build folder, it has no rivals to give.
    other = tmp_path / "other"
    other.write_text(f'#!/bin/sh\nexec "{barrierbench.path}" "$@"')
    other.chmod(0o755)
    done = barrierbench.run(*call, other, "--csv", tmp_path / "t.csv")
    assert done.returncode == 0, done.stderr
    assert max(map(len, done.stdout.splitlines())) <= 100
    with (tmp_path / "t.csv").open() as stream:
        parts = [each["part"] for each in csv.DictReader(stream)]
    assert [parts.count(part) for part in ("assembly", "placement", "variants")] == [2, 1, 11]
    assert {"bulk", "causes", "programs"} <= set(parts)
    assert "no safepoint poll or call" in " ".join(done.stdout.split())


@pytest.mark.parametrize(
    "call, cause",
    [
        ("--part bluk", "'bulk'"),
        ("--trace nowhere", "nowhere"),
        ("--trace-time soon", "soon"),
        ("--other nowhere", "cannot run"),
        ("--retry nowhere.csv", "cannot read"),
        ("--retry /dev/null", "has no header with the columns part, case, against and verdict"),
        ("--csv no/t.csv", "cannot write"),
    ],
)
def test_a_wrong_call_is_refused_before_anything_is_measured(barrierbench, call, cause):
    done = barrierbench.run("tuning", *call.split())
    assert done.returncode == 2 and cause in done.stderr and "measuring" not in done.stderr
