"""One case under two barriers: its readings so far, and what they show."""

import math
import statistics
from dataclasses import dataclass, field
from typing import NamedTuple

from barrierbench.ab import sequence
from barrierbench.ab.amounts import Amount, Scale
from barrierbench.binary import Row
from barrierbench.results.summary import Interval
from barrierbench.results.verdicts import INCONCLUSIVE, SAME, verdict_of

# The larger applies. These are the least that a row's own interval resolves (docs/method.md).
DEFAULT_MARGINS = (Amount(0.1, "cycles"), Amount(1, "%"))
# A row that is noisy for one of these reasons was measured on a quiet core. To leave it out would
# be to choose readings by their value.
QUIET_REASONS = ("the cost differs from process to process", "the cost came out below zero")


@dataclass(frozen=True)
class Rules:
    error_rate: float  # each case's share
    margin: Amount | None = None
    limit: Amount | None = None  # of the gate
    with_collector: bool = False


class Round(NamedTuple):
    """One run of each side."""

    a_cycles: float
    b_cycles: float
    scale: Scale
    points_per_ns: float  # of predicted slowdown; NaN without a store rate


def number(row: Row, column: str) -> float:
    return float(row.get(column) or math.nan)


def was_quiet(row: Row) -> bool:
    return row["status"] == "ok" or any(reason in row["reason"] for reason in QUIET_REASONS)


def round_of(a: Row, b: Row, with_collector: bool) -> Round | None:
    """In cycles, which do not follow the clock's frequency from one run to the next."""

    def cycle_ns(row: Row) -> float:
        return number(row, "ns_per_op") / (number(row, "cycles_per_op") or math.nan)

    def collector_cycles(row: Row) -> float:
        return float(row.get("collector_ns_per_op") or 0) / cycle_ns(row) if with_collector else 0

    costs = [number(row, "overhead_cycles") + collector_cycles(row) for row in (a, b)]
    scale = Scale(cycle_ns(a), number(a, "cycles_per_op") + collector_cycles(a))
    if any(map(math.isnan, (*costs, *scale))):
        return None
    # A slowdown is of the mutator alone.
    points = math.nan if with_collector else number(a, "slowdown_percent")
    return Round(costs[0], costs[1], scale, points / (number(a, "overhead_ns") or math.nan))


@dataclass
class Duel:
    label: str
    planned: tuple[Row, Row]  # each side's row of a dry run
    rules: Rules
    quiet: list[Round] = field(default_factory=list)
    noisy: list[Round] = field(default_factory=list)  # shown only if none is quiet; never judged
    attempts: int = 0
    seconds: float = 0
    noise: str = ""  # the last reason
    ending: str = ""  # failed or skipped
    ending_reason: str = ""

    def note_ending(self, a: Row, b: Row) -> None:
        for status in ("skipped", "failed"):
            for side, row in zip("AB", (a, b)):
                if row["status"] == status:
                    self.ending, self.ending_reason = status, f"{side}: {row['reason']}"

    def add(self, a: Row, b: Row, seconds: float) -> None:
        self.attempts += 1
        self.seconds += seconds
        self.note_ending(a, b)
        reading = round_of(a, b, self.rules.with_collector)
        if reading and was_quiet(a) and was_quiet(b):
            self.quiet.append(reading)
            return
        self.noise = next((row["reason"] for row in (a, b) if not was_quiet(row)), self.noise)
        self.noisy += [reading] if reading else []

    @property
    def shown(self) -> list[Round]:
        return [] if self.ending else self.quiet or self.noisy

    @property
    def scale(self) -> Scale:
        sides = zip(*(each.scale for each in self.shown))
        return Scale(*(float(statistics.median(numbers)) for numbers in sides))

    @property
    def differences(self) -> list[float]:
        """B less A, in cycles."""
        return [each.b_cycles - each.a_cycles for each in self.shown]

    @property
    def change(self) -> Interval | None:
        return sequence.interval_of(self.differences, self.rules.error_rate) if self.shown else None

    @property
    def has_interval(self) -> bool:
        change = self.change
        return bool(self.quiet and change and not math.isnan(change.low))

    @property
    def margin_cycles(self) -> float:
        scale = self.scale
        if self.rules.margin:
            return self.rules.margin.cycles(scale)
        default = max(margin.cycles(scale) for margin in DEFAULT_MARGINS)
        # What the gate would fail must not be called the same.
        return min(default, self.rules.limit.cycles(scale)) if self.rules.limit else default

    @property
    def verdict(self) -> str:
        change = self.change
        if self.ending or not (change and self.quiet):
            return self.ending or INCONCLUSIVE
        return verdict_of(change, self.margin_cycles)

    @property
    def is_settled(self) -> bool:
        """A difference that has only just shown is measured on, until its size is known too."""
        verdict, change = self.verdict, self.change
        if verdict == INCONCLUSIVE or change is None:
            return bool(self.ending)
        margin = self.margin_cycles
        if self.rules.limit and change.low <= self.rules.limit.cycles(self.scale) < change.high:
            return False
        is_beyond_margin = change.low > margin or change.high < -margin
        return verdict == SAME or is_beyond_margin or change.high - change.low <= margin

    @property
    def is_regression(self) -> bool:
        change, limit = self.change, self.rules.limit
        if not (change and limit and self.quiet):
            return self.ending == "failed"
        return change.low > 0 and change.centre > limit.cycles(self.scale)

    @property
    def could_hide_regression(self) -> bool:
        """The gate's limit has not been ruled out."""
        change, limit = self.change, self.rules.limit
        if not (change and limit and self.has_interval):
            return bool(limit)
        return change.high > limit.cycles(self.scale)

    @property
    def is_undecided(self) -> bool:
        """A `slower` may still lie on both sides of the gate's limit."""
        is_open = self.has_interval and self.could_hide_regression and not self.is_regression
        return is_open or self.verdict in (INCONCLUSIVE, "failed")

    @property
    def more_seconds(self) -> float | None:
        """Until there is a verdict, if the median, the spread and the noise stay as they are."""
        change = self.change
        if self.verdict != INCONCLUSIVE or change is None or len(self.quiet) < 3:
            return None
        return self.seconds_for(max(abs(change.centre), self.margin_cycles - abs(change.centre)))

    def seconds_for(self, reach_cycles: float) -> float | None:
        """Until each end of the interval is that near the median. It needs a quiet round."""
        count = sequence.count_for(reach_cycles, self.differences, self.rules.error_rate)
        return count and (count - len(self.quiet)) * self.seconds / len(self.quiet)
