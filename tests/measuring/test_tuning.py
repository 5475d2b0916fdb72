"""`tuning` on made-up rows, where the right verdict is known, and once end to end."""

import csv
import math

import pytest
from traces import tiny_trace
from barrierbench.binary import Variant
from barrierbench.tuning import checks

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
    done = barrierbench.run(*call, barrierbench.path, "--csv", tmp_path / "t.csv")
    assert done.returncode == 0, done.stderr
    assert max(map(len, done.stdout.splitlines())) <= 100
    with (tmp_path / "t.csv").open() as stream:
        parts = [each["part"] for each in csv.DictReader(stream)]
    assert [parts.count(part) for part in ("assembly", "placement", "variants")] == [2, 1, 7]
    assert {"bulk", "causes", "programs"} <= set(parts)
    assert "no safepoint poll or call" in " ".join(done.stdout.split())


@pytest.mark.parametrize(
    "call, cause",
    [
        ("--part bluk", "'bulk'"),
        ("--trace nowhere", "nowhere"),
        ("--trace-time soon", "soon"),
        ("--other nowhere", "cannot run"),
        ("--csv no/t.csv", "cannot write"),
    ],
)
def test_a_wrong_call_is_refused_before_anything_is_measured(barrierbench, call, cause):
    done = barrierbench.run("tuning", *call.split())
    assert done.returncode == 2 and cause in done.stderr and "measuring" not in done.stderr
