"""From rounds to HotSpot's overhead beside the model's. Nothing here runs anything."""

import itertools
import math
import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from barrierbench.jvm.noise import Reading
from barrierbench.jvm.rounds import Loop, Round, readings_of
from barrierbench.jvm.driver import Case, Machine
from barrierbench.results.summary import Estimate, t_factor

TOLERATED_SHARE = 0.15
TOLERATED_NS = 0.1
LEAST_QUIET_ROUNDS = 2
UNKNOWN = Estimate(math.nan, math.nan, math.nan)


@dataclass(frozen=True)
class Comparison:
    """Both sides count cycles, and one cycle length turns them into nanoseconds, so that a change
    of clock frequency between the two is not taken for a difference."""

    machine: Machine
    case: Case
    status: str
    reason: str
    cycle_ns: float = math.nan
    hotspot_ns: Estimate = UNKNOWN  # over Epsilon
    model_ns: Estimate = UNKNOWN
    hotspot_baseline_ns: float = math.nan
    model_baseline_ns: float = math.nan
    slices_timed: int = 0
    slices_kept: int = 0

    @property
    def is_measured(self) -> bool:
        return self.status in ("ok", "noisy")

    @property
    def has_both_figures(self) -> bool:
        """The model's rows may all be noisy ones with no figure."""
        return not math.isnan(self.difference_ns)

    @property
    def difference_ns(self) -> float:
        return self.model_ns.mean - self.hotspot_ns.mean

    @property
    def agrees(self) -> bool:
        return is_tolerated(self.model_ns.mean, self.hotspot_ns.mean)


def is_tolerated(model_ns: float, hotspot_ns: float) -> bool:
    return abs(model_ns - hotspot_ns) <= max(TOLERATED_NS, TOLERATED_SHARE * abs(hotspot_ns))


def across_processes(values: Sequence[float]) -> Estimate:
    """The 20% trimmed mean, with Tukey and McLaughlin's interval. Now and then a process gets
    addresses that collide in the L1 cache, and the JVM cannot trade its pages as the engine does.
    """
    count, cut = len(values), len(values) // 5
    kept = sorted(values)[cut : count - cut]
    if count < 2:
        return Estimate(kept[0] if kept else math.nan, math.nan, math.nan)
    deviation = statistics.stdev([*[kept[0]] * cut, *kept, *[kept[-1]] * cut])
    half_width = t_factor(len(kept) - 1) * deviation * math.sqrt(count) / len(kept)
    return Estimate(statistics.fmean(kept), half_width, deviation)


def overhead_cycles(readings: Mapping[Loop, Reading], loop: Loop) -> float:
    baseline = loop._replace(machine=loop.machine.baseline())
    return readings[loop].cycles_per_operation - readings[baseline].cycles_per_operation


def compare_case(
    loop: Loop, rounds: Sequence[Round], readings: Sequence[Mapping[Loop, Reading]], cycle_ns: float
) -> Comparison:
    """As in a report, noisy rounds count only where there are too few others."""
    machine, case = loop
    sides = (machine, machine.baseline())
    for one in rounds:
        if fault := next(filter(None, (one.faults.get((side, case)) for side in sides)), ""):
            return Comparison(machine, case, "failed", fault)
        if (row := one.models[machine, case])["status"] not in ("ok", "noisy"):
            return Comparison(machine, case, row["status"], f"the model: {row['reason']}")
    quiet = [each for each in readings if all(each[Loop(side, case)].is_quiet for side in sides)]
    rows = [one.models[machine, case] for one in rounds]
    quiet_rows = [row for row in rows if row["status"] == "ok"]
    reasons = []
    lack = f"of {len(rounds)} rounds, and {LEAST_QUIET_ROUNDS} are needed"
    if len(quiet) < LEAST_QUIET_ROUNDS:
        reasons.append(f"HotSpot's core was quiet in {len(quiet)} {lack}")
        quiet = list(readings)
    if len(quiet_rows) < LEAST_QUIET_ROUNDS:
        reasons.append(f"the model's row was ok in {len(quiet_rows)} {lack}")
        quiet_rows = [row for row in rows if row["overhead_cycles"] != ""]
    baselines = (each[Loop(sides[1], case)].cycles_per_operation for each in quiet)
    model_baselines = [float(row["baseline_cycles_per_op"]) for row in quiet_rows]
    return Comparison(
        machine,
        case,
        "noisy" if reasons else "ok",
        "; ".join(reasons),
        cycle_ns,
        across_processes([overhead_cycles(each, loop) * cycle_ns for each in quiet]),
        across_processes([float(row["overhead_cycles"]) * cycle_ns for row in quiet_rows]),
        across_processes(list(baselines)).mean * cycle_ns,
        statistics.fmean(model_baselines or [math.nan]) * cycle_ns,
        sum(each[loop].slices_timed for each in readings),
        sum(each[loop].slices_kept for each in readings),
    )


def compare(rounds: Sequence[Round], loops: Sequence[Loop]) -> list[Comparison]:
    readings = readings_of(rounds)
    cycle_ns = statistics.median(one.cycle_ns for each in readings for one in each.values())
    return [compare_case(loop, rounds, readings, cycle_ns) for loop in loops]


def ordered_pairs(comparisons: Sequence[Comparison]) -> Iterator[tuple[Comparison, Comparison]]:
    """Two collectors on one case whose intervals HotSpot separates; its cheaper one comes first."""
    ok = (each for each in comparisons if each.status == "ok")
    for pair in itertools.permutations(ok, 2):
        if pair[0].case == pair[1].case and pair[0].hotspot_ns.high < pair[1].hotspot_ns.low:
            yield pair[0], pair[1]
