"""Where each case goes in a table with a row for each barrier, and a column for each workload."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from barrierbench.binary import BASELINE, OPTIONAL_OPTIONS
from barrierbench.report.promises import promise_order
from barrierbench.report.views import (
    Views,
    grouped,
    in_turn,
    runs_text,
    usual_values,
    values_of,
    varying,
)
from barrierbench.results.labels import axes_text, axis_text
from barrierbench.results.reader import Value
from barrierbench.results.summary import Summary, value_order

# Unless the user chooses the columns.
COLUMN_LIMIT = 24
PROGRAM_OPTIONS = ("workload", "trace", "work", "store-rate")
# A replay's defaults for these depend on the barrier, and they change the loop with no barrier too.
REPLAY_SETTINGS = ("threads", "oops")
PROGRAMS, RATED, LOOPS = KINDS = ("programs", "rated", "loops")


class Choice(NamedTuple):
    """The chosen cases, with their places. Empty where the user made no choice."""

    rows: Mapping[Summary, int]
    columns: Mapping[Summary, int]
    references: Collection[Summary]


class Entry(NamedTuple):
    case: Summary
    note: str  # what sets it apart from the rest of its row, and which reference it has
    reference: Summary | None


class Line(NamedTuple):
    label: str
    barrier: str
    group: str
    entries: list[Entry | None]


@dataclass(frozen=True)
class Grid:
    machine: str
    runs: str
    conditions: str  # those of every case that is not marked otherwise
    columns: list[str]
    lines: list[Line]
    left_out_columns: int


def kind_of(case: Summary) -> str:
    return PROGRAMS if "trace" in case.axes else RATED if "store-rate" in case.axes else LOOPS


def nearest(case: Summary, references: Sequence[Summary]) -> Summary | None:
    """The form of the reference that differs from the case in the fewest options."""

    def distance(other: Summary) -> tuple[bool, int]:
        differing = [o for o, value in other.axes.items() if case.axes.get(o, value) != value]
        return "marking" in differing, len(differing)

    in_order = sorted(references, key=lambda other: other.axes.get("marking") == "on")
    if not references:
        return None
    return case if case in references else min(in_order, key=distance)


class Layout:
    """Of the cases of one kind on one system."""

    def __init__(self, views: Views, cases: Sequence[Summary], choice: Choice) -> None:
        self._views = views
        self._choice = choice
        self._is_of_programs = kind_of(cases[0]) == PROGRAMS
        self._column_options = PROGRAM_OPTIONS if self._is_of_programs else views.scenario_options
        self._row_options = [o for o in views.options if o not in self._column_options]
        self._cases = cases
        references = [case for case in cases if case in choice.references]
        self._references = grouped(references, self._column_key)
        self._reference_options = set(varying(references, self._row_options)) - {*REPLAY_SETTINGS}

    def _column_key(self, case: Summary) -> tuple[Value | None, ...]:
        return self._views.conditions(case, self._column_options)

    def _is_wanted(self, case: Summary) -> bool:
        rows, columns, _ = self._choice
        is_row = case in rows if rows else case.axes["barrier"] != BASELINE
        return is_row and (case in columns or not columns)

    def _columns(self, cases: Sequence[Summary]) -> list[list[Summary]]:
        """Each workload's fullest setting comes before any workload's second."""
        columns = list(grouped(cases, self._column_key).values())
        columns.sort(key=lambda c: [value_order(v or "") for v in self._column_key(c[0])])
        if self._choice.columns:
            return sorted(
                columns, key=lambda column: min(map(self._choice.columns.__getitem__, column))
            )
        if self._is_of_programs:
            return columns
        columns.sort(key=len, reverse=True)
        return list(in_turn(grouped(columns, lambda c: c[0].axes["workload"]).values()))

    def _column_labels(self, samples: Sequence[Summary]) -> tuple[list[str], dict[str, Value]]:
        """Also returns the values that the labels leave unsaid."""
        plain = [o for o in self._column_options if o not in ("workload", *OPTIONAL_OPTIONS)]
        usual = usual_values(samples, plain)
        stated = {o: usual[o] for o in ("threads", "working-set") if o in usual}
        by_workload = grouped(samples, lambda case: case.axes["workload"])
        varied = set(varying(samples, plain)).difference(stated)

        def label(case: Summary) -> str:
            own = varying(by_workload[case.axes["workload"]], varied)
            unusual = [o for o in usual if case.axes.get(o, usual[o]) != usual[o]]
            shown = {"workload", *OPTIONAL_OPTIONS, *own, *unusual}
            options = (option for option in self._column_options if option in shown)
            return axes_text(case.axes, options).removeprefix("trace ")

        return [label(c) for c in samples], stated | {o: usual[o] for o in plain if o in varied}

    def _rows(self, cases: Sequence[Summary]) -> Iterator[tuple[list[str], list[Summary]]]:
        """One barrier's, each with the options that set it apart. Only an option that differs
        within a column makes another row, since a replay's defaults depend on the program."""
        columns = grouped(cases, self._column_key).values()
        splitting = [
            option
            for option in self._row_options
            if any(len({case.axes.get(option) for case in column}) > 1 for column in columns)
        ]
        for row in grouped(cases, lambda case: values_of(case, splitting)).values():
            yield varying(cases, splitting), row

    def _place(self, row: Sequence[Summary]) -> tuple[object, ...]:
        views, first = self._views, row[0]
        form = [value_order(value or "") for value in values_of(first, self._row_options)]
        place = views.barrier_place(first), form
        if self._choice.rows:
            return min(map(self._choice.rows.__getitem__, row)), place
        return views.is_variant(first), promise_order(views.promises_of(first)), place

    def _entry(self, case: Summary, in_cells: Sequence[str]) -> Entry:
        notes = [axes_text(case.axes, in_cells)]
        reference = nearest(case, self._references[self._column_key(case)])
        if case.overhead and reference and reference.overhead and reference is not case:
            telling = {*self._reference_options, *varying([case, reference], REPLAY_SETTINGS)}
            if form := axes_text(reference.axes, (o for o in self._row_options if o in telling)):
                notes.append(f"over {reference.axes['barrier']} ({form})")
        return Entry(case, "; ".join(filter(None, notes)), reference)

    def _line(
        self,
        apart: Sequence[str],
        row: Sequence[Summary],
        keys: Sequence[tuple[Value | None, ...]],
        usual: Mapping[str, Value],
    ) -> Line:
        views = self._views
        in_cells = varying(row, self._row_options)
        axes = {option: value for c in row for option, value in views.marked_axes(c).items()}
        unusual = (o for o in usual if axes.get(o, usual[o]) != usual[o])
        shown = {"barrier", "marking", *apart, *unusual}.difference(in_cells)
        entries = {self._column_key(case): self._entry(case, in_cells) for case in row}
        for option in axes.keys() & {"impl", "collector"}:
            axes[option] = axis_text(option, axes[option], in_full=True)
        return Line(
            axes_text(axes, (option for option in self._row_options if option in shown)),
            str(row[0].axes["barrier"]),
            "" if self._choice.rows else views.group_text(row[0]),
            [entries.get(key) for key in keys],
        )

    def grid(self) -> Grid | None:
        columns = self._columns(list(filter(self._is_wanted, self._cases)))
        if not columns:
            return None
        shown = columns if self._choice.columns else columns[:COLUMN_LIMIT]
        cases = [case for column in shown for case in column]
        usual = usual_values(cases, self._row_options)
        labels, stated = self._column_labels([column[0] for column in shown])
        # What a label says only where it is unusual must be stated for the rest.
        unsaid = {*varying(cases, self._row_options), *REPLAY_SETTINGS} - {"barrier", "marking"}
        stated |= {option: value for option, value in usual.items() if option in unsaid}
        by_barrier = grouped(cases, lambda case: case.axes["barrier"]).values()
        rows = [row for own in by_barrier for row in self._rows(own)]
        rows.sort(key=lambda row: self._place(row[1]))
        keys = [self._column_key(column[0]) for column in shown]
        return Grid(
            self._views.machine_text(cases[0].system),
            runs_text(cases),
            ", ".join(axis_text(option, value, in_full=True) for option, value in stated.items()),
            labels,
            [self._line(*row, keys, usual) for row in rows],
            len(columns) - len(shown),
        )


def grids_of(views: Views, kind: str, choice: Choice) -> list[Grid]:
    """One for each system."""
    cases = (case for case in views.cases if kind_of(case) == kind)
    layouts = (Layout(views, own, choice) for own in grouped(cases, lambda c: c.system).values())
    return [grid for layout in layouts if (grid := layout.grid())]
