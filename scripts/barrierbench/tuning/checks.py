"""From result rows to comparisons. Nothing here runs anything."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from barrierbench.binary import Row, Variant
from barrierbench.explain.causes import Amount, break_down, number, rows_by_role

TOLERATED_SHARE = 0.03
TOLERATED_CYCLES = 0.1
WANTED_SAVING = 0.25
TOLERATED_ERROR_SHARE = 0.2
# By routine and reference.
WANTED_SPEEDUPS = {
    ("card-scan", "memchr"): 0.8,
    ("satb-range", "element-loop"): 3.0,
    ("satb-drain", "plain-loop"): 1.5,
    ("enqueue", "bare-log"): 0.8,
    ("enqueue-all", "bare-log"): 0.8,
}
# The target is not for production's enqueue, nor for one that a safepoint poll would undo.
UNJUDGED_ENQUEUES = ("satb", "satb-hoisted")
TOLERATED_MISSED_SHARE = 0.03
TOLERATED_UNDECIDED_SHARE = 0.1


@dataclass(frozen=True)
class Check:
    part: str
    case: str
    against: str
    ours: float
    theirs: float
    unit: str  # of those two
    figure: float  # what the target is about
    low: float
    high: float
    target: float
    verdict: str
    cause: str = ""  # of a miss, where an experiment has shown it


def half_width(row: Row) -> float:
    return number(row, "overhead_cycles_high") - number(row, "overhead_cycles")


def workload_of(row: Row) -> str:
    length = f" of {row['copy_length']}" if row["copy_length"] else ""
    links = f", {row['back_references']}" if row["back_references"] else ""
    return f"{row['workload']}{length}{links}"


def setting(row: Row) -> str:
    return workload_of(row) + (", marking" if row["marking"] == "on" else "")


def label(row: Row) -> str:
    return f"{row['barrier']} {setting(row)}"


def verdict(rows: Iterable[Row], is_met: bool, is_missed: bool) -> str:
    """The two say what the whole interval shows, so both may be false."""
    statuses = {row["status"] for row in rows}
    if statuses != {"ok"}:
        return "noisy" if statuses <= {"ok", "noisy"} else "not measured"
    return "met" if is_met else "missed" if is_missed else "undecided"


def tolerance(overhead_cycles: float) -> float:
    """A share of the barrier alone, which is stricter than a share of the whole kernel."""
    return max(TOLERATED_CYCLES, TOLERATED_SHARE * overhead_cycles)


def excess_cycles(part: str, ours: Row, theirs: Row, against: str) -> Check:
    """Whole kernels are compared, since two builds or places need not have one baseline."""
    ours_cycles, theirs_cycles = (number(row, "cycles_per_op") for row in (ours, theirs))
    excess = ours_cycles - theirs_cycles
    width = math.hypot(half_width(ours), half_width(theirs))
    limit = tolerance(number(theirs, "overhead_cycles"))
    low, high = excess - width, excess + width
    outcome = verdict((ours, theirs), high <= limit, low > limit)
    figures = (ours_cycles, theirs_cycles, "cycles", excess, low, high, limit)
    return Check(part, label(ours), against, *figures, outcome)


def assembly_against_c(assembly: Iterable[Row], c_rows: Iterable[Row]) -> Iterator[Check]:
    """From separate runs, for a build whose C cannot be loaded beside our assembly."""
    by_label = {label(row): row for row in assembly}
    for row in c_rows:
        if label(row) in by_label:
            yield excess_cycles("assembly", by_label[label(row)], row, f"C, {row['compiler']}")


def moved_against_unmoved(rows: list[Row]) -> Iterator[Check]:
    """For each case, the offset that changes its time the most, either way."""
    moved = defaultdict(list)
    unmoved = {label(row): row for row in rows if row["code_offset_bytes"] == "0"}
    for row in rows:
        if row["code_offset_bytes"] != "0":
            moved[label(row)].append(row)
    for case, others in moved.items():
        home = unmoved[case]
        cycles = number(home, "cycles_per_op")
        with_figures = [row for row in others if row["cycles_per_op"]] or others
        usable = [row for row in with_figures if row["status"] == "ok"] or with_figures
        farthest = max(usable, key=lambda row: abs(number(row, "cycles_per_op") - cycles))
        offset = farthest["code_offset_bytes"]
        if number(farthest, "cycles_per_op") < cycles:
            yield excess_cycles("placement", home, farthest, f"offset 0 over {offset}")
        else:
            yield excess_cycles("placement", farthest, home, f"offset {offset} over 0")


def bulk_speedups(rows: Iterable[Row]) -> Iterator[Check]:
    for row in rows:
        target = WANTED_SPEEDUPS.get((row["routine"], row["reference"]))
        if target and row["setting"] not in UNJUDGED_ENQUEUES:
            speedup, low, high = (number(row, f"speedup{end}") for end in ("", "_low", "_high"))
            unit = "cycles" if row["reference"] == "bare-log" else "ns"
            times = (number(row, f"{unit}_per_op"), number(row, f"baseline_{unit}_per_op"), unit)
            case = f"{row['routine']} {row['setting']}"
            outcome = verdict([row], low >= target, high < target)
            yield Check("bulk", case, row["reference"], *times, speedup, low, high, target, outcome)


def variant_savings(rows: list[Row], variants: Mapping[str, Variant]) -> Iterator[Check]:
    by_case = {(row["barrier"], setting(row)): row for row in rows}
    for row in rows:
        if row["barrier"] not in variants:
            continue
        production = by_case[variants[row["barrier"]].production, setting(row)]
        ours, theirs = (number(each, "overhead_cycles") for each in (row, production))
        saving = low = high = math.nan
        # A share of a cost that may be nothing has no meaning.
        if theirs > half_width(production):
            saving = 1 - ours / theirs
            width = math.hypot(half_width(row), half_width(production) * ours / theirs) / theirs
            low, high = saving - width, saving + width
        outcome = verdict((row, production), low >= WANTED_SAVING, high < WANTED_SAVING)
        figures = (ours, theirs, "cycles", saving, low, high, WANTED_SAVING)
        yield Check("variants", label(row), production["barrier"], *figures, outcome)


def planted_error(case: str, cause: str, found: Amount, plant: Amount, is_planted: bool) -> Check:
    """How far the cycles that were put down to a cause are from the truth, as a share of the plant.
    The truth is the plant's own cost for its cause, and nothing for any other."""
    error = found.less(plant) if is_planted else found
    figure = low = high = math.nan
    if plant.interval[0] > 0:
        figure, low, high = (each / plant.cycles for each in (error.cycles, *error.interval))
    limit = TOLERATED_ERROR_SHARE
    rows = (*found.plus, *found.minus, *plant.plus, *plant.minus)
    outcome = verdict(rows, -limit <= low and high <= limit, low > limit or high < -limit)
    sides = (found.cycles, plant.cycles if is_planted else 0, "cycles")
    return Check("causes", case, cause, *sides, figure, low, high, limit, outcome)


def planted_causes(rows: list[Row]) -> Iterator[Check]:
    for name in dict.fromkeys(row["plant"] for row in rows):
        reruns = [row for row in rows if row["plant"] == name]
        by_role = rows_by_role(reruns)
        plant = Amount((by_role["with:plant"],), (by_role["without:plant"],))
        case, planted = f"planted-{name} {reruns[0]['workload']}", reruns[0]["planted_cause"]
        amounts = break_down(reruns).amounts
        if planted not in amounts:
            figures = (math.nan, plant.cycles, "cycles", math.nan, math.nan, math.nan)
            yield Check("causes", case, planted, *figures, TOLERATED_ERROR_SHARE, "not measured")
        for cause in sorted(amounts, key=lambda each: each != planted):
            yield planted_error(case, cause, amounts[cause], plant, cause == planted)
