"""Which of the JVM's slices had a quiet core, by the rules that the C engine follows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Numbers = NDArray[numpy.float64]

QUIET_MARGIN = 0.04
FLOOR_QUANTILE = 0.02
# An interrupt can only lengthen a chain, so a cycle is a low value among the neighbours'.
NEIGHBOURS = 15
LOW_RANK = 3
LEAST_QUIET_SLICES = 50


@dataclass(frozen=True)
class Turn:
    """One value for each slice. Its probe ran just before it."""

    cycle_ns: Numbers
    probe_cycles: Numbers
    cycles_per_operation: Numbers

    @staticmethod
    def of(chain_cycle_ns: Numbers, probe_ns: Numbers, ns_per_operation: Numbers) -> "Turn":
        windows = sliding_window_view(
            numpy.pad(chain_cycle_ns, NEIGHBOURS // 2, "reflect"), NEIGHBOURS
        )
        cycle_ns = numpy.sort(windows)[:, LOW_RANK]
        return Turn(cycle_ns, probe_ns / cycle_ns, ns_per_operation / cycle_ns)


class Reading(NamedTuple):
    """One case in one process."""

    cycles_per_operation: float
    cycle_ns: float
    slices_timed: int
    slices_kept: int

    @property
    def is_quiet(self) -> bool:
        return self.slices_kept >= LEAST_QUIET_SLICES


def floor_of(turns: Iterable[Turn]) -> float:
    return float(numpy.quantile(numpy.concatenate([v.probe_cycles for v in turns]), FLOOR_QUANTILE))


def reading_of(turns: Sequence[Turn], floor_cycles: float) -> Reading:
    """A slice counts if the probes on both sides of it were near the floor. Nothing is collected or
    refined, so no rare cost belongs to the barrier, and the median serves. With too few such
    slices, the figure is that of the quietest."""
    levels = numpy.concatenate(
        [numpy.maximum(v.probe_cycles[:-1], v.probe_cycles[1:]) for v in turns]
    )
    costs = numpy.concatenate([turn.cycles_per_operation[:-1] for turn in turns])
    cycle_ns = numpy.concatenate([turn.cycle_ns[:-1] for turn in turns])
    kept = int(numpy.count_nonzero(levels <= floor_cycles * (1 + QUIET_MARGIN)))
    chosen = numpy.argsort(levels)[: max(kept, LEAST_QUIET_SLICES)]
    medians = (float(numpy.median(numbers[chosen])) for numbers in (costs, cycle_ns))
    return Reading(next(medians), next(medians), len(levels), kept)
