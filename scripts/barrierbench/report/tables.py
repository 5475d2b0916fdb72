"""Every case as a row: in summary.csv, and as data for the page's table."""

import json
import math
from pathlib import Path

from barrierbench.binary import SCHEMA_VERSION, SOURCE_OPTIONS
from barrierbench.files import write_csv
from barrierbench.report.views import Views
from barrierbench.results.labels import option_text, value_text
from barrierbench.results.reader import (
    COLLECTOR_INTERVAL,
    EXPLAIN_REMARKS,
    STATUSES,
    Results,
    System,
)
from barrierbench.results.summary import Summary, estimate_cells, value_order

ESTIMATES = ("overhead_ns", "overhead_cycles", "total_ns")
FIRST_FIGURES = ("ns_per_op", "baseline_ns_per_op", "collector_ns_per_op")
# The page's columns, with what each means.
CASE_MEANINGS = {
    "variant of": "the barrier that an experimental variant tries to beat",
    "overhead ns": "the time that the barrier adds to one operation of one thread",
    "± ns": "half the width of the overhead's 95% interval",
    "status": "ok; noisy, if the evidence is too weak to rely on; skipped; or failed",
    "machine": "the machine and the build",
    "overhead cycles": "the overhead in cycles of the processor's clock",
    "bottleneck (model)": "the part of the processor that limits the loop in llvm-mca's model",
    "runs": "the calls of barrierbench that are behind the figures",
    "reason": "why the case, or one of its runs, is not ok",
}
SIMULATED = "over the loop with no barrier, as callgrind simulates them"
TABLE_FIGURES = {
    "slowdown_percent": (
        "slowdown % (predicted)",
        "how much longer the program's own threads would run than with no barrier",
    ),
    "slowdown_percent_low": ("slowdown % from", "the low end of the slowdown's interval"),
    "slowdown_percent_high": ("slowdown % to", "the high end of the slowdown's interval"),
    "collector_ns_per_op": (
        "collector ns",
        "the CPU time that the collector takes to consume what the barrier recorded",
    ),
    "barrier_only_ns": ("barrier alone ns", "the overhead if objects lie alike on both sides"),
    "layout_ns": ("allocator and layout ns", "the rest of the overhead, from where objects lie"),
    "atomics_per_op": ("atomics", "atomic read-modify-writes, with a recorded program's own"),
    "fences_per_op": ("fences", "full memory fences"),
    "slow_path_per_op": ("slow paths", "calls out of line to the barrier's runtime"),
    "l1d_misses_per_op": ("L1 misses", "the whole loop's misses in the first data cache"),
    "llc_misses_per_op": ("LLC misses", "the whole loop's misses in the last-level cache"),
    "stall_cycles_per_op": ("stall cycles", "the cycles for which the whole loop was stalled"),
    "longest_pause_ns": ("longest pause ns", "the longest single pause of the collector"),
    "peak_unreclaimed_bytes": (
        "peak unreclaimed bytes",
        "the most that was dead and not yet freed",
    ),
    "leaked_bytes_per_op": ("leaked bytes", "what a counting barrier would never free"),
    "inline_bytes": ("inline bytes", "the code that is added in line to one store or copy"),
    "out_of_line_bytes": ("out-of-line bytes", "the code that is added for it out of line"),
    "sim_overhead_instructions": ("added instructions (simulated)", SIMULATED),
    "sim_overhead_l1d_misses": ("added L1 misses (simulated)", SIMULATED),
    "sim_overhead_llc_misses": ("added LLC misses (simulated)", SIMULATED),
    "sim_overhead_branch_misses": ("added branch misses (simulated)", SIMULATED),
    "model_overhead_cycles": ("overhead cycles (model)", "in llvm-mca's model of the pipeline"),
}
MEANINGS = CASE_MEANINGS | dict(TABLE_FIGURES.values())

Column = dict[str, object]


def production_of(views: Views, case: Summary) -> str:
    """Empty unless the case is of a variant."""
    variant = views.variants.get(str(case.axes["barrier"]))
    return variant.production if variant else ""


def write_summary(path: Path, views: Views, results: Results) -> None:
    options = list(dict.fromkeys([*results.columns, *views.options]))
    intervals = [f"{name}{end}" for name in ESTIMATES for end in ("", "_low", "_high")]
    written = {*intervals, *COLLECTOR_INTERVAL, "processes"}
    figures = list(dict.fromkeys([*FIRST_FIGURES, *sorted(results.figures - written)]))
    remarks = EXPLAIN_REMARKS if "sim_overhead_instructions" in results.figures else ()

    def cells(case: Summary) -> list[str]:
        # Release 0.1.0 measured a row within one process.
        is_one_process = case.processes <= 1 and "processes" not in case.means
        across = "slices of one process" if is_one_process else "processes"
        return [
            str(SCHEMA_VERSION),
            *case.system._replace(machine=case.system.machine or case.system.host),
            *(str(case.axes.get(option, "")) for option in options),
            case.status,
            case.reason,
            str(case.processes),
            *(str(case.row_counts.get(status, 0)) for status in STATUSES),
            across if case.overhead else "",
            *estimate_cells(case.overhead),
            *estimate_cells(case.overhead_cycles),
            *estimate_cells(case.total),
            *[f"{case.means[column]:.10g}" if column in case.means else "" for column in figures],
            case.cycles_source,
            case.name,
            *(case.explain_remarks.get(column, "") for column in remarks),
            production_of(views, case),
        ]

    header = [
        "schema_version",
        *System._fields,
        *(results.columns.get(option, option.replace("-", "_")) for option in options),
        *("status", "reason", "processes"),
        *(f"{status}_rows" for status in STATUSES),
        "interval_across",
        *intervals,
        *figures,
        *("cycles_source", "name"),
        *remarks,
        "variant_of",
    ]
    write_csv(path, header, map(cells, views.cases))


def rounded(number: float | None) -> float | None:
    return None if number is None or math.isnan(number) else float(f"{number:.4g}")


def case_columns(views: Views) -> list[Column]:
    """A column with `labels` holds indexes into them, in sorted order; the rest hold numbers."""
    columns: list[Column] = []

    def add_labels(heading: str, cells: list[str], order: list[str] | None = None) -> None:
        labels = order or sorted(set(cells))
        index = {label: place for place, label in enumerate(labels)}
        columns.append({"heading": heading, "labels": labels, "cells": [index[c] for c in cells]})

    def add_numbers(heading: str, cells: list[float | None]) -> None:
        columns.append({"heading": heading, "cells": [rounded(cell) for cell in cells]})

    def add_option(option: str) -> None:
        values = [case.axes.get(option, "") for case in cases]
        texts = {value: value_text(option, value) for value in sorted(set(values), key=value_order)}
        order = list(dict.fromkeys(texts.values()))
        add_labels(option_text(option), [texts[value] for value in values], order)

    cases = views.cases
    # What a narrow screen shows without scrolling comes first.
    add_option("barrier")
    add_numbers("overhead ns", [case.overhead.mean if case.overhead else None for case in cases])
    add_numbers("± ns", [case.overhead.half_width if case.overhead else None for case in cases])
    add_labels("status", [case.status for case in cases])
    add_option("workload")
    for option in SOURCE_OPTIONS:
        if option in views.options:
            add_option(option)
    if views.variants:
        add_labels("variant of", [production_of(views, case) for case in cases])
    if len(views.systems) > 1:
        add_labels("machine", [views.systems[case.system] for case in cases])
    others = {"marking", *views.told_apart} - {"barrier", "workload", *SOURCE_OPTIONS}
    for option in views.options:
        if option in others:
            add_option(option)
    add_numbers("overhead cycles", [case.means.get("overhead_cycles") for case in cases])
    for column, (heading, _) in TABLE_FIGURES.items():
        if any(column in case.means for case in cases):
            add_numbers(heading, [case.means.get(column) for case in cases])
    if any(bottlenecks := [case.explain_remarks.get("model_bottleneck", "") for case in cases]):
        add_labels("bottleneck (model)", bottlenecks)
    add_numbers("runs", [case.processes or None for case in cases])
    if any(case.reason for case in cases):
        add_labels("reason", [case.reason for case in cases])
    return columns


def column_meanings(columns: list[Column]) -> dict[str, str]:
    headings = (str(column["heading"]) for column in columns)
    return {heading: MEANINGS[heading] for heading in headings if heading in MEANINGS}


def script_json(data: object) -> str:
    # With no "<" in it, the text cannot close its script element.
    return json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
