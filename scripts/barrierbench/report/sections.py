"""Which figures a report has. Unless the user asks for more, their number is bounded, so that its
time is linear in the rows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from barrierbench.report import plots
from barrierbench.report.pending_plots import (
    PendingPlot,
    count_plots,
    explained_plots,
    heat_map_plots,
    ranking_plots,
    row_plots,
    system_plots,
    trend_plots,
)
from barrierbench.report.views import Panel, Trend, Views, in_turn, total
from barrierbench.results.reader import Results
from barrierbench.results.summary import Summary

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


class PendingSection(NamedTuple):
    slug: str
    heading: str
    text: str
    plots: Sequence[PendingPlot]
    limit: int

    def drawn(self, is_whole: bool) -> Section:
        shown = self.plots if is_whole else self.plots[: self.limit]
        cut = (
            f" Shown: {len(shown)} of {len(self.plots):,} such plots. --all-plots draws the rest, "
            "and --plot any cases."
        )
        found = [
            Plot(title, f"{self.slug}-{number}.svg", draw())
            for number, (title, draw) in enumerate(shown, 1)
        ]
        return Section(
            self.slug, self.heading, self.text + cut * (len(shown) < len(self.plots)), found
        )


def with_collector(views: Views, rankings: Sequence[Panel]) -> list[Panel]:
    def place(case: Summary) -> tuple[object, ...]:
        return views.league(case), total(case).mean

    return [
        Panel(panel.title, sorted((c for c in panel.cases if c.total), key=place))
        for panel in rankings
        if any(case.means.get("collector_ns_per_op") for case in panel.cases)
    ]


def only(rankings: Sequence[Panel], is_wanted: Callable[[Summary], bool]) -> list[Panel]:
    return [Panel(panel.title, list(filter(is_wanted, panel.cases))) for panel in rankings]


def lacks_a_simulated_counter(case: Summary) -> bool:
    return any(
        column in case.means and counter not in case.means
        for counter, (column, _) in SIMULATED.items()
    )


def explained_sections(views: Views, rankings: Sequence[Panel]) -> list[PendingSection]:
    def remarks(column: str, opening: str) -> str:
        found = sorted({case.explain_remarks.get(column, "") for case in views.cases} - {""})
        return f" {opening}: {'; '.join(found[:3])}{'; others' * (len(found) > 3)}." * bool(found)

    simulated = explained_plots(
        views,
        only(rankings, lacks_a_simulated_counter),
        dict(SIMULATED.values()),
        "added per operation, simulated by callgrind",
        "Simulated: ",
    )
    modelled = explained_plots(
        views,
        only(rankings, lambda case: "model_overhead_cycles" in case.means),
        MODELLED,
        "added cycles per operation",
    )
    sized = only(rankings, lambda case: "inline_bytes" in case.means)
    return [
        PendingSection(
            "simulated",
            "Simulated instructions and misses",
            "Not measured: callgrind's counts over the same loop with no barrier, for cases that "
            "lack hardware counters. Instructions are exact. Misses come from two cache levels "
            "with no prefetcher, and from a branch predictor far simpler than a real one. n/a: "
            "not simulated, as with several threads." + remarks("sim_caches", "Simulated caches"),
            simulated,
            4,
        ),
        PendingSection(
            "model",
            "Pipeline model beside measured cycles",
            "llvm-mca's model of the usual way round the loop. It knows nothing of misses, "
            "mispredictions, slow paths, other threads or the cost of a fence. Cases with no usual "
            "way are left out, and summary.csv names each bottleneck."
            + remarks("model_cpu", "Modelled processor"),
            modelled,
            4,
        ),
        PendingSection(
            "code-size",
            "Code size",
            "What a barrier adds to one store or copy, without the functions that it calls.",
            explained_plots(views, sized, CODE_SIZES, "bytes"),
            1,
        ),
    ]


def missing_counters(results: Results) -> Section:
    reasons = sorted({text.partition(";")[0] for text in results.counter_events.values()} - {""})
    why = f" The results say: {'; '.join(reasons[:3])}." if reasons else ""
    return Section("misses", "Cache misses and stalls", f"Not measured.{why}")


def make_sections(
    views: Views,
    results: Results,
    trends: dict[str, list[Trend]],
    chosen: Sequence[Sequence[Summary]],
    all_plots: bool,
) -> list[Section]:
    """`chosen` has the cases of each --plot."""
    rankings = views.panels(views.cases, least_cases=1 if all_plots else 2)
    asked_for = [plot for cases in chosen for plot in ranking_plots(views, views.panels(cases))]

    def along(*options: str) -> list[PendingPlot]:
        return list(in_turn(trend_plots(views, results, trends.get(o, [])) for o in options))

    def counting(columns: Mapping[str, str], unit: str) -> list[PendingPlot]:
        return count_plots(views, rankings, columns, unit)

    has_replays = any("trace" in case.axes for case in views.cases)
    own_atomics = "\n(a replay's atomics include its program's own)" * has_replays
    hollow = "Hollow points are noisy."
    sections = [
        PendingSection("chosen", "Chosen plots", "Those of --plot.", asked_for, len(asked_for)),
        PendingSection(
            "ranking",
            "Barriers ranked",
            "The time that a barrier adds to one operation of one thread, with its 95% interval. "
            "Only barriers with the same promise, and marking alike, do the same job. Pale bars "
            "marked ~ are noisy."
            + " Hatched bars are experimental variants, whose caveats are in the findings."
            * bool(views.variants),
            ranking_plots(views, rankings),
            8,
        ),
        PendingSection(
            "collector",
            "Mutator and collector",
            "A barrier may be cheap because it leaves work to the collector. n/a: the barrier has "
            "no collector half.",
            row_plots(views, with_collector(views, rankings), plots.stacked),
            4,
        ),
        PendingSection(
            "working-set",
            "Working set",
            "The working set is that of all threads together. Dotted lines mark the sizes of the "
            f"caches, which a sweep records. {hollow}",
            along("working-set"),
            6,
        ),
        PendingSection(
            "threads",
            "Threads",
            f"The cost is per thread, so a flat line is perfect scaling. {hollow}",
            along("threads"),
            6,
        ),
        PendingSection(
            "options",
            "Other options",
            hollow,
            along(*(option for option in trends if option not in ("working-set", "threads"))),
            6,
        ),
        PendingSection(
            "heat-map",
            "Heat map",
            "Darker is dearer. ~ is noisy; an empty cell was not in the plan.",
            heat_map_plots(views, rankings),
            3,
        ),
        PendingSection(
            "atomics",
            "Atomics, fences and slow paths",
            "Counted in software, in an untimed pass. Barriers with none of them are left out.",
            counting(SOFTWARE_COUNTS, f"per operation{own_atomics}"),
            4,
        ),
        PendingSection(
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
        PendingSection(
            "reclamation",
            "Pauses and floating garbage",
            "What deferring the work costs. Barriers with neither are left out.",
            list(in_turn([counting(PAUSES, "ns"), counting(GARBAGE, "bytes")])),
            4,
        ),
        PendingSection(
            "machines",
            "Machines and builds side by side",
            hollow,
            system_plots(views),
            6,
        ),
    ]
    return [
        found.drawn(all_plots) if found.plots else missing_counters(results)
        for found in sections
        if found.plots or (found.slug == "misses" and not has_counters(views))
    ]


def has_counters(views: Views) -> bool:
    return any(column in case.means for case in views.measured for column in (*MISSES, *STALLS))
