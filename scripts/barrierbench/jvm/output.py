"""Comparisons as a table to read, and as rows of a CSV."""

import itertools
import math
from collections.abc import Iterator, Sequence

from barrierbench.binary import Row
from barrierbench.files import number_cell
from barrierbench.jvm.comparison import (
    TOLERATED_NS,
    TOLERATED_SHARE,
    Comparison,
    ordered_pairs,
)
from barrierbench.results.labels import NO_FIGURE
from barrierbench.results.summary import Estimate

LINE = "  {:14} {:18} {:>15} {:>15} {:>10}  {}"


def interval_cells(prefix: str, estimate: Estimate) -> Row:
    numbers = {"": estimate.mean, "_low": estimate.low, "_high": estimate.high}
    return {f"{prefix}_overhead_ns{end}": number_cell(number) for end, number in numbers.items()}


def csv_row(each: Comparison) -> Row:
    measured = each.is_measured
    return {
        "gc": each.machine.collector.name,
        "barrier": each.machine.collector.model,
        "oops": each.machine.oops,
        "workload": each.case.workload,
        "working_set_bytes": str(each.case.working_set_bytes),
        "copy_length": str(each.case.copy_length or ""),
        "status": each.status,
        "reason": each.reason,
        **interval_cells("hotspot", each.hotspot_ns),
        **interval_cells("model", each.model_ns),
        "difference_ns": number_cell(each.difference_ns),
        "agrees": ("yes" if each.agrees else "no") if each.has_both_figures else "",
        "load_barriers_ns": "",  # kept for readers of release 0.1.0's files
        "hotspot_baseline_ns": number_cell(each.hotspot_baseline_ns),
        "model_baseline_ns": number_cell(each.model_baseline_ns),
        "cycle_ns": number_cell(each.cycle_ns),
        "slices_timed": str(each.slices_timed) if measured else "",
        "slices_kept": str(each.slices_kept) if measured else "",
    }


def estimate_text(estimate: Estimate) -> str:
    width = "" if math.isnan(estimate.half_width) else f"±{estimate.half_width:.3f}"
    return f"{estimate.mean:z.3f} {width:>6}"


def comparison_line(each: Comparison) -> str:
    collector = each.machine.collector
    names = collector.name, f"{collector.model}, {each.machine.oops}"
    if not each.is_measured:
        return f"  {names[0]:14} {names[1]:18} {each.status}: {each.reason}"
    if not each.has_both_figures:
        return LINE.format(*names, estimate_text(each.hotspot_ns), NO_FIGURE, "", "~")
    remarks = ["yes" if each.agrees else "NO", *["~"] * (each.status == "noisy")]
    figures = estimate_text(each.hotspot_ns), estimate_text(each.model_ns)
    return LINE.format(*names, *figures, f"{each.difference_ns:+z.3f}", " ".join(remarks))


def summary_lines(comparisons: Sequence[Comparison]) -> Iterator[str]:
    measured = [each for each in comparisons if each.has_both_figures]
    if not measured:
        return
    agreeing = sum(each.agrees for each in measured)
    yield (
        f"The model is within {TOLERATED_SHARE:.0%} or {TOLERATED_NS} ns of HotSpot in {agreeing} "
        f"of {len(measured)} cases ({agreeing / len(measured):.0%})."
    )
    if pairs := list(ordered_pairs(measured)):
        inverted = [pair for pair in pairs if pair[0].model_ns.mean >= pair[1].model_ns.mean]
        yield (
            f"It ranks {len(pairs) - len(inverted)} of the {len(pairs)} pairs of collectors that "
            "HotSpot separates as HotSpot does."
        )
        for cheaper, dearer in inverted:
            first, second = (
                " ".join((c.machine.collector.name, c.machine.oops)) for c in (cheaper, dearer)
            )
            yield f"  {cheaper.case}: only HotSpot has {first} cheaper than {second}"


def table_lines(comparisons: Sequence[Comparison]) -> Iterator[str]:
    yield "Nanoseconds added to each store, or each element copied, with 95% intervals over rounds."
    yield ""
    yield LINE.format("collector", "model", "HotSpot", "model", "difference", "agrees")
    for case, group in itertools.groupby(comparisons, lambda each: each.case):
        yield str(case)
        yield from map(comparison_line, group)
    yield ""
    yield from summary_lines(comparisons)
    for reason in dict.fromkeys(each.reason for each in comparisons if each.status == "noisy"):
        yield f"~ noisy: {reason}"
