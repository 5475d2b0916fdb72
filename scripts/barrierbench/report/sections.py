"""Which figures a report has. Their number is bounded, so its time is linear in the rows."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from barrierbench.report import plots
from barrierbench.report.views import (
    Item,
    Panel,
    Trend,
    Views,
    grouped,
    in_turn,
    overhead,
    total,
)
from barrierbench.results.labels import axes_text
from barrierbench.results.reader import Results
from barrierbench.results.summary import Summary, value_order

ROW_LIMIT = 40
COLUMN_LIMIT = 24
POINT_LIMIT = 100
SERIES_LIMIT = len(plots.COLOURS)

SOFTWARE_COUNTS = {
    "atomics_per_op": "atomic operations",
    "fences_per_op": "fences",
    "slow_path_per_op": "slow paths",
    "count_updates_per_op": "count updates",
}
MISSES = {
    "l1d_misses_per_op": "L1 data misses",
    "l2_misses_per_op": "L2 misses",
    "llc_misses_per_op": "last-level misses",
    "branch_misses_per_op": "branch misses",
}
STALLS = {
    "stall_cycles_per_op": "stalled",
    "store_stall_cycles_per_op": "stalled on stores",
    "frontend_stall_cycles_per_op": "front end stalled",
    "backend_stall_cycles_per_op": "back end stalled",
}
# Each is already a difference from the baseline. The counter that it stands in for comes first.
SIMULATED = {
    "instructions_per_op": ("sim_overhead_instructions", "instructions"),
    "l1d_misses_per_op": ("sim_overhead_l1d_misses", "L1 data misses"),
    "llc_misses_per_op": ("sim_overhead_llc_misses", "last-level misses"),
    "branch_misses_per_op": ("sim_overhead_branch_misses", "branch misses"),
}
MODELLED = {"overhead_cycles": "measured", "model_overhead_cycles": "llvm-mca's model"}
CODE_SIZES = {"inline_bytes": "inline", "out_of_line_bytes": "out of line"}
PAUSES = {"longest_pause_ns": "longest pause"}
GARBAGE = {"peak_unreclaimed_bytes": "peak unreclaimed memory"}

# A title, and what draws the figure. Drawing is slow, so it waits until the figure is chosen.
Sketch = tuple[str, Callable[[], str]]


@dataclass(frozen=True)
class Plot:
    title: str
    file_name: str
    svg: str

    @property
    def least_width_pixels(self) -> int:
        """Any smaller and its text is past reading, so a narrow page scrolls it instead."""
        return round(0.85 * float(self.svg.partition(' width="')[2].partition("pt")[0]))


@dataclass(frozen=True)
class Section:
    slug: str
    heading: str
    text: str
    plots: list[Plot] = field(default_factory=list)


def section(slug: str, heading: str, text: str, sketches: Sequence[Sketch], limit: int) -> Section:
    if len(sketches) > limit:
        text += f" These are {limit} of {len(sketches):,} such plots; the table has every case."
    chosen = enumerate(sketches[:limit], 1)
    drawn = [Plot(title, f"{slug}-{number}.svg", draw()) for number, (title, draw) in chosen]
    return Section(slug, heading, text, drawn)


def parts(title: str, items: Sequence[Item], size: int) -> Iterator[tuple[str, Sequence[Item]]]:
    """Splits what one figure cannot hold into even parts."""
    count = -(-len(items) // size)
    for index in range(count):
        part = items[index * len(items) // count : (index + 1) * len(items) // count]
        yield (f"{title} ({index + 1} of {count})" if count > 1 else title), part


def row_sketches(
    views: Views,
    panels: Sequence[Panel],
    draw: Callable[[str, Sequence[Summary], Sequence[str]], str],
) -> list[Sketch]:
    def labelled(title: str, cases: Sequence[Summary]) -> str:
        return draw(title, cases, views.variant_labels(cases))

    return [
        (title, partial(labelled, title, cases))
        for panel in panels
        for title, cases in parts(panel.title, panel.cases, ROW_LIMIT)
    ]


def with_collector(rankings: Sequence[Panel]) -> list[Panel]:
    return [
        Panel(panel.title, sorted((c for c in panel.cases if c.total), key=lambda c: total(c).mean))
        for panel in rankings
        if any(case.means.get("collector_ns_per_op") for case in panel.cases)
    ]


def count_sketches(
    views: Views, rankings: Sequence[Panel], columns: Mapping[str, str], unit: str
) -> list[Sketch]:
    def over_baseline(case: Summary, column: str) -> float | None:
        value = case.means.get(column)
        return None if value is None else value - case.means.get(f"baseline_{column}", 0)

    def draw(title: str, cases: Sequence[Summary], labels: Sequence[str]) -> str:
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
    return row_sketches(views, panels, draw)


def explained_sketches(
    views: Views, panels: Sequence[Panel], columns: Mapping[str, str], unit: str, prefix: str = ""
) -> list[Sketch]:
    """Unlike a count, a zero here is a finding, and is drawn."""

    def draw(title: str, cases: Sequence[Summary], labels: Sequence[str]) -> str:
        series = {name: [c.means.get(column) for c in cases] for column, name in columns.items()}
        if "overhead_cycles" in columns:
            labels = [plots.mark(case) + label for case, label in zip(cases, labels)]
        return plots.counts(title, labels, series, unit)

    return row_sketches(views, [Panel(prefix + p.title, p.cases) for p in panels], draw)


def only(rankings: Sequence[Panel], is_wanted: Callable[[Summary], bool]) -> list[Panel]:
    return [Panel(panel.title, list(filter(is_wanted, panel.cases))) for panel in rankings]


def lacks_a_simulated_counter(case: Summary) -> bool:
    return any(
        column in case.means and counter not in case.means
        for counter, (column, _) in SIMULATED.items()
    )


def explained_sections(views: Views, rankings: Sequence[Panel]) -> list[Section]:
    def remarks(column: str, opening: str) -> str:
        found = sorted({case.explain_remarks.get(column, "") for case in views.cases} - {""})
        return f" {opening}: {'; '.join(found[:3])}{'; others' * (len(found) > 3)}." * bool(found)

    simulated = explained_sketches(
        views,
        only(rankings, lacks_a_simulated_counter),
        dict(SIMULATED.values()),
        "added per operation, simulated by callgrind",
        "Simulated: ",
    )
    modelled = explained_sketches(
        views,
        only(rankings, lambda case: "model_overhead_cycles" in case.means),
        MODELLED,
        "added cycles per operation",
    )
    sized = only(rankings, lambda case: "inline_bytes" in case.means)
    return [
        section(
            "simulated",
            "Simulated instructions and misses",
            "Not measured: callgrind's counts over the same loop with no barrier, for cases that "
            "lack hardware counters. Instructions are exact. Misses come from two cache levels "
            "with no prefetcher, and from a branch predictor far simpler than a real one. n/a: "
            "not simulated, as with several threads." + remarks("sim_caches", "Simulated caches"),
            simulated,
            4,
        ),
        section(
            "model",
            "Pipeline model beside measured cycles",
            "llvm-mca's model of the usual way round the loop. It knows nothing of misses, "
            "mispredictions, slow paths, other threads or the cost of a fence. Cases with no usual "
            "way are left out, and summary.csv names each bottleneck."
            + remarks("model_cpu", "Modelled processor"),
            modelled,
            4,
        ),
        section(
            "code-size",
            "Code size",
            "What a barrier adds to one store or copy, without the functions that it calls.",
            explained_sketches(views, sized, CODE_SIZES, "bytes"),
            1,
        ),
    ]


def trend_sketches(views: Views, results: Results, trends: Sequence[Trend]) -> list[Sketch]:
    def draw(title: str, option: str, lines: Sequence[list[Summary]]) -> str:
        firsts = [line[0] for line in lines]
        ordered = [sorted(line, key=lambda case: value_order(case.axes[option])) for line in lines]
        if (step := -(-max(map(len, lines)) // POINT_LIMIT)) > 1:
            title += f" (one point in {step})"
            ordered = [[*line[:-1:step], line[-1]] for line in ordered]
        caches = results.caches[firsts[0].system] if option == "working-set" else {}
        return plots.trend(title, option, ordered, views.variant_labels(firsts, option), caches)

    return [
        (title, partial(draw, title, trend.option, lines))
        for trend in trends
        if all(isinstance(case.axes[trend.option], int) for line in trend.lines for case in line)
        for title, lines in parts(trend.title, trend.lines, SERIES_LIMIT)
    ]


def heat_map_sketches(views: Views, rankings: Sequence[Panel]) -> list[Sketch]:
    def draw(title: str, panels: Sequence[Panel], rows: Sequence[list[Summary]]) -> str:
        samples = [panel.cases[0] for panel in panels]
        options = views.scenario_options[1:]
        common = {
            option: Counter(case.axes.get(option) for case in samples).most_common(1)[0][0]
            for option in options
        }
        columns = [
            axes_text(c.axes, ["workload", *(o for o in options if c.axes.get(o) != common[o])])
            for c in samples
        ]
        shown = {"threads", "working-set", *views.varied}
        stated = {option: value for option, value in common.items() if value is not None}
        title += f": {axes_text(stated, (o for o in options if o in shown))}, unless marked"
        column_of = {case.axes["workload"]: index for index, case in enumerate(samples)}
        cells = {
            (index, column_of[case.axes["workload"]]): case
            for index, row in enumerate(rows)
            for case in row
        }
        return plots.heat_map(title, views.variant_labels([row[0] for row in rows]), columns, cells)

    by_system = []
    for system, panels in grouped(rankings, lambda panel: panel.cases[0].system).items():
        # Each workload's fullest scenario comes first.
        by_workload = grouped(panels, lambda panel: panel.cases[0].axes["workload"])
        chosen = [group[0] for group in by_workload.values()][:COLUMN_LIMIT]
        variants = grouped((case for panel in chosen for case in panel.cases), views.variant)
        # A barrier's variants that only one workload has would bury the rest.
        rows = []
        for own in grouped(variants.values(), lambda row: row[0].axes["barrier"]).values():
            rows += [row for row in own if len(row) > 1] or own
        rows.sort(key=lambda row: [value_order(v or "") for v in views.variant(row[0])])
        if len(chosen) > 1:
            split = parts(views.systems[system], rows, ROW_LIMIT)
            by_system.append([(title, partial(draw, title, chosen, part)) for title, part in split])
    return list(in_turn(by_system))


def system_sketches(views: Views) -> list[Sketch]:
    def draw(title: str, rows: Sequence[list[Summary]], systems: Sequence[str]) -> str:
        series: dict[str, dict[int, Summary]] = {label: {} for label in systems}
        for index, row in enumerate(rows):
            for case in row:
                series.get(views.systems[case.system], {})[index] = case
        labels = views.variant_labels([row[0] for row in rows])
        return plots.side_by_side(title, labels, {k: cases for k, cases in series.items() if cases})

    sketches: list[Sketch] = []
    for panel in views.across_systems():
        systems = grouped(panel.cases, lambda case: views.systems[case.system])
        for heading, labels in parts(panel.title, list(systems), SERIES_LIMIT):
            cases = [case for label in labels for case in systems[label]]
            rows = sorted(grouped(cases, views.variant).values(), key=lambda r: overhead(r[0]).mean)
            for title, part in parts(heading, rows, ROW_LIMIT):
                sketches.append((title, partial(draw, title, part, labels)))
    return sketches


def missing_counters(results: Results) -> Section:
    reasons = sorted({text.partition(";")[0] for text in results.counter_events.values()} - {""})
    why = f" The results say: {'; '.join(reasons[:3])}." if reasons else ""
    return Section("misses", "Cache misses and stalls", f"Not measured.{why}")


def make_sections(
    views: Views, results: Results, rankings: list[Panel], trends: dict[str, list[Trend]]
) -> list[Section]:
    def along(*options: str) -> list[Sketch]:
        return list(in_turn(trend_sketches(views, results, trends.get(o, [])) for o in options))

    def counting(columns: Mapping[str, str], unit: str) -> list[Sketch]:
        return count_sketches(views, rankings, columns, unit)

    hollow = "Hollow points are noisy."
    sections = [
        section(
            "ranking",
            "Barriers ranked",
            "The time that a barrier adds to one operation of one thread, with its 95% interval. "
            "Pale bars marked ~ are noisy.",
            row_sketches(views, rankings, plots.ranking),
            8,
        ),
        section(
            "collector",
            "Mutator and collector",
            "A barrier may be cheap because it leaves work to the collector. n/a: the barrier has "
            "no collector half.",
            row_sketches(views, with_collector(rankings), plots.stacked),
            4,
        ),
        section(
            "working-set",
            "Working set",
            "The working set is that of all threads together. Dotted lines mark the sizes of the "
            f"caches, which a sweep records. {hollow}",
            along("working-set"),
            6,
        ),
        section(
            "threads",
            "Threads",
            f"The cost is per thread, so a flat line is perfect scaling. {hollow}",
            along("threads"),
            6,
        ),
        section(
            "options",
            "Other options",
            hollow,
            along(*(option for option in trends if option not in ("working-set", "threads"))),
            6,
        ),
        section(
            "heat-map",
            "Barrier by workload",
            "Darker is dearer. ~ is noisy; an empty cell was not in the plan.",
            heat_map_sketches(views, rankings),
            3,
        ),
        section(
            "atomics",
            "Atomics, fences and slow paths",
            "Counted in software, in an untimed replay. Barriers with none of them are left out.",
            counting(SOFTWARE_COUNTS, "per operation"),
            4,
        ),
        section(
            "misses",
            "Cache misses and stalls",
            "From hardware counters, over the same loop with no barrier.",
            list(
                in_turn(
                    [
                        counting(MISSES, "added misses per operation"),
                        counting(STALLS, "added cycles per operation"),
                    ]
                )
            ),
            4,
        ),
        *explained_sections(views, rankings),
        section(
            "reclamation",
            "Pauses and floating garbage",
            "What deferring the work costs. Barriers with neither are left out.",
            list(in_turn([counting(PAUSES, "ns"), counting(GARBAGE, "bytes")])),
            4,
        ),
        section(
            "machines",
            "Machines and builds side by side",
            hollow,
            system_sketches(views),
            6,
        ),
    ]
    return [
        found if found.plots else missing_counters(results)
        for found in sections
        if found.plots or (found.slug == "misses" and not has_counters(views))
    ]


def has_counters(views: Views) -> bool:
    return any(column in case.means for case in views.measured for column in (*MISSES, *STALLS))
