"""A collector's measured and predicted slowdown, in percent of the mutator time under Parallel."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from barrierbench.binary import Row
from barrierbench.jvm.kept import Times
from barrierbench.jvm.program import BASELINE
from barrierbench.jvm.turns import Figures
from barrierbench.results.summary import averaged, estimate

TOLERATED_FACTOR = 1.5
TOLERATED_POINTS = 2


class Percent(NamedTuple):
    """With its 95% interval. NaN is what is not known."""

    value: float = math.nan
    low: float = math.nan
    high: float = math.nan

    @property
    def may_be_zero(self) -> bool:
        return self.low <= 0 <= self.high


def measured(rounds: Sequence[Mapping[str, Figures]], collector: str, column: str) -> Percent:
    """The JVMs of a round shared the machine's noise, so the ratio is taken within each."""
    pairs = [(one[collector].get(column, 0), one[BASELINE].get(column, 0)) for one in rounds]
    ratios = [{column: 100 * (own / base - 1)} for own, base in pairs if own > 0 and base > 0]
    found = estimate(ratios, column)
    return Percent(found.mean, found.low, found.high) if found else Percent()


def in_fastest_round(rounds: Sequence[Mapping[str, Figures]], collector: str) -> Figures:
    """A busy machine can hide a barrier, so this is the nearest that we have to a quiet one. The
    round is chosen by all its JVMs, so that one's luck does not favour it."""
    if not rounds:
        return {}
    fastest = min(rounds, key=lambda one: math.prod(each["mutator_cpu_s"] for each in one.values()))
    figures = {"fastest_round_cpu_s": fastest[collector]["mutator_cpu_s"]}
    if collector != BASELINE:
        figures["fastest_round_percent"] = measured([fastest], collector, "mutator_cpu_s").value
    return figures


def replayed(row: Row) -> Percent:
    return Percent(
        *(float(row[f"slowdown_percent{end}"] or "nan") for end in ("", "_low", "_high"))
    )


def predicted(own: Percent, baseline: Percent) -> Percent:
    """From two slowdowns over no barrier. Their errors are taken to be independent."""
    scale = 100 / (100 + baseline.value)
    value = (own.value - baseline.value) * scale
    weight = 1 + value / 100
    below = math.hypot(own.value - own.low, weight * (baseline.high - baseline.value))
    above = math.hypot(own.high - own.value, weight * (baseline.value - baseline.low))
    return Percent(value, value - below * scale, value + above * scale)


@dataclass(frozen=True)
class Slowdown:
    collector: str
    barrier: str
    measured: Percent  # of the program's threads' CPU time
    elapsed: Percent  # of the elapsed time less the pauses
    predicted: Percent
    figures: Figures  # means over the rounds, and the fastest round's own
    replay: Row  # empty if there was none

    @property
    def verdict(self) -> str:
        real, ours = self.measured.value, self.predicted.value
        if math.isnan(real - ours):
            return ""
        is_near = real != 0 and 1 / TOLERATED_FACTOR <= ours / real <= TOLERATED_FACTOR
        return "agrees" if is_near or abs(ours - real) <= TOLERATED_POINTS else "differs"

    @property
    def remark(self) -> str:
        sides = {"measure": self.measured, "predict": self.predicted}
        verbs = [verb for verb, percent in sides.items() if percent.may_be_zero]
        return f"too small to {' or '.join(verbs)}" if verbs else ""


def slowdowns_of(times: Times, replays: Mapping[str, Row]) -> list[Slowdown]:
    """`replays` is by barrier. Parallel comes first, with only its own times."""
    models = times.program.models()
    found = []
    for collector, barrier in models.items():
        percents = [Percent()] * 3
        if collector != BASELINE:
            percents[0] = measured(times.rounds, collector, "mutator_cpu_s")
            percents[1] = measured(times.rounds, collector, "mutator_elapsed_s")
        if collector != BASELINE and replays:
            percents[2] = predicted(replayed(replays[barrier]), replayed(replays[models[BASELINE]]))
        figures = averaged([one[collector] for one in times.rounds])
        figures = figures | in_fastest_round(times.rounds, collector)
        real, elapsed, ours = percents
        found.append(
            Slowdown(collector, barrier, real, elapsed, ours, figures, replays.get(barrier, {}))
        )
    return found
