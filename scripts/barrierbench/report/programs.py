"""The table that a report opens with: each barrier's predicted slowdown of each program."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from barrierbench.report.pending_plots import ROW_LIMIT, parts
from barrierbench.report.views import BASELINE, Views, grouped, processors, values_of
from barrierbench.results.labels import NO_FIGURE, axes_text
from barrierbench.results.summary import Summary, mean, value_order

PROGRAM_OPTIONS = ("trace", "work", "store-rate")
PROGRAM_LIMIT = 6
TABLE_LIMIT = 8
TEXT = (
    "How much longer each recorded program's own threads would run than with no barrier, predicted "
    "by replaying its trace. Pauses are left out. The interval in brackets includes the method's "
    "own error. †: too small to predict, since the interval includes zero."
)


@dataclass(frozen=True)
class Table:
    title: str
    programs: list[str]
    rows: list[tuple[str, list[str]]]  # a barrier's label, and a cell for each program


@dataclass(frozen=True)
class ProgramSection:
    text: str
    tables: list[Table]


def slowdown_text(case: Summary) -> str:
    percent, low, high = (case.means.get(f"slowdown_percent{e}") for e in ("", "_low", "_high"))
    if percent is None:
        return case.status if case.status in ("failed", "skipped") else NO_FIGURE
    interval = "(no interval)"
    if low is not None and high is not None:
        interval = f"({low:z,.1f} to {high:z,.1f})" + " †" * (low <= 0 <= high)
    return f"{percent:z,.1f}% {interval}" + " noisy" * (case.status == "noisy")


def program_label(case: Summary) -> str:
    return axes_text(case.axes, PROGRAM_OPTIONS).removeprefix("trace ")


def differing(cases: Sequence[Summary], options: Sequence[str]) -> list[str]:
    return [option for option in options if len({case.axes.get(option) for case in cases}) > 1]


def barrier_rows(
    cases: Sequence[Summary], options: Sequence[str]
) -> Iterator[tuple[list[str], list[Summary]]]:
    """One barrier's rows, each with the options that set it apart. Only an option that differs on
    one program makes another row, since a replay's defaults differ from program to program."""
    by_program = grouped(cases, lambda case: values_of(case, PROGRAM_OPTIONS)).values()
    found = {option for own in by_program for option in differing(own, options)}
    splitting = [option for option in options if option in found]
    for row in grouped(cases, lambda case: values_of(case, splitting)).values():
        yield splitting, row


def system_tables(views: Views, cases: Sequence[Summary]) -> Iterator[Table]:
    options = [o for o in views.options if o not in ("barrier", "workload", *PROGRAM_OPTIONS)]
    usual = {
        option: Counter(case.axes[option] for case in cases if option in case.axes).most_common(1)
        for option in options
    }

    def unusual(case: Summary) -> set[str]:
        return {o for o in options if o in case.axes and case.axes[o] != usual[o][0][0]}

    def labelled(splitting: list[str], row: list[Summary]) -> tuple[str, dict[object, str]]:
        in_cells = differing(row, options)
        shown = {"marking", "collector", *splitting, *unusual(row[0])}.difference(in_cells)
        label = axes_text(
            views.marked_axes(row[0]), ["barrier", *(o for o in options if o in shown)]
        )
        return label, {
            values_of(case, PROGRAM_OPTIONS): "; ".join(
                filter(None, [slowdown_text(case), axes_text(case.axes, in_cells)])
            )
            for case in row
        }

    def place(row: list[Summary]) -> tuple[bool, bool, float]:
        percents = [c.means["slowdown_percent"] for c in row if "slowdown_percent" in c.means]
        return views.is_variant(row[0]), not percents, mean(percents or [0])

    by_barrier = grouped(cases, lambda case: case.axes["barrier"]).values()
    found = [row for own in by_barrier for row in barrier_rows(own, options)]
    rows = [labelled(*row) for row in sorted(found, key=lambda row: place(row[1]))]
    programs = {values_of(case, PROGRAM_OPTIONS): program_label(case) for case in cases}
    order = sorted(programs, key=lambda key: [value_order("" if v is None else v) for v in key])
    stated = axes_text({o: top[0][0] for o, top in usual.items() if top}, ["threads", "oops"])
    title = f"On {views.systems[cases[0].system]}, {processors(cases)[0]}; {stated}, unless marked"
    for heading, keys in parts(title, order, PROGRAM_LIMIT):
        lines = [(label, [cells.get(key, "") for key in keys]) for label, cells in rows]
        for subheading, part in parts(heading, [x for x in lines if any(x[1])], 2 * ROW_LIMIT):
            yield Table(subheading, [programs[key] for key in keys], list(part))


def program_section(views: Views) -> ProgramSection | None:
    replays = (c for c in views.cases if "trace" in c.axes and c.axes["barrier"] != BASELINE)
    by_system = grouped(replays, lambda case: case.system).values()
    tables = [table for cases in by_system for table in system_tables(views, cases)]
    cut = f" Shown: {TABLE_LIMIT} of {len(tables):,} such tables. summary.csv has every case."
    text = TEXT + cut * (len(tables) > TABLE_LIMIT)
    return ProgramSection(text, tables[:TABLE_LIMIT]) if tables else None
