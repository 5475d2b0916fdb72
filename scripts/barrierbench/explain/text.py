"""Explanations for a person to read. The figures are those of the CSV's row."""

import itertools
import re
import textwrap
from collections.abc import Iterator, Sequence

from barrierbench.binary import Row
from barrierbench.explain.analysis import MEASURED_STATUSES, Explanation, Side
from barrierbench.explain.callgrind import EVENTS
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
    yield line("model", "cycles", figure_columns("model", "cycles"), 2)
    for figure, name in FIGURE_NAMES.items():
        yield line("simulated", name, figure_columns("sim", figure), 3)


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
        if row["exits"]:
            yield remark("exits", row["exits"])
        for label, text in (*simulation_remarks(found), *code_remarks(row, found)):
            yield remark(label, text)
        if with_listing and found.barrier:
            yield ""
            yield from listing_lines(row, found, found.barrier)
    yield ""


def overview_lines(rows: Sequence[Row]) -> Iterator[str]:
    names = [case_name(row) + " ~" * (row["status"] == "noisy") for row in rows]
    width = max(map(len, names))
    yield "Added by the barrier, per operation; bytes are per store or copy."
    for heading in (0, 1):
        yield " " * width + "".join(f"{column[heading]:>9}" for column in OVERVIEW)
    for name, row in zip(names, rows):
        cells = "".join(f"{shown(row[column], form):>9}" for _, _, column, form in OVERVIEW)
        is_measured = row["status"] in MEASURED_STATUSES
        yield name.ljust(width) + (cells if is_measured else f"  {row['status']}")
    yield "sim: simulated by callgrind.  model: llvm-mca.  ~: the measurement is noisy."
