"""One figure for each machine and case, with the process as the unit of replication."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from barrierbench.files import number_cell
from barrierbench.results.reader import (
    COLLECTOR_INTERVAL,
    EXPLAIN_REMARKS,
    Axes,
    Results,
    Sample,
    System,
    Value,
)

ERROR_RATE = 0.05
Figures = dict[str, float]


@cache
def t_factor(degrees_of_freedom: int, error_rate: float = ERROR_RATE) -> float:
    # The import is slow, and a command that refuses its input, or `ab`, has no need of it.
    from scipy.special import stdtrit

    return float(stdtrit(degrees_of_freedom, 1 - error_rate / 2))


class Estimate(NamedTuple):
    mean: float
    half_width: float  # of the 95% interval; NaN if there is none
    deviation: float  # between processes; NaN for a single one

    @property
    def low(self) -> float:
        return self.mean - self.half_width

    @property
    def high(self) -> float:
        return self.mean + self.half_width

    def scaled(self, factor: float) -> "Estimate":
        return Estimate(factor * self.mean, factor * self.half_width, factor * self.deviation)

    def less(self, other: "Estimate") -> "Estimate":
        """Of two that were measured apart."""
        half_width = math.hypot(self.half_width, other.half_width)
        return Estimate(self.mean - other.mean, half_width, math.nan)

    def overlaps(self, other: "Estimate") -> bool:
        return not (self.low > other.high or other.low > self.high)


class Interval(NamedTuple):
    """One that may be lopsided. The ends are NaN if there are none."""

    centre: float
    low: float
    high: float

    def scaled(self, factor: float) -> "Interval":
        return Interval(*(factor * number for number in self))

    def less(self, other: "Interval") -> "Interval":
        """Of two that were measured apart."""
        centre = self.centre - other.centre
        below = math.hypot(self.centre - self.low, other.high - other.centre)
        above = math.hypot(self.high - self.centre, other.centre - other.low)
        return Interval(centre, centre - below, centre + above)


def estimate_cells(estimate: Estimate | None) -> list[str]:
    """The mean and the interval's ends, for a CSV."""
    if estimate is None:
        return ["", "", ""]
    return [number_cell(estimate.mean), number_cell(estimate.low), number_cell(estimate.high)]


@dataclass(frozen=True, slots=True, eq=False)
class Summary:
    system: System
    axes: dict[str, Value]
    name: str
    status: str
    reason: str
    row_counts: Mapping[str, int]  # by status
    processes: int  # behind the figures
    means: Figures  # with no entry for what was not measured
    overhead: Estimate | None
    overhead_cycles: Estimate | None
    total: Estimate | None  # the overhead and the collector's time
    cycles_source: str
    explain_remarks: Mapping[str, str]  # by column, with no entry for an empty one


def mean(values: Sequence[float]) -> float:
    return math.fsum(values) / len(values)


def averaged(rows: Sequence[Figures]) -> Figures:
    if len(rows) == 1:
        return rows[0]
    columns = {column: None for row in rows for column in row}
    return {column: mean([row[column] for row in rows if column in row]) for column in columns}


def own_half_widths(rows: Sequence[Figures], low: str, high: str) -> list[float]:
    return [(row[high] - row[low]) / 2 for row in rows if low in row and high in row]


def estimate(
    processes: Sequence[Figures], column: str, with_collector: bool = False
) -> Estimate | None:
    """Student's interval, but never narrower than the processes' own intervals allow: two or three
    of them may agree by luck."""
    rows = [row for row in processes if column in row]
    if not rows:
        return None
    values = [row[column] + with_collector * row.get("collector_ns_per_op", 0) for row in rows]
    count, centre = len(values), mean(values)
    own = own_half_widths(rows, f"{column}_low", f"{column}_high")
    if with_collector:
        # Release 0.1.0 gave the collector's time no interval.
        own = own_half_widths(rows, *COLLECTOR_INTERVAL) or own
    if count == 1:
        return Estimate(centre, own[0] if own else math.nan, math.nan)
    deviation = math.sqrt(math.fsum((value - centre) ** 2 for value in values) / (count - 1))
    least = math.sqrt(mean([width**2 for width in own])) if own else 0
    half_width = max(t_factor(count - 1) * deviation, least) / math.sqrt(count)
    return Estimate(centre, half_width, deviation)


def slowdown_interval(processes: Sequence[Figures]) -> Figures:
    """A row's interval has the method's error, which more runs do not narrow. So each end is the
    mean of the rows' ends, moved outwards by that mean's own interval."""
    ends = {}
    for column, outwards in (("slowdown_percent_low", -1), ("slowdown_percent_high", 1)):
        if (end := estimate(processes, column)) and end.half_width > 0:
            ends[column] = end.mean + outwards * end.half_width
    return ends


def figures_by_process(samples: Iterable[Sample]) -> list[Figures]:
    rows = defaultdict(list)
    for sample in samples:
        pairs = zip(sample.figure_columns, sample.figures)
        rows[sample.process].append({name: x for name, x in pairs if not math.isnan(x)})
    return [averaged(repetitions) for repetitions in rows.values()]


def process_count(samples: Iterable[Sample]) -> int:
    return len({sample.process for sample in samples})


def summarise_case(system: System, axes: Axes, samples: Sequence[Sample]) -> Summary:
    """Noisy rows count only where there is no other, or one ok process stands alone among them: it
    says nothing of how processes differ. Then the case is noisy."""
    counts = Counter(sample.status for sample in samples)
    status = next(status for status in ("ok", "noisy", "failed", "skipped") if status in counts)
    used = [sample for sample in samples if sample.status == status]
    noisy = [sample for sample in samples if sample.status == "noisy"]
    failures = [sample for sample in samples if sample.status == "failed"]
    if status == "ok" and process_count(used) == 1 < process_count(used + noisy):
        status, used = "noisy", used + noisy
    # A row with no figure is behind no mean, unless its counts are all that there is.
    with_figures = [sample for sample in used if sample.has_figure]
    processes = figures_by_process(with_figures or used) if status in ("ok", "noisy") else []
    return Summary(
        system=system,
        axes=dict(axes),
        name=max(sample.name for sample in samples),
        status=status,
        reason=min(sample.reason for sample in failures or (s for s in used if s.status == status)),
        row_counts=counts,
        processes=process_count(with_figures),
        means=averaged(processes) | slowdown_interval(processes),
        overhead=estimate(processes, "overhead_ns"),
        overhead_cycles=estimate(processes, "overhead_cycles"),
        total=estimate(processes, "overhead_ns", with_collector=True),
        cycles_source=" and ".join(sorted({sample.cycles_source for sample in used} - {""})),
        explain_remarks={
            column: " / ".join(sorted(set(cells) - {""}))
            for column, cells in zip(EXPLAIN_REMARKS, zip(*(s.explain_remarks for s in used)))
            if any(cells)
        },
    )


def value_order(value: Value) -> tuple[float, str]:
    return (-1, value) if isinstance(value, str) else (value, "")


def summarise(results: Results) -> list[Summary]:
    """In an order that does not depend on the rows'. Consumes the samples, to bound memory."""
    summaries = []
    while results.samples:
        (system, axes), samples = results.samples.popitem()
        summaries.append(summarise_case(system, axes, samples))
    present = {option for summary in summaries for option in summary.axes}
    options = list(dict.fromkeys(["workload", "threads", "barrier", *sorted(present)]))
    order = cache(value_order)
    summaries.sort(key=lambda s: (s.system, [order(s.axes.get(option, "")) for option in options]))
    return summaries
