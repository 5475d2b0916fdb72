"""From groups of cases to figures that are ready to draw."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from barrierbench.report import plots
from barrierbench.report.plots import Heading
from barrierbench.report.views import (
    Panel,
    Trend,
    Views,
    grouped,
    in_turn,
    overhead,
    parts,
    runs_text,
)
from barrierbench.results.labels import NOISY_MARK, axes_text, listed
from barrierbench.results.reader import Results
from barrierbench.results.summary import Summary, value_order

ROW_LIMIT = 40
COLUMN_LIMIT = 24
POINT_LIMIT = 100
SERIES_LIMIT = len(plots.COLOURS)

# A title, and what draws the figure. Drawing is slow, so it waits until the figure is chosen.
PendingPlot = tuple[str, Callable[[], str]]


def heading(views: Views, title: str, cases: Sequence[Summary], with_intervals: bool) -> Heading:
    """A plot is often shown away from its report."""
    machines = listed(list(dict.fromkeys(views.machine_text(case.system) for case in cases)))
    figures = "Means and 95% intervals" if with_intervals else "Means, with no intervals,"
    noisy = f" {NOISY_MARK}, pale or hollow: noisy." * any(c.status == "noisy" for c in cases)
    return Heading(title, f"Measured on {machines}. {figures} of {runs_text(cases)}.{noisy}")


def row_plots(
    views: Views,
    panels: Sequence[Panel],
    draw: Callable[[Heading, Sequence[Summary], Sequence[str]], str],
    with_intervals: bool = False,
) -> list[PendingPlot]:
    def labelled(title: str, cases: Sequence[Summary]) -> str:
        return draw(heading(views, title, cases, with_intervals), cases, views.form_labels(cases))

    return [
        (title, partial(labelled, title, cases))
        for panel in panels
        for title, cases in parts(panel.title, panel.cases, ROW_LIMIT)
    ]


def ranking_plots(views: Views, panels: Sequence[Panel]) -> list[PendingPlot]:
    def draw(title: Heading, cases: Sequence[Summary], labels: Sequence[str]) -> str:
        return plots.ranking(title, cases, labels, [views.group_text(case) for case in cases])

    return row_plots(views, panels, draw, with_intervals=True)


def count_plots(
    views: Views, rankings: Sequence[Panel], columns: Mapping[str, str], unit: str
) -> list[PendingPlot]:
    def over_baseline(case: Summary, column: str) -> float | None:
        value = case.means.get(column)
        return None if value is None else value - case.means.get(f"baseline_{column}", 0)

    def draw(title: Heading, cases: Sequence[Summary], labels: Sequence[str]) -> str:
        series = {
            name: [over_baseline(case, column) for case in cases]
            for column, name in columns.items()
            if any(case.means.get(column) for case in cases)
        }
        return plots.counts(title, [plots.mark(c) + x for c, x in zip(cases, labels)], series, unit)

    panels = [
        Panel(panel.title, [case for case in panel.cases if any(map(case.means.get, columns))])
        for panel in rankings
    ]
    return row_plots(views, panels, draw)


def explained_plots(
    views: Views, panels: Sequence[Panel], columns: Mapping[str, str], unit: str, prefix: str = ""
) -> list[PendingPlot]:
    """Unlike a count, a zero here is a finding, and is drawn."""

    def draw(title: Heading, cases: Sequence[Summary], labels: Sequence[str]) -> str:
        series = {name: [c.means.get(column) for c in cases] for column, name in columns.items()}
        if "overhead_cycles" in columns:
            labels = [plots.mark(case) + label for case, label in zip(cases, labels)]
        return plots.counts(title, labels, series, unit)

    return row_plots(views, [Panel(prefix + p.title, p.cases) for p in panels], draw)


def trend_plots(views: Views, results: Results, trends: Sequence[Trend]) -> list[PendingPlot]:
    def draw(title: str, option: str, lines: Sequence[list[Summary]]) -> str:
        firsts = [line[0] for line in lines]
        ordered = [sorted(line, key=lambda case: value_order(case.axes[option])) for line in lines]
        if (step := -(-max(map(len, lines)) // POINT_LIMIT)) > 1:
            title += f" (one point in {step})"
            ordered = [[*line[:-1:step], line[-1]] for line in ordered]
        caches = results.caches[firsts[0].system] if option == "working-set" else {}
        head = heading(views, title, [case for line in lines for case in line], True)
        return plots.trend(head, option, ordered, views.form_labels(firsts, option), caches)

    return [
        (title, partial(draw, title, trend.option, lines))
        for trend in trends
        if not any(isinstance(c.axes[trend.option], str) for line in trend.lines for c in line)
        for title, lines in parts(trend.title, trend.lines, SERIES_LIMIT)
    ]


def heat_map_plots(views: Views, rankings: Sequence[Panel]) -> list[PendingPlot]:
    def draw(title: str, panels: Sequence[Panel], rows: Sequence[list[Summary]]) -> str:
        samples = [panel.cases[0] for panel in panels]
        shown = {"threads", "working-set", *views.told_apart}
        options = [option for option in views.scenario_options[1:] if option in shown]
        common = {
            option: Counter(case.axes.get(option) for case in samples).most_common(1)[0][0]
            for option in options
        }
        columns = [
            axes_text(c.axes, ["workload", *(o for o in options if c.axes.get(o) != common[o])])
            for c in samples
        ]
        stated = {option: value for option, value in common.items() if value is not None}
        title += f": {axes_text(stated, options)}, unless marked"
        column_of = {case.axes["workload"]: index for index, case in enumerate(samples)}
        cells = {
            (index, column_of[case.axes["workload"]]): case
            for index, row in enumerate(rows)
            for case in row
        }
        head = heading(views, title, list(cells.values()), False)
        return plots.heat_map(head, views.form_labels([row[0] for row in rows]), columns, cells)

    by_system = []
    loops = [panel for panel in rankings if not panel.cases[0].axes.keys() & {"trace", "work"}]
    for system, panels in grouped(loops, lambda panel: panel.cases[0].system).items():
        # Each workload's fullest scenario comes first.
        by_workload = grouped(panels, lambda panel: panel.cases[0].axes["workload"])
        chosen = [group[0] for group in by_workload.values()][:COLUMN_LIMIT]
        forms = grouped((case for panel in chosen for case in panel.cases), views.form)
        # A barrier's forms that only one workload has would bury the rest.
        rows = []
        for own in grouped(forms.values(), lambda row: row[0].axes["barrier"]).values():
            rows += [row for row in own if len(row) > 1] or own
        rows.sort(key=lambda row: [value_order(v or "") for v in views.form(row[0])])
        rows.sort(key=lambda row: views.is_variant(row[0]))
        if len(chosen) > 1:
            split = parts(views.systems[system], rows, ROW_LIMIT)
            by_system.append([(title, partial(draw, title, chosen, part)) for title, part in split])
    return list(in_turn(by_system))


def system_plots(views: Views) -> list[PendingPlot]:
    def draw(title: str, rows: Sequence[list[Summary]], systems: Sequence[str]) -> str:
        series: dict[str, dict[int, Summary]] = {label: {} for label in systems}
        for index, row in enumerate(rows):
            for case in row:
                series.get(views.systems[case.system], {})[index] = case
        labels = views.form_labels([row[0] for row in rows])
        head = heading(views, title, [case for row in rows for case in row], True)
        return plots.side_by_side(head, labels, {k: cases for k, cases in series.items() if cases})

    pending: list[PendingPlot] = []
    for panel in views.across_systems():
        systems = grouped(panel.cases, lambda case: views.systems[case.system])
        for part_title, labels in parts(panel.title, list(systems), SERIES_LIMIT):
            cases = [case for label in labels for case in systems[label]]
            rows = sorted(grouped(cases, views.form).values(), key=lambda r: overhead(r[0]).mean)
            rows.sort(key=lambda row: views.is_variant(row[0]))
            for title, part in parts(part_title, rows, ROW_LIMIT):
                pending.append((title, partial(draw, title, part, labels)))
    return pending
