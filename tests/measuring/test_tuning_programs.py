"""`tuning --part programs` on made-up rows, where the right verdict is known."""

import math
import subprocess

import pytest
from plug_in_builds import ROOT

from barrierbench.tuning import programs
from barrierbench.tuning.programs import Contest, Cost

pytestmark = pytest.mark.python_package

CONTEST = Contest("new", ("old",))


def row(barrier, trace, mutator, collector=0, width=0.01, rate=10, status="ok"):
    cells = dict(barrier=barrier, trace=trace, status=status)
    cells["slowdown_percent"] = mutator * rate / 10 if rate else ""
    for column, ns in ("overhead_ns", mutator), ("with_collector_ns", mutator + collector):
        cells |= {column: ns, f"{column}_high": ns + width}
    return {key: str(value) for key, value in cells.items()}


def judged(*rows, contest=CONTEST, column="with_collector_ns"):
    return list(programs.savings(contest, rows, column))


@pytest.mark.parametrize(
    "ours, verdicts",
    [
        (row("new", "a", 7), ["met", "met"]),
        (row("new", "a", 10.4), ["met", "missed"]),
        (row("new", "a", 10.6), ["missed", "missed"]),
        (row("new", "a", 1, collector=10), ["missed", "missed"]),
        (row("new", "a", 7, width=2), ["met", "undecided"]),
        (row("new", "a", 7, status="noisy"), ["noisy", "noisy"]),
        (row("new", "a", math.nan, status="skipped"), ["not measured", "not measured"]),
    ],
)
def test_a_trace_may_lose_a_little_and_the_mean_must_win(ours, verdicts):
    assert [check.verdict for check in judged(ours, row("old", "a", 10))] == verdicts


def test_the_mutators_rows_leave_the_collector_out():
    check, _ = judged(row("new", "a", 1, collector=10), row("old", "a", 4), column="overhead_ns")
    assert (check.case, check.figure) == ("new a, mutator", 0.75)


@pytest.mark.parametrize("rate, unit, sides", [(30, "percent", (4, 7)), (None, "ns", (2, 3))])
def test_the_mean_is_of_slowdowns_if_every_trace_has_a_rate(rate, unit, sides):
    rows = [row("new", "a", 2), row("old", "a", 2)]
    *_, mean = judged(*rows, row("new", "b", 2, rate=rate), row("old", "b", 4, rate=rate))
    assert (mean.unit, mean.ours, mean.theirs) == (unit, *sides)


def test_each_trace_has_its_own_cheapest_production_barrier():
    costs = {"a": (1, 2, 4), "b": (1, 8, 5)}
    names = ("new", "swift", "rust")
    rows = [row(name, trace, ns) for trace in costs for name, ns in zip(names, costs[trace])]
    found = judged(*rows, contest=Contest("new", names[1:]))
    assert [(check.against, check.theirs) for check in found] == [
        ("swift", 2),
        ("rust", 5),
        ("rust,swift", 3.5),
    ]


def test_a_development_subject_is_labelled_and_so_is_its_mean():
    rows = [row(name, trace, 1) for trace in ("javac", "mine") for name in ("new", "old")]
    cases = [check.case for check in judged(*rows)]
    assert cases == ["new javac (tuned on)", "new mine", "new mean (tuned on)"]


def test_a_contest_about_sharing_says_when_nothing_was_shared():
    threads = {"alone": "1", "both": "2"}
    rows = [row(n, t, 1) | {"threads": threads[t]} for t in threads for n in ("new", "old")]
    found = judged(*rows, contest=Contest("new", ("old",), is_about_sharing=True))
    assert [check.case for check in found] == ["new alone (1 thread)", "new both", "new mean"]


@pytest.mark.parametrize("cycles, verdict", [(1.05, "met"), (1.1, "undecided"), (1.2, "missed")])
def test_an_idle_barrier_may_be_a_tenth_of_a_cycle_dearer(cycles, verdict):
    rows = [
        dict(barrier=name, status="ok", overhead_cycles=cost, overhead_cycles_high=cost + 0.01)
        for name, cost in (("new", cycles), ("old", 1))
    ]
    assert programs.idle_excess(CONTEST, rows).verdict == verdict


def test_the_ends_of_a_savings_interval_are_the_ratios_that_just_fit():
    ours, theirs = Cost(3, 0.5), Cost(5, 2)
    saving, *ends = programs.saving_of(ours, theirs)
    assert ends[0] < saving == 0.4 < ends[1]
    for ratio in (1 - end for end in ends):
        assert abs(3 - ratio * 5) == pytest.approx(math.hypot(0.5, ratio * 2))


def test_there_is_no_share_of_a_cost_that_may_be_nothing():
    check, _ = judged(row("new", "a", 0.1), row("old", "a", 0.2, width=0.3))
    assert math.isnan(check.figure) and check.verdict == "undecided"


def test_every_contest_is_a_variants_and_the_labels_are_the_development_subjects(barrierbench):
    variants = {each["name"] for each in barrierbench.table("list") if each["variant_of"]}
    assert {contest.tuned for contest in programs.CONTESTS} <= variants
    listed = subprocess.check_output([ROOT / "scripts/subjects", "list", "development"], text=True)
    assert set(listed.split()) == set(programs.TUNED_ON)
