"""Prints reports/published.md: the reference sweep's summary.csv beside published figures."""

import csv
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
PAGE = Path(__file__).with_name("published.md.in").read_text("utf-8")


def find(rows: Sequence[Row], barrier: str, workload: str, threads: int) -> Row:
    wanted = barrier, workload, str(threads)
    return next(row for row in rows if (row["barrier"], row["workload"], row["threads"]) == wanted)


def cell(row: Row, in_per_cent: bool) -> str:
    if not row["overhead_ns_high"]:
        return "no figure" if row["status"] == "noisy" else row["status"]
    scale, decimals = (100 / float(row["baseline_ns_per_op"]), 0) if in_per_cent else (1, 2)
    mean, high = (scale * float(row[column]) for column in ("overhead_ns", "overhead_ns_high"))
    return f"{mean:.{decimals}f} ± {high - mean:.{decimals}f}" + " ~" * (row["status"] == "noisy")


def page(rows: Sequence[Row]) -> str:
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
    return PAGE.format(contention="\n".join(lines), processor=rows[0]["cpu_model"], **singles)


if __name__ == "__main__":
    with open(sys.argv[1], encoding="utf-8", newline="") as stream:
        print(page(list(csv.DictReader(stream))), end="")
