"""Prints a sweep's summary.csv beside published figures: reports/published.md for the config
`reference`, and reports/programs.md for `programs`."""

import csv
import math
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

Row = Mapping[str, str]

# Table 5 of Yang et al.: per cent over no barrier, with the 95% interval's half-width.
CONTENTION = {
    "card": ("card, byte map", 378.0, 51.6),
    "card-word": ("card, word map", 372.4, 48.4),
    "card-cond": ("card, conditional", 26.7, 5.9),
    "object-log": ("object", 1.0, 5.1),
}


def template(name: str) -> str:
    return Path(__file__).with_name(f"{name}.md.in").read_text("utf-8")


def find(rows: Sequence[Row], barrier: str, workload: str, threads: int) -> Row:
    wanted = barrier, workload, str(threads)
    return next(row for row in rows if (row["barrier"], row["workload"], row["threads"]) == wanted)


def cell(row: Row, in_per_cent: bool) -> str:
    if not row["overhead_ns_high"]:
        return "no figure" if row["status"] == "noisy" else row["status"]
    scale, decimals = (100 / float(row["baseline_ns_per_op"]), 0) if in_per_cent else (1, 2)
    mean, high = (scale * float(row[column]) for column in ("overhead_ns", "overhead_ns_high"))
    return f"{mean:.{decimals}f} ± {high - mean:.{decimals}f}" + " ~" * (row["status"] == "noisy")


def loops_page(rows: Sequence[Row]) -> str:
    lines = []
    for barrier, (theirs, mean, half_width) in CONTENTION.items():
        shared, apart = (cell(find(rows, barrier, w, 2), True) for w in ("shared-card", "field"))
        is_variant = find(rows, barrier, "field", 2).get("variant_of")
        ours = f"`{barrier}`" + ", an experimental variant" * bool(is_variant)
        lines.append(f"| {theirs} | {mean} ± {half_width} | {ours} | {shared} | {apart} |")
    singles = {
        f"{barrier.removeprefix('rc-')}_{workload}": cell(find(rows, barrier, workload, 1), False)
        for barrier in ("card", "rc-atomic", "rc-biased")
        for workload in ("mixed", "field")
    }
    return template("published").format(
        contention="\n".join(lines), processor=rows[0]["cpu_model"], **singles
    )


def slowdown_cells(before: Row, after: Row) -> list[str]:
    """Each one's slowdown in percent, and then their difference."""
    rows = before, after
    if not all(row["overhead_ns_high"] for row in rows):
        return ["no figure"] * 3
    scale = float(before["stores_per_us"]) / 10
    means = [scale * float(row["overhead_ns"]) for row in rows]
    widths = [scale * float(row["overhead_ns_high"]) - mean for row, mean in zip(rows, means)]
    noisy = [row["status"] == "noisy" for row in rows]
    figures = [*zip(means, widths, noisy), (means[0] - means[1], math.hypot(*widths), any(noisy))]
    return [f"{mean:z.1f} ± {width:.1f}" + " ~" * mark for mean, width, mark in figures]


def programs_page(rows: Sequence[Row]) -> str:
    tables: dict[str, list[str]] = {"jep522": [], "conditional": [], "coalescing": []}
    for trace in sorted({row["trace"] for row in rows}):
        under = {row["barrier"]: row for row in rows if row["trace"] == trace}
        both_g1 = under["g1"], under["g1-jep522"]
        deferred, *others = (
            float(under[f"rc-{name}"]["count_updates_per_op"])
            for name in ("deferred", "coalescing", "lxr")
        )
        cells = {
            "jep522": slowdown_cells(*both_g1)
            + [f"{float(row['collector_ns_per_op']):.2f}" for row in both_g1],
            "conditional": slowdown_cells(under["card"], under["card-cond"]),
            "coalescing": [f"{deferred:.2f}", *(f"{1 - each / deferred:.2%}" for each in others)],
        }
        for name, lines in tables.items():
            lines.append(f"| `{trace}` | {' | '.join(cells[name])} |")
    texts = {name: "\n".join(lines) for name, lines in tables.items()}
    return template("published_programs").format(processor=rows[0]["cpu_model"], **texts)


if __name__ == "__main__":
    with open(sys.argv[1], encoding="utf-8", newline="") as stream:
        summary = list(csv.DictReader(stream))
    print((programs_page if summary[0].get("trace") else loops_page)(summary), end="")
