"""Timing assembly directly against C, until each comparison is decided.

A reading is one process, in which the two kernels take turns over 16 places each. The interval is
`ab`'s confidence sequence, which stays valid though we stop as soon as it clears the tolerance.
"""

import math
import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from barrierbench.ab import sequence
from barrierbench.binary import BASELINE, Row
from barrierbench.results.summary import ERROR_RATE
from barrierbench.tuning import checks
from barrierbench.tuning.checks import Check
from barrierbench.tuning.known_causes import cause_of

# A round gives a match up to 8 readings.
MOST_ROUNDS = 12
# Their names must fit into one regular expression.
MATCHES_PER_CALL = 48

# From planned rows and a seed to their measured rows.
Measure = Callable[[Sequence[Row], int], Sequence[Row]]


@dataclass
class Match:
    planned: Row
    ours: list[float] = field(default_factory=list)  # cycles of the whole kernel
    theirs: list[float] = field(default_factory=list)
    has_ended: bool = False  # it was skipped or failed
    baseline: "Match | None" = None  # the same workload with no barrier

    @property
    def key(self) -> tuple[str, str]:
        return checks.label(self.planned), f"C, {self.planned['c_compiler']}"

    def add(self, row: Row) -> None:
        self.has_ended |= row["status"] in ("skipped", "failed")
        self.ours += map(float, row["readings_cycles"].split())
        self.theirs += map(float, row["c_readings_cycles"].split())

    @property
    def check(self) -> Check:
        figures = [math.nan] * 5
        limit = checks.TOLERATED_CYCLES
        if self.ours:
            excesses = [ours - theirs for ours, theirs in zip(self.ours, self.theirs)]
            medians = [statistics.median(side) for side in (self.ours, self.theirs)]
            figures = [*medians, *sequence.interval_of(excesses, ERROR_RATE)]
            if self.baseline and self.baseline.ours:
                limit = checks.tolerance(medians[1] - statistics.median(self.baseline.ours))
        ours, theirs, excess, low, high = figures
        verdict = "met" if high <= limit else "missed" if low > limit else "undecided"
        if self.has_ended or math.isnan(low):
            verdict = "not measured" if self.has_ended else "noisy"
        case, against = self.key
        shown = (ours, theirs, "cycles", excess, low, high, limit)
        cause = cause_of(case) if verdict == "missed" else ""
        return Check("assembly", case, against, *shown, verdict, cause)


def plan(rows: Sequence[Row]) -> list[Match]:
    """`rows` include the baseline's, which the tolerance needs."""
    matches = [Match(row) for row in rows]
    for match in matches:
        match.baseline = next(
            other
            for other in matches
            if other.planned["barrier"] == BASELINE
            and checks.workload_of(other.planned) == checks.workload_of(match.planned)
        )
    return matches


def play(matches: Sequence[Match], measure: Measure) -> Iterator[Check]:
    baselines = {id(each.baseline): each.baseline for each in matches if each.baseline}
    everyone = list((baselines | {id(each): each for each in matches}).values())
    for seed in range(1, MOST_ROUNDS + 1):
        waiting = [each for each in everyone if each.check.verdict in ("undecided", "noisy")]
        for first in range(0, len(waiting), MATCHES_PER_CALL):
            batch = waiting[first : first + MATCHES_PER_CALL]
            rows = {row["name"]: row for row in measure([each.planned for each in batch], seed)}
            for match in batch:
                match.add(rows[match.planned["name"]])
    return (match.check for match in matches)
