"""Explanations for a person to read. The figures are those of the CSV's row."""

import itertools
import math
import re
import textwrap
from collections.abc import Iterator, Sequence

from barrierbench.binary import Row
from barrierbench.explain.analysis import MEASURED_STATUSES, Explanation, Side
from barrierbench.explain.callgrind import EVENTS
from barrierbench.explain.causes import CAUSES, STALLS, Amount, Breakdown
from barrierbench.explain.columns import ORDERING_NOTE, THREADS_NOTE, figure_columns
from barrierbench.explain.disassembly import PADDING
from barrierbench.explain.marks import Mark, Role

WIDTH_CHARACTERS = 100
CALLED_LIMIT = 5
FIGURE_NAMES = {
    "instructions": "instructions",
    "l1d_misses": "L1 data misses",
    "llc_misses": "last-level misses",
    "branch_misses": "mispredictions",
}
COUNTED_NAMES = {
    "instructions": "instructions",
    "l1d_misses": "L1 data misses",
    "branch_misses": "mispredictions",
    "locked_operations": "locked operations",
    "other_core_lines": "lines from a core",
    STALLS: "stall cycles",
    "frontend_stall_cycles": "front-end stalls",
    "backend_stall_cycles": "back-end stalls",
    "store_stall_cycles": "store stalls",
}
# Each has two lines of heading, a column and a format.
OVERVIEW = (
    ("measured", "cycles", "overhead_cycles", "+z.2f"),
    ("model", "cycles", "model_overhead_cycles", "+z.2f"),
    ("sim", "instr.", "sim_overhead_instructions", "+z.2f"),
    ("sim L1", "misses", "sim_overhead_l1d_misses", "+z.3f"),
    ("sim LL", "misses", "sim_overhead_llc_misses", "+z.3f"),
    ("sim", "mispr.", "sim_overhead_branch_misses", "+z.3f"),
    ("inline", "bytes", "inline_bytes", "z.1f"),
    ("out of", "line", "out_of_line_bytes", "z.1f"),
)
CAUSE_OVERVIEW = (
    OVERVIEW[0],
    ("fences,", "locks", "cause_fence_cycles", "+z.2f"),
    ("unpred.", "branches", "cause_branches_cycles", "+z.2f"),
    ("table", "misses", "cause_side_table_cycles", "+z.2f"),
    ("line", "sharing", "cause_sharing_cycles", "+z.2f"),
    ("slow", "path", "cause_slow_path_cycles", "+z.2f"),
    ("the", "rest", "cause_remainder_cycles", "+z.2f"),
)


def case_name(row: Row) -> str:
    return row["name"] + (f"/threads:{row['threads']}" if row["threads"] != "1" else "")


def shown(cell: str, form: str) -> str:
    return format(float(cell), form) if cell else "n/a"


def remark(label: str, text: str) -> str:
    return textwrap.fill(
        text,
        WIDTH_CHARACTERS,
        initial_indent=f"  {label:11}",
        subsequent_indent=" " * 13,
        break_on_hyphens=False,
    )


def figure_lines(row: Row) -> Iterator[str]:
    def line(kind: str, name: str, columns: Sequence[str], decimals: int) -> str:
        forms = f"z.{decimals}f", f"z.{decimals}f", f"+z.{decimals}f"
        numbers = (shown(row[column], form) for column, form in zip(columns, forms))
        return f"  {kind:11}{name:20}" + "".join(f"{number:>10}" for number in numbers)

    yield f"  {'per operation':31}{'barrier':>10}{'baseline':>10}{'added':>10}"
    low, high = (shown(row[f"overhead_cycles_{end}"], "+z.2f") for end in ("low", "high"))
    measured = ("cycles_per_op", "baseline_cycles_per_op", "overhead_cycles")
    yield line("measured", "cycles", measured, 2) + (
        f"  (95%: {low} to {high}; {row['cycles_source']})" if row["overhead_cycles_low"] else ""
    )
    for event, name in COUNTED_NAMES.items():
        if row[f"{event}_per_op"] and row[f"baseline_{event}_per_op"]:
            ours, theirs = (float(row[f"{side}{event}_per_op"]) for side in ("", "baseline_"))
            yield f"  {'counted':11}{name:20}{ours:z10.3f}{theirs:z10.3f}{ours - theirs:+z10.3f}"
    yield line("model", "cycles", figure_columns("model", "cycles"), 2)
    for figure, name in FIGURE_NAMES.items():
        yield line("simulated", name, figure_columns("sim", figure), 3)


def amount_line(label: str, amount: Amount, event: str) -> str:
    low, high = amount.interval
    line = f"  {label:22}{amount.cycles:+z8.2f}{'~' * (amount.status != 'ok'):2}"
    line += f"({low:+z.2f} to {high:+z.2f})".ljust(22)
    counts = ((amount.counted(each), COUNTED_NAMES[each]) for each in (STALLS, event) if each)
    counted = ", ".join(f"{count:+z.2f} {name}" for count, name in counts if not math.isnan(count))
    return (line + f"counted: {counted}" * bool(counted)).rstrip()


def beside(label: str, text: str) -> str:
    first, rest = f"  {label:25}", " " * 27
    return textwrap.fill(text, WIDTH_CHARACTERS, initial_indent=first, subsequent_indent=rest)


def cause_lines(row: Row, breakdown: Breakdown) -> Iterator[str]:
    yield "  Added cycles by cause, derived from experiments that take away one at a time (95%):"
    for name, cause in CAUSES.items():
        if name in breakdown.gaps:
            yield beside(cause.label, f"n/a: {breakdown.gaps[name]}")
            continue
        yield amount_line(cause.label, breakdown.amounts[name], cause.event)
        if name in breakdown.cautions:
            yield beside("", breakdown.cautions[name])
    remainder = breakdown.remainder(row)
    yield amount_line("remainder", remainder, "")
    if remainder.interval[1] < 0 and len(breakdown.amounts) > 1:
        yield beside("", "the causes overlap: some cycles go with either of two")
    if any(amount.status != "ok" for amount in (remainder, *breakdown.amounts.values())):
        yield beside("", "~: from a noisy measurement")


def simulation_remarks(found: Explanation) -> Iterator[tuple[str, str]]:
    if not (simulation := found.simulation):
        yield "simulated", f"n/a: {found.gaps['simulation']}"
        return
    profile = simulation.barrier
    scope = simulation.caches if len(simulation.figures) == len(EVENTS) else THREADS_NOTE
    yield "simulated", f"callgrind, {profile.operations:,} operations; {scope}"
    if profile.called:
        busiest = profile.called.most_common(CALLED_LIMIT)
        shares = ", ".join(f"{name} {count / profile.operations:.3f}" for name, count in busiest)
        total = profile.called.total() / profile.operations
        yield "calls", f"{total:.3f} of the instructions are outside the kernel: {shares}"


def code_remarks(row: Row, found: Explanation) -> Iterator[tuple[str, str]]:
    if not found.barrier:
        yield "code", f"n/a: {found.gaps['code']}"
        return
    whole = f"the kernel has {row['kernel_bytes']} bytes, the baseline's "
    whole += row["baseline_kernel_bytes"]
    if sizes := found.sizes:
        site = "copy" if found.barrier.kernel.sites == 1 else "store"
        yield "size", (
            f"{sizes.inline_bytes:z.1f} bytes inline and {sizes.out_of_line_bytes:z.1f} out of "
            f"line for each {site}; {whole}"
        )
    else:
        yield "size", f"{whole}; n/a for one store: {found.gaps['size']}"
    if model := found.model:
        share = model.path.instruction_share
        path = "the only path" if share is None else f"a path with {share:.0%} of the instructions"
        yield "model", f"llvm-mca's {model.cpu}, on {path}; no misses or mispredictions"
        yield "bottleneck", f"in the model: {model.bottleneck}"
        if model.cpu_caution:
            yield "caution", model.cpu_caution
        if model.has_ordering:
            yield "caution", ORDERING_NOTE
    else:
        yield "model", f"n/a: {found.gaps['model']}"


def region_of(side: Side, address: int) -> str:
    if not side.layout:
        return ""
    if address in side.layout.inline:
        return "the loop, inline"
    return "out of line" if address in side.layout.out_of_line else "outside the loop"


def listing_lines(row: Row, found: Explanation, side: Side) -> Iterator[str]:
    profile = side.profile
    yield f"  {side.kernel.symbol} in {side.kernel.file}"
    if offset_bytes := int(row["code_offset_bytes"] or 0):
        yield f"  It was measured in a copy moved by {offset_bytes} bytes."
    if found.marks:
        yield "  * the barrier   = the write itself" + "   | the modelled path" * bool(found.model)
    else:
        yield remark("marks", f"n/a: {found.gaps['marks']}")
    yield f"  {'address':>8} {'runs/op':>8}"
    modelled = set(found.model.path.turn if found.model else ())
    # Padding that never runs would only break up the blocks.
    addresses = [
        at
        for at, text in side.code.texts.items()
        if not PADDING.match(text) or (profile.runs[at] if profile else region_of(side, at))
    ]
    for region, block in itertools.groupby(addresses, lambda at: region_of(side, at)):
        if region:
            yield f"  {region}:"
        for at in block:
            runs = profile.runs[at] / profile.operations if profile else 0
            count = f"{runs:.4f}" if runs >= 1e-4 else "<0.0001" if runs else ""
            mark = found.marks.get(at, Mark(Role.LOOP))
            text = re.sub(rf" <{side.kernel.symbol}(\+\w+)?>", "", side.code.texts[at])
            flags = ("|" if at in modelled else " ") + mark.role.value
            yield f"  {at:8x} {count:>8} {flags} {text:40} {mark.source}".rstrip()


def case_lines(row: Row, found: Explanation, with_listing: bool) -> Iterator[str]:
    yield case_name(row)
    if row["status"] != "ok":
        yield remark(row["status"], row["reason"])
    if row["status"] in MEASURED_STATUSES:
        yield from figure_lines(row)
        yield ""
        if found.breakdown:
            yield from (*cause_lines(row, found.breakdown), "")
        elif "causes" in found.gaps:
            yield remark("causes", f"n/a: {found.gaps['causes']}")
        if row["exits"]:
            yield remark("exits", row["exits"])
        for label, text in (*simulation_remarks(found), *code_remarks(row, found)):
            yield remark(label, text)
        if with_listing and found.barrier:
            yield ""
            yield from listing_lines(row, found, found.barrier)
    yield ""


def overview_cell(row: Row, column: str, form: str) -> str:
    is_noisy = column.startswith("cause_") and row[column.replace("_cycles", "_status")] == "noisy"
    return f"{'~' * is_noisy + shown(row[column], form):>9}"


def table_lines(rows: Sequence[Row], columns: Sequence[tuple[str, str, str, str]]) -> Iterator[str]:
    names = [case_name(row) + " ~" * (row["status"] == "noisy") for row in rows]
    width = max(map(len, names))
    for heading in (0, 1):
        yield " " * width + "".join(f"{column[heading]:>9}" for column in columns)
    for name, row in zip(names, rows):
        cells = "".join(overview_cell(row, column, form) for _, _, column, form in columns)
        is_measured = row["status"] in MEASURED_STATUSES
        yield name.ljust(width) + (cells if is_measured else f"  {row['status']}")


def overview_lines(rows: Sequence[Row]) -> Iterator[str]:
    if any(row["cause_source"] for row in rows):
        yield "The added cycles by cause, derived from experiments."
        yield from (*table_lines(rows, CAUSE_OVERVIEW), "")
    yield "Added by the barrier, per operation; bytes are per store or copy."
    yield from table_lines(rows, OVERVIEW)
    yield "sim: simulated by callgrind.  model: llvm-mca.  ~: the measurement is noisy."
