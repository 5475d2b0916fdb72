"""The tables of costs: each cell's figure and interval, over no barrier or a reference."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from barrierbench.report.grids import KINDS, LOOPS, PROGRAMS, RATED, Choice, Entry, Grid, grids_of
from barrierbench.report.views import Views, parts
from barrierbench.results.labels import NO_FIGURE, NOISY_MARK, estimate_text
from barrierbench.results.summary import Estimate, Interval, Summary
from barrierbench.units import counted

UNITS = ("ns", "cycles", "percent")
HEADINGS = {
    PROGRAMS: "Cost to recorded programs",
    RATED: "Cost at a given store rate",
    LOOPS: "Cost by workload",
}
TOO_SMALL_MARK = "†"
REFERENCE = "reference"


class Cell(NamedTuple):
    text: str = ""
    status: str = ""
    interval: Interval | None = None
    note: str = ""


class Row(NamedTuple):
    label: str
    barrier: str
    group: str
    cells: list[Cell]


@dataclass(frozen=True)
class Table:
    machine: str
    unit: str
    reference: str
    conditions: str
    caption: str
    columns: list[str]
    rows: list[Row]

    @property
    def has_groups(self) -> bool:
        return len({row.group for row in self.rows}) > 1

    def split(self, column_limit: int, row_limit: int = 1 << 30) -> Iterator["Table"]:
        """Into parts that fit a page, each without its empty rows."""
        for caption, indexes in parts(self.caption, range(len(self.columns)), column_limit):
            cut = [row._replace(cells=[row.cells[i] for i in indexes]) for row in self.rows]
            filled = [row for row in cut if any(cell.text for cell in row.cells)]
            columns = [self.columns[index] for index in indexes]
            for part_caption, rows in parts(caption, filled, row_limit):
                yield replace(self, caption=part_caption, columns=columns, rows=list(rows))


@dataclass(frozen=True)
class CostSection:
    slug: str
    heading: str
    unit: str  # the one that is written, and that the page opens with
    tables: dict[str, list[Table]]  # by unit


def interval_of(case: Summary, unit: str, is_slowdown: bool, whole_ns: float) -> Interval | None:
    """`whole_ns` is what a percentage is of, unless it is a slowdown."""
    if is_slowdown:
        ends = (case.means.get(f"slowdown_percent{end}", math.nan) for end in ("", "_low", "_high"))
        return Interval(*ends) if "slowdown_percent" in case.means else None
    cost = case.overhead_cycles if unit == "cycles" else case.overhead
    if unit == "percent":
        cost = cost.scaled(100 / whole_ns) if cost and whole_ns > 0 else None
    return Interval(cost.mean, cost.low, cost.high) if cost else None


def interval_text(interval: Interval, is_slowdown: bool, sign: str) -> str:
    mean, low, high = interval
    if not is_slowdown:
        return estimate_text(Estimate(mean, high - mean, math.nan), sign)
    if math.isnan(low + high):
        return f"{mean:{sign}z,.1f} (no interval)"
    mark = f" {TOO_SMALL_MARK}" * (low <= 0 <= high)
    return f"{mean:{sign}z,.1f} ({low:z,.1f} to {high:z,.1f}){mark}"


def cell_of(entry: Entry | None, unit: str, is_slowdown: bool, has_reference: bool) -> Cell:
    if entry is None:
        return Cell()
    case, note, reference = entry
    whole = reference.means.get("ns_per_op") if reference else case.means.get("baseline_ns_per_op")
    interval = interval_of(case, unit, is_slowdown, whole or 0)
    if case is reference:
        return Cell(REFERENCE, REFERENCE, None, note)
    if case.status in ("failed", "skipped"):
        return Cell(case.status, case.status, None, note)
    if has_reference:
        theirs = interval_of(reference, unit, is_slowdown, whole or 0) if reference else None
        if theirs is None:
            return Cell("no reference", "no reference", None, note)
        if interval and unit == "percent" and not is_slowdown:
            # The reference is the divisor too, so its error grows with the ratio of the two times.
            ratio = 1 + (interval.centre - theirs.centre) / 100
            error = abs(ratio) * (theirs.high - theirs.centre)
            theirs = Interval(theirs.centre, theirs.centre - error, theirs.centre + error)
        interval = interval.less(theirs) if interval else None
    if interval is None:
        return Cell(NO_FIGURE, NO_FIGURE, None, note)
    is_noisy = any(each and each.status == "noisy" for each in (case, reference))
    # In front of a figure, the mark would read as a minus sign.
    text = interval_text(interval, is_slowdown, "+" * has_reference) + f" {NOISY_MARK}" * is_noisy
    return Cell(text, "noisy" if is_noisy else "ok", interval, note)


def meaning(kind: str, unit: str, reference: str) -> str:
    over = reference or "no barrier"
    if unit == "percent" and kind != LOOPS:
        return (
            f"Predicted slowdown of the program's own threads over {over}, in "
            f"{'percentage points' if reference else 'percent'}, with pauses left out. The 95% "
            "interval in brackets is widened for the method's own error."
        )
    operation = "one reference store" if kind == PROGRAMS else "one operation"
    units = {"percent": f"percent of the time with {over}"}.get(unit, unit)
    return f"Time added to {operation} over {over}, in {units}, with its 95% interval."


def table_of(grid: Grid, kind: str, unit: str, reference: str) -> Table:
    is_slowdown = unit == "percent" and kind != LOOPS
    rows = [
        Row(
            *line[:3],
            [cell_of(entry, unit, is_slowdown, bool(reference)) for entry in line.entries],
        )
        for line in grid.lines
    ]
    texts = "".join(cell.text for row in rows for cell in row.cells)
    caption = (
        f"{meaning(kind, unit, reference)} On {grid.machine}; {grid.conditions}, unless marked."
        + f" Each figure is from {grid.runs}."
        + f" {NOISY_MARK}: noisy, and not to be relied on." * (NOISY_MARK in texts)
        + f" {TOO_SMALL_MARK}: the interval includes zero." * (TOO_SMALL_MARK in texts)
        + f" Left out: {counted(grid.left_out_columns, 'column')}, which --columns can choose."
        * bool(grid.left_out_columns)
    )
    return Table(grid.machine, unit, reference, grid.conditions, caption, grid.columns, rows)


def cost_sections(
    views: Views, choice: Choice, unit: str | None, reference: str
) -> list[CostSection]:
    sections = []
    for kind in KINDS:
        if grids := grids_of(views, kind, choice):
            tables = {u: [table_of(grid, kind, u, reference) for grid in grids] for u in UNITS}
            shown = unit or ("ns" if kind == LOOPS else "percent")
            sections.append(CostSection(kind, HEADINGS[kind], shown, tables))
    return sections


def written_tables(sections: Sequence[CostSection]) -> list[Table]:
    return [table for section in sections for table in section.tables[section.unit]]
