"""The columns that an explanation adds to a result row."""

from barrierbench.binary import EXPLAIN_VERSION, Row
from barrierbench.explain.analysis import Explanation
from barrierbench.explain.callgrind import EVENTS
from barrierbench.explain.causes import CAUSES, STALLS, Amount
from barrierbench.explain.sizes import unpadded_bytes
from barrierbench.files import number_cell


def figure_columns(prefix: str, figure: str) -> tuple[str, str, str]:
    """The barrier's, the baseline's and the difference, named as the measured cycles are."""
    return (
        f"{prefix}_{figure}_per_op",
        f"{prefix}_baseline_{figure}_per_op",
        f"{prefix}_overhead_{figure}",
    )


COLUMNS = (
    "explain_version",
    *"inline_bytes out_of_line_bytes kernel_bytes baseline_kernel_bytes".split(),
    *(column for figure in EVENTS for column in figure_columns("sim", figure)),
    *"sim_operations sim_seed sim_caches".split(),
    *figure_columns("model", "cycles"),
    *"model_bottleneck model_instruction_share model_cpu explain_notes".split(),
)
AMOUNT_ENDINGS = ("cycles", "cycles_low", "cycles_high", "status", "counted_stall_cycles")
# A sweep leaves these out, since its explanations measure nothing.
CAUSE_COLUMNS = (
    *(f"cause_{cause}_{ending}" for cause in (*CAUSES, "remainder") for ending in AMOUNT_ENDINGS),
    "cause_source",
    "cause_notes",
)
THREADS_NOTE = (
    "the threads take turns, so there are no contended retries, and caches and branches are not "
    "simulated"
)
ORDERING_NOTE = "the path has an atomic operation or a fence, whose cost llvm-mca does not know"


def figure_cells(prefix: str, figure: str, barrier: float, baseline: float) -> Row:
    numbers = barrier, baseline, barrier - baseline
    return dict(zip(figure_columns(prefix, figure), map(number_cell, numbers)))


def explanation_cells(found: Explanation, seed: str) -> Row:
    cells = {**dict.fromkeys(COLUMNS, ""), "explain_version": str(EXPLAIN_VERSION)}
    notes = [f"no {part}: {reason}" for part, reason in found.gaps.items()]
    for column, side in ("kernel_bytes", found.barrier), ("baseline_kernel_bytes", found.baseline):
        cells[column] = str(unpadded_bytes(side.code, side.code.texts)) if side else ""
    if found.sizes:
        cells["inline_bytes"] = number_cell(found.sizes.inline_bytes)
        cells["out_of_line_bytes"] = number_cell(found.sizes.out_of_line_bytes)
    if simulation := found.simulation:
        for figure in simulation.figures:
            counts = (p.per_operation(figure) for p in (simulation.barrier, simulation.baseline))
            cells |= figure_cells("sim", figure, *counts)
        cells["sim_operations"] = str(simulation.barrier.operations)
        cells["sim_seed"] = seed
        cells["sim_caches"] = simulation.caches
        notes += [f"simulation: {THREADS_NOTE}"] * (len(simulation.figures) < len(EVENTS))
    if (model := found.model) and found.baseline_model:
        baseline_cycles = found.baseline_model.cycles_per_operation
        cells |= figure_cells("model", "cycles", model.cycles_per_operation, baseline_cycles)
        share = model.path.instruction_share
        cells["model_bottleneck"] = model.bottleneck
        cells["model_instruction_share"] = "" if share is None else f"{share:.4f}"
        cells["model_cpu"] = model.cpu
        notes += [f"model: {model.cpu_caution}"] * bool(model.cpu_caution)
        notes += [f"model: {ORDERING_NOTE}"] * model.has_ordering
    return cells | {"explain_notes": " | ".join(notes)}


def amount_cells(cause: str, amount: Amount) -> Row:
    cycles = map(number_cell, (amount.cycles, *amount.interval))
    cells = (*cycles, amount.status, number_cell(amount.counted(STALLS)))
    return {f"cause_{cause}_{ending}": cell for ending, cell in zip(AMOUNT_ENDINGS, cells)}


def cause_cells(found: Explanation, row: Row) -> Row:
    cells = dict.fromkeys(CAUSE_COLUMNS, "")
    if not (breakdown := found.breakdown):
        return cells | {"cause_notes": found.gaps.get("causes", "")}
    for cause, amount in (breakdown.amounts | {"remainder": breakdown.remainder(row)}).items():
        cells |= amount_cells(cause, amount)
    notes = [f"no {cause}: {reason}" for cause, reason in breakdown.gaps.items()]
    notes += [f"{cause}: {caution}" for cause, caution in breakdown.cautions.items()]
    return cells | {"cause_source": "derived from experiments", "cause_notes": " | ".join(notes)}
