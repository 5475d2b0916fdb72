"""The figures, as SVG. Noisy values are pale or hollow; what is absent is named, not drawn as 0."""

import io
import math
import textwrap
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import matplotlib
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.colors import SymLogNorm
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import FuncFormatter, MaxNLocator
from matplotlib.transforms import blended_transform_factory

from barrierbench.binary import BASELINE
from barrierbench.report.views import overhead, total
from barrierbench.results.labels import (
    NO_FIGURE,
    NOISY_MARK,
    VARIANT_MARK,
    estimate_text,
    number_text,
    option_text,
    value_text,
)
from barrierbench.results.summary import Summary

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#222222", "#8c8c8c")
MARKERS = "osD^vP<X"
FAINT = "#666666"
WIDTH_INCHES = 5.4
ROW_INCHES = 0.235
LABEL_CHARACTERS = 30
OVERHEAD_AXIS = "overhead, ns per operation"

matplotlib.rcParams.update(
    {
        "font.size": 9,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.axisbelow": True,
        "grid.color": "#e6e6e6",
        "legend.frameon": False,
        "svg.fonttype": "none",
        "svg.hashsalt": "barrierbench",
        # A dollar sign in a name is a dollar sign.
        "text.parse_math": False,
    }
)
# The viewer's fonts draw the text, so a glyph that matplotlib's font lacks is no loss.
warnings.filterwarnings("ignore", message="Glyph .* missing")


class Heading(NamedTuple):
    title: str
    footnote: str


def wrapped(label: str, width: int = LABEL_CHARACTERS, lines: int = 3) -> str:
    """Breaks a list at its commas, where its items are short enough."""
    items = [x.replace(" ", "\xa0") if len(x) < width else x for x in label.split(", ")]
    text = textwrap.fill(
        ", ".join(items), width, max_lines=lines, placeholder="…", break_on_hyphens=False
    )
    return text.replace("\xa0", " ")


def add_room_below(figure: Any, inches: float) -> None:
    engine = figure.get_layout_engine()
    height = figure.get_figheight() + inches
    bottom = (engine.get()["rect"][1] * figure.get_figheight() + inches) / height
    figure.set_figheight(height)
    engine.set(rect=(0, bottom, 1, 1 - bottom))
    for legend in figure.legends:
        legend.set_bbox_to_anchor((0, inches / height, 1, 1))


def finish(figure: Any, title: Heading) -> str:
    figure.suptitle(wrapped(title.title, 62), x=0.015, ha="left", fontsize=10, fontweight="bold")
    footnote = textwrap.fill(title.footnote, int(16 * figure.get_figwidth()))
    add_room_below(figure, 0.2 + 0.13 * footnote.count("\n"))
    figure.text(0.015, 0.04 / figure.get_figheight(), footnote, va="bottom", size=7.5, color=FAINT)
    stream = io.StringIO()
    # savefig would draw everything a second time, only to lay it out.
    canvas = FigureCanvasSVG(figure)
    canvas.print_svg(stream, metadata={"Date": None, "Creator": None})
    return stream.getvalue().replace("'DejaVu Sans'", "'DejaVu Sans', Verdana, sans-serif")


def row_chart(labels: Sequence[str], row_lines: float = 1) -> Any:
    """Axes with a row for each label, from the top down."""
    labels = [wrapped(label) for label in labels]
    lines = max(row_lines, *(0.4 * label.count("\n") + 1 for label in labels))
    height = 1.1 + ROW_INCHES * lines * len(labels)
    axes = Figure((WIDTH_INCHES, height), layout="constrained").add_subplot()
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.xaxis.set_major_locator(MaxNLocator(5))
    axes.grid(axis="x")
    return axes


def write_in_margin(axes: Any, row: float, text: str, is_sound: bool = True) -> None:
    axes.annotate(
        text,
        (1, row),
        xycoords=("axes fraction", "data"),
        xytext=(5, 0),
        textcoords="offset points",
        va="center",
        color="black" if is_sound else FAINT,
    )


def add_legend(axes: Any, handles: Sequence[Any], labels: Sequence[str]) -> None:
    """Below the plot, with room of its own."""
    figure = axes.figure
    columns = 2 if max(map(len, labels)) <= 34 else 1
    # Matplotlib drops a label that starts with an underscore.
    labels = [" " + wrapped(label, 72, 2) for label in labels]
    lines = math.ceil(len(labels) / columns) + sum(label.count("\n") for label in labels)
    add_room_below(figure, 0.12 + 0.19 * lines)
    figure.legend(handles, labels, loc="lower center", ncol=columns, handletextpad=0.3)


def mark(case: Summary) -> str:
    return f"{NOISY_MARK} " if case.status == "noisy" else ""


def marked(figure: str, case: Summary) -> str:
    """In front of a figure, the mark would read as a minus sign."""
    return f"{figure} {mark(case)}".rstrip()


def bar_style(case: Summary, label: str, colour: int) -> dict[str, Any]:
    style = {"facecolor": COLOURS[colour], "alpha": 0.35 if case.status == "noisy" else 1}
    if VARIANT_MARK in label:
        style |= {"hatch": "////", "edgecolor": "white", "linewidth": 0}
    return style


def ranking(
    title: Heading, cases: Sequence[Summary], labels: Sequence[str], groups: Sequence[str]
) -> str:
    """If there are several groups, each has a row for its name."""
    names: list[str] = []
    rows, group_rows = [], {}
    for label, above, group in zip(labels, [None, *groups], groups):
        if group != above and len(set(groups)) > 1:
            group_rows[len(names)] = group
            names.append("")
        rows.append(len(names))
        names.append(label)
    axes = row_chart(names)
    across = blended_transform_factory(axes.figure.transFigure, axes.transData)
    for row, group in group_rows.items():
        backing = {"facecolor": "white", "edgecolor": "none", "pad": 1}
        axes.text(
            0.015, row, group, transform=across, va="center", style="italic", size=8, bbox=backing
        ).set_in_layout(False)
    for row, case in zip(rows, cases):
        if cost := case.overhead:
            axes.barh(row, cost.mean, 0.7, **bar_style(case, names[row], 5))
            axes.plot([cost.low, cost.high], [row, row], "|-", color="black", linewidth=1, ms=5)
        absence = NO_FIGURE if case.status == "noisy" else case.status
        text = marked(estimate_text(cost), case) if cost else absence
        write_in_margin(axes, row, text, case.status == "ok")
    axes.axvline(0, color="black", linewidth=0.6)
    axes.set_xlabel(OVERHEAD_AXIS)
    measured = [case for case in cases if case.overhead]
    if measured and is_wide_range(measured):
        use_log_scale(axes, "x", measured)
    return finish(axes.figure, title)


def swatches(colours: Sequence[int]) -> list[Any]:
    return [Rectangle((0, 0), 1, 1, color=COLOURS[colour]) for colour in colours]


def stacked(title: Heading, cases: Sequence[Summary], labels: Sequence[str]) -> str:
    axes = row_chart(labels)
    for row, case in enumerate(cases):
        mutator = overhead(case).mean
        axes.barh(row, mutator, 0.7, **bar_style(case, labels[row], 5))
        collector = case.means.get("collector_ns_per_op")
        if collector is not None:
            axes.barh(row, collector, 0.7, left=max(mutator, 0), **bar_style(case, labels[row], 1))
        text = f"{number_text(mutator)} + {'n/a' if collector is None else number_text(collector)}"
        write_in_margin(axes, row, marked(text, case), case.status == "ok")
    axes.set_xlim(right=1.03 * max(0.01, *(total(case).mean for case in cases)))
    axes.set_xlabel("ns per operation")
    add_legend(axes, swatches([5, 1]), ["mutator", "collector"])
    return finish(axes.figure, title)


def count_text(value: float | None) -> str:
    if value is None:
        return "no data"
    if value.is_integer() or abs(value) >= 100:
        return f"{value:,.0f}"
    return (
        f"{value:.2f}"
        if abs(value) >= 0.1
        else f"{value:.4f}"
        if abs(value) >= 1e-4
        else f"{value:.0e}"
    )


def counts(
    title: Heading, labels: Sequence[str], series: Mapping[str, Sequence[float | None]], unit: str
) -> str:
    """A table with a bar behind each number. All the bars have one scale."""
    axes = row_chart(labels, row_lines=1 + 1 / len(labels))
    largest = max(abs(value or 0) for values in series.values() for value in values) or 1
    for column, values in enumerate(series.values()):
        widths = [0.92 * max(value or 0, 0) / largest for value in values]
        axes.barh(range(len(labels)), widths, 0.8, left=column, color=COLOURS[5], alpha=0.6)
        axes.axvline(column, color="#bbbbbb", linewidth=0.6)
        for row, value in enumerate(values):
            colour = "black" if value else FAINT
            axes.text(column + 0.05, row, count_text(value), va="center", color=colour)
    axes.set_xlim(0, len(series))
    headings = [wrapped(name, 48 // len(series)) for name in series]
    axes.set_xticks([column + 0.05 for column in range(len(series))], headings, ha="left")
    axes.xaxis.tick_top()
    axes.tick_params(length=0)
    axes.grid(False)
    axes.spines[:].set_visible(False)
    axes.set_xlabel(unit)
    return finish(axes.figure, title)


def draw_points(
    axes: Any, places: Sequence[float], cases: Sequence[Summary], series: int, upright: bool
) -> Any:
    """Each case's overhead with its interval. Returns a handle for the legend."""
    colour = COLOURS[series]

    def oriented(along: Sequence[float], costs: Sequence[float]) -> Sequence[Sequence[float]]:
        return (along, costs) if upright else (costs, along)

    costs = [overhead(case) for case in cases]
    draw_intervals = axes.vlines if upright else axes.hlines
    draw_intervals(places, [c.low for c in costs], [c.high for c in costs], colour, linewidth=1)
    if upright:
        axes.plot(places, [cost.mean for cost in costs], color=colour, linewidth=1.3)
    for status, face in (("noisy", "white"), ("ok", colour)):
        chosen = [index for index, case in enumerate(cases) if case.status == status]
        points = oriented([places[i] for i in chosen], [costs[i].mean for i in chosen])
        (handle,) = axes.plot(*points, MARKERS[series], color=colour, mfc=face, ms=4.5)
    return handle


def is_wide_range(cases: Sequence[Summary]) -> bool:
    sizes = [abs(overhead(case).mean) for case in cases if case.axes["barrier"] != BASELINE]
    return bool(sizes) and max(sizes) > max(10, 30 * min(sizes))


def use_log_scale(axes: Any, direction: str, cases: Sequence[Summary]) -> None:
    """Linear near zero, where an overhead may also be negative."""
    getattr(axes, f"set_{direction}scale")("symlog", linthresh=1, linscale=0.6)
    lowest = min(0, *(min(overhead(case).mean, overhead(case).low) for case in cases))
    highest = max(max(overhead(case).mean, overhead(case).high) for case in cases)
    getattr(axes, f"set_{direction}lim")(1.2 * lowest - 0.15, 1.3 * max(highest, 1))
    axis = getattr(axes, f"{direction}axis")
    ticks = [0, *(step * 10**power for power in range(6) for step in (1, 3))]
    ticks += [-(10**power) for power in range(6)]
    axis.set_ticks(sorted(tick for tick in ticks if 1.2 * lowest <= tick <= 1.3 * highest))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_label_text(f"{OVERHEAD_AXIS}\n(logarithmic beyond ±1)")


def trend(
    title: Heading,
    option: str,
    lines: Sequence[Sequence[Summary]],
    labels: Sequence[str],
    caches: Mapping[str, int],
) -> str:
    axes = Figure((WIDTH_INCHES, 3.47), layout="constrained").add_subplot()
    cases = [case for line in lines for case in line]

    def number(case: Summary) -> float:
        value = case.axes[option]
        assert not isinstance(value, str)
        return value

    values = sorted({number(case) for case in cases})
    is_logarithmic = values[0] > 0 and values[-1] >= 8 * values[0]

    def place(value: float) -> float:
        return math.log2(value) if is_logarithmic else value

    handles = [
        draw_points(axes, [place(number(case)) for case in line], line, series, True)
        for series, line in enumerate(lines)
    ]
    ticks = values[:1]
    for value in values[1:]:
        if place(value) - place(ticks[-1]) >= (place(values[-1]) - place(values[0])) / 10:
            ticks.append(value)
    axes.set_xticks([place(tick) for tick in ticks], [value_text(option, tick) for tick in ticks])
    for cache, size in caches.items():
        if values[0] <= size <= values[-1]:
            axes.axvline(place(size), color=FAINT, linestyle=":", linewidth=1)
            text = f"{cache}\n{value_text(option, size)}"
            top = axes.get_xaxis_transform()
            axes.text(place(size), 1.01, text, transform=top, ha="center", color=FAINT, size=8)
    axes.set_xlabel(option_text(option))
    axes.set_ylabel(OVERHEAD_AXIS)
    axes.grid(axis="y")
    if is_wide_range(cases):
        use_log_scale(axes, "y", cases)
    else:
        axes.axhline(0, color="black", linewidth=0.6)
    add_legend(axes, handles, labels)
    return finish(axes.figure, title)


def side_by_side(
    title: Heading, labels: Sequence[str], series: Mapping[str, Mapping[int, Summary]]
) -> str:
    """Each series gives its cases by row."""
    axes = row_chart(labels, row_lines=max(1, 0.45 * len(series)))
    handles = []
    for index, by_row in enumerate(series.values()):
        places = [row + 0.8 * ((index + 0.5) / len(series) - 0.5) for row in by_row]
        handles.append(draw_points(axes, places, list(by_row.values()), index, False))
    for row in range(0, len(labels), 2):
        axes.axhspan(row - 0.5, row + 0.5, color="#f3f3f3", zorder=0)
    axes.set_xlabel(OVERHEAD_AXIS)
    cases = [case for by_row in series.values() for case in by_row.values()]
    if is_wide_range(cases):
        use_log_scale(axes, "x", cases)
    else:
        axes.axvline(0, color="black", linewidth=0.6)
    add_legend(axes, handles, list(series))
    return finish(axes.figure, title)


def heat_map(
    title: Heading,
    rows: Sequence[str],
    columns: Sequence[str],
    cells: Mapping[tuple[int, int], Summary],
) -> str:
    rows = [wrapped(label, 44, 2) for label in rows]
    size = (max(WIDTH_INCHES, 2.8 + 0.56 * len(columns)), 1.87 + 0.29 * len(rows))
    axes = Figure(size, layout="constrained").add_subplot()
    highest = max([1, *(case.overhead.mean for case in cells.values() if case.overhead)])
    scale = SymLogNorm(0.3, vmin=0, vmax=highest, clip=True)
    shades = [[math.nan] * len(columns) for _ in rows]
    for (row, column), case in cells.items():
        text, colour = {"skipped": "skip", "failed": "fail"}.get(case.status, "no\nfigure"), FAINT
        if case.overhead:
            shades[row][column] = float(scale(case.overhead.mean))
            text = number_text(case.overhead.mean) + mark(case).strip()
            colour = "white" if shades[row][column] > 0.62 else "black"
        axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", color=colour, size=8)
    axes.pcolormesh(shades, cmap="YlGnBu", vmin=0, vmax=1, edgecolors="white", linewidth=1)
    axes.set_yticks([row + 0.5 for row in range(len(rows))], rows)
    axes.set_xticks(
        [column + 0.5 for column in range(len(columns))],
        [wrapped(label.replace("working set ", ""), 40, 2) for label in columns],
        rotation=40,
        ha="left",
        rotation_mode="anchor",
    )
    axes.invert_yaxis()
    axes.xaxis.tick_top()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    axes.set_xlabel(OVERHEAD_AXIS)
    return finish(axes.figure, title)
