"""The tuned barrier of each family against production's, on recorded programs."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from barrierbench.binary import Row
from barrierbench.explain.causes import number
from barrierbench.tuning.checks import Check, verdict

WANTED_MEAN_SAVING = 0.2
TOLERATED_LOSS = 0.05
TOLERATED_IDLE_CYCLES = 0.1
# The development subjects. A win on these shows little, since the barriers were chosen on them.
TUNED_ON = ("javac", "h2", "lru-cache", "tree-churn", "graph-queue")
# The column of each measure, and what it adds to a case's name. The first is the target's.
MEASURES = {"with_collector_ns": "", "overhead_ns": ", mutator"}


class Contest(NamedTuple):
    tuned: str
    production: tuple[str, ...]  # on each trace, the cheapest of these is the one to beat
    options: tuple[str, ...] = ()
    idle_options: tuple[str, ...] = ()  # a setting in which it must be no dearer
    is_about_sharing: bool = False  # so a trace with one thread flatters the tuned barrier


CONTESTS = (
    Contest("g1-post-old-only", ("g1-post-jep522",)),
    Contest("satb-old-only", ("satb",), ("--marking=on",), ("--marking=off",)),
    Contest("rc-owned", ("rc-rust", "rc-swift"), is_about_sharing=True),
)


class Cost(NamedTuple):
    value: float
    half_width: float


def cost_of(row: Row, column: str) -> Cost:
    return Cost(number(row, column), number(row, f"{column}_high") - number(row, column))


def weighted_mean(costs: Sequence[Cost], weights: Sequence[float]) -> Cost:
    terms = [(cost, weight / len(costs)) for cost, weight in zip(costs, weights, strict=True)]
    return Cost(
        sum(cost.value * weight for cost, weight in terms),
        math.hypot(*(cost.half_width * weight for cost, weight in terms)),
    )


def saving_of(ours: Cost, theirs: Cost) -> tuple[float, float, float]:
    """With Fieller's interval for a ratio. There is none if their cost may be nothing."""
    if not theirs.value > theirs.half_width:
        return math.nan, math.nan, math.nan
    scale = theirs.value**2 - theirs.half_width**2
    spread = math.sqrt((ours.value * theirs.half_width) ** 2 + scale * ours.half_width**2)
    low, high = (1 - (ours.value * theirs.value + sign * spread) / scale for sign in (1, -1))
    return 1 - ours.value / theirs.value, low, high


def percent_per_ns(row: Row) -> float:
    return number(row, "slowdown_percent") / (number(row, "overhead_ns") or math.nan)


def savings(contest: Contest, rows: Sequence[Row], column: str) -> Iterator[Check]:
    """One for each trace, and then one for the mean of their slowdowns."""

    def check(case: str, used: list[Row], sides: list[Cost], unit: str, target: float) -> Check:
        tuned_on = " (tuned on)" * any(row["trace"] in TUNED_ON for row in used)
        is_unshared = contest.is_about_sharing and all(row["threads"] == "1" for row in used)
        name = f"{contest.tuned} {case}{MEASURES[column]}{tuned_on}{' (1 thread)' * is_unshared}"
        against = ",".join(sorted({row["barrier"] for row in used} - {contest.tuned}))
        saving, low, high = saving_of(*sides)
        figures = (sides[0].value, sides[1].value, unit, saving, low, high, target)
        return Check(
            "programs", name, against, *figures, verdict(used, low >= target, high < target)
        )

    def cheapness(row: Row) -> float:
        ns = number(row, "with_collector_ns")
        return math.inf if math.isnan(ns) else ns

    by_case = {(row["trace"], row["barrier"]): row for row in rows}
    traces = list(dict.fromkeys(row["trace"] for row in rows))
    ours = [by_case[trace, contest.tuned] for trace in traces]
    theirs = [min((by_case[t, name] for name in contest.production), key=cheapness) for t in traces]
    for trace, *pair in zip(traces, ours, theirs):
        yield check(trace, pair, [cost_of(row, column) for row in pair], "ns", -TOLERATED_LOSS)
    weights, unit = [percent_per_ns(row) for row in theirs], "percent"
    if math.isnan(sum(weights)):
        weights, unit = [1] * len(traces), "ns"
    means = [weighted_mean([cost_of(r, column) for r in side], weights) for side in (ours, theirs)]
    yield check("mean", ours + theirs, means, unit, WANTED_MEAN_SAVING)


def idle_excess(contest: Contest, rows: Sequence[Row]) -> Check:
    by_barrier = {row["barrier"]: row for row in rows}
    names = (contest.tuned, contest.production[0])
    ours, theirs = (cost_of(by_barrier[name], "overhead_cycles") for name in names)
    excess, width = ours.value - theirs.value, math.hypot(ours.half_width, theirs.half_width)
    low, high, limit = excess - width, excess + width, TOLERATED_IDLE_CYCLES
    figures = (ours.value, theirs.value, "cycles", excess, low, high, limit)
    outcome = verdict(rows, high <= limit, low > limit)
    return Check("programs", f"{contest.tuned} field, idle", names[1], *figures, outcome)


def hold_contests(run: Callable[[Sequence[str]], list[Row]], traces: str) -> Iterator[Check]:
    """All the cases of a contest take turns in one run, so they meet the same machine."""
    for contest in CONTESTS:
        barriers = f"--barrier={','.join((contest.tuned, *contest.production))}"
        rows = run([barriers, f"--trace={traces}", *contest.options])
        for column in MEASURES:
            yield from savings(contest, rows, column)
        if contest.idle_options:
            # A replay could not resolve a tenth of a cycle.
            yield idle_excess(contest, run([barriers, "--workload=field", *contest.idle_options]))
